//! Every kind of kernel variant is valid WGSL that fits its device, and translates for each API.

use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::process::Command;

use fastrand::Rng;
use ggml_wgpu::caps::Caps;
use ggml_wgpu::graph::format::{F16, F32, FORMATS, I32};
use ggml_wgpu::graph::{BufferId, Storage};
use ggml_wgpu::kernels::{self, Key};
use ggml_wgpu::plan::packing::{Layouts, Need};
use ggml_wgpu::plan::{self, Plan};
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Expression, TypeInner};

use crate::builder::{Builder, Leaf, Reuse, bits, format};
use crate::layers::Layer;
use crate::recurrent_layer::RecurrentLayer;
use crate::{devices, families};

/// The ops and formats that layers leave out.
fn other_ops() -> Builder {
    let mut b = Builder::default();
    let rows = b.leaf(Leaf::Indices(16), I32, [3, 1, 1, 1]);
    for (format, width) in [(F32, 256), (F32, 7), (F16, 7)] {
        let x = b.leaf(Leaf::Input, format, [width, 3, 2, 1]);
        for op in plan::elementwise_ops().filter(|_| width == 256).chain(["SCALE", "NORM", "L2_NORM", "SOFT_MAX"]) {
            let sources = if op.contains("GLU") || ["ADD", "SUB", "MUL", "DIV"].contains(&op) { 2 } else { 1 };
            b.op(op, &[x, x][..sources], &[]);
        }
        let sinks = b.leaf(Leaf::Input, F32, [2, 1, 1, 1]);
        b.op("SOFT_MAX", &[x, x, sinks], &[]);
        b.op_as("REPEAT", format, [width * 2, 3, 2, 2], &[x]);
    }
    let (x, values) = (b.leaf(Leaf::Input, F32, [256, 3, 1, 1]), b.leaf(Leaf::Input, F32, [256, 40, 1, 1]));
    for &format in FORMATS.iter().filter(|format| format.is_decodable()) {
        let table = b.leaf(Leaf::Weight(1.0), format, [256, 16, 1, 1]);
        b.op_as("GET_ROWS", F32, [256, 3, 1, 1], &[table, rows]);
        for input in [x, values] {
            b.product(table, input, None);
        }
        if format.is_float() || format.encoder.is_some() {
            let cache = b.leaf(Leaf::Cache, format, [256, 16, 1, 1]);
            b.set_rows(cache, x, rows);
            let precise = b.product(cache, x, None);
            b.graph.nodes[precise].input_bits = 16;
        }
    }
    let ids = b.leaf(Leaf::Indices(40), I32, [3, 1, 1, 1]);
    b.op("ADD_ID", &[x, values, ids], &[]);
    families::ALL.iter().for_each(|add| add(&mut b));
    for mode in [8, 24, 40] {
        b.op("ROPE", &[x, rows, x], &[0, 128, mode]);
    }
    let caches =
        [(1, 80, "f16"), (1, 576, "q4_0"), (1, 64, "f8_e4m3"), (70, 72, "f16"), (70, 256, "q5_1"), (70, 64, "iq4_nl")];
    for (tokens, size, cache) in caches {
        let (q, cache) =
            (b.leaf(Leaf::Input, F32, [size, tokens, 2, 1]), b.leaf(Leaf::Cache, format(cache), [size, 99, 1, 1]));
        let (mask, sinks) = (b.leaf(Leaf::Mask, F16, [50, tokens, 1, 1]), b.leaf(Leaf::Input, F32, [2, 1, 1, 1]));
        let key_rows = b.leaf(Leaf::Indices(99), I32, [50, 1, 1, 1]);
        let attended = b.op_as("FLASH_ATTN_EXT", F32, [size, 2, tokens, 1], &[q, cache, cache, mask, sinks, key_rows]);
        b.with_params(attended, &[bits(1.0), bits(8.0), bits(10.0)]);
    }
    let (q, cache) = (b.leaf(Leaf::Input, F32, [320, 70, 2, 1]), b.leaf(Leaf::Cache, F16, [320, 99, 1, 1]));
    let mask = b.leaf(Leaf::Mask, F16, [99, 70, 1, 1]);
    b.op_as("FLASH_ATTN_EXT", F32, [320, 2, 70, 1], &[q, cache, cache, mask]);
    let long = b.leaf(Leaf::Input, F32, [1 << 16, 1, 1, 1]);
    b.op("SOFT_MAX", &[long], &[]);
    for size in [64, 4096] {
        b.hadamard(long, size);
    }
    b
}

pub fn variants(caps: &Caps) -> HashSet<Key> {
    let mut rng = Rng::with_seed(caps.subgroup);
    let mut layers: Vec<_> = (0..10).map(|_| Layer::random(&mut rng)).collect();
    layers.extend([(1, 0), (4, 0), (16, 0), (512, 0), (512, 8)].map(|(tokens, experts)| Layer {
        tokens,
        experts,
        keys: 4096,
        ..Layer::llama_8b()
    }));
    layers.extend([1, 3].map(|tokens| Layer { tokens, result_norms: true, ..Layer::llama_8b() }));
    layers.push(Layer { tokens: 512, keys: 4096, head_size: 256, ..Layer::llama_8b() });
    layers.push(Layer { tokens: 32, ..Layer::llama_8b() });
    let caches = FORMATS.iter().filter(|format| format.encoder.is_some() && format.block == 32);
    layers.extend(caches.map(|&cache| Layer { cache, ..Layer::llama_8b() }));
    let others = [other_ops(), RecurrentLayer::qwen35_9b().build()];
    let mut plan = Plan::new(caps);
    for (index, builder) in layers.iter().map(Layer::build).chain(others).enumerate() {
        let (mut graph, mut layouts) = (builder.placed(Reuse::AfterGroups), Layouts::default());
        for change in layouts.changes_for_graph(&graph) {
            plan.change_layout(&change).unwrap();
            layouts.record(change, Need::Once);
        }
        layouts.mark(&mut graph);
        for fuse in [true, false].into_iter().filter(|&fuse| fuse || index % 7 == 0) {
            plan.dispatches.extend(Plan::of_graph(&graph, caps, fuse).unwrap().dispatches);
        }
    }
    plan.fill_bytes(Storage::Buffer(BufferId(1)), 1..9, [0; 4]).unwrap();
    plan.dispatches.into_iter().map(|dispatch| dispatch.key).collect()
}

/// naga translates other pointers too, into Metal that does not compile.
fn reaches_tiles_through_scalars(module: &naga::Module, info: &ModuleInfo) -> bool {
    module.functions.iter().all(|(handle, function)| {
        let loaded = function.expressions.iter().filter_map(|(_, expression)| match expression {
            Expression::CooperativeLoad { data, .. } => Some(data.pointer),
            _ => None,
        });
        // A store's pointer is always given a name first.
        let stored = function.named_expressions.iter().filter(|(_, name)| *name == "destination");
        loaded.chain(stored.map(|(&pointer, _)| pointer)).all(|pointer| {
            let target = info[handle][pointer].ty.inner_with(&module.types).pointer_base_type().unwrap();
            matches!(target.inner_with(&module.types), TypeInner::Scalar(_))
        })
    })
}

/// naga can write invalid SPIR-V for valid WGSL, and drivers do not check.
fn validate_spirv(words: &[u32]) -> Result<(), String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytemuck::cast_slice(words)).unwrap();
    let validator = Command::new("spirv-val").arg(file.path()).output().expect("scripts/test.sh provides spirv-val");
    validator.status.success().ok_or(String::from_utf8_lossy(&validator.stderr).into_owned())
}

fn check(key: &Key, caps: &Caps) {
    let source = kernels::render(key, caps).unwrap();
    let module =
        naga::front::wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let mut allowed = Capabilities::default();
    allowed.set(Capabilities::SHADER_FLOAT16, caps.f16);
    allowed.set(Capabilities::SUBGROUP, caps.subgroup > 1);
    allowed.set(Capabilities::IMMEDIATES, caps.immediate_bytes > 0);
    allowed.set(Capabilities::COOPERATIVE_MATRIX, caps.matrix.is_some());
    let validated = Validator::new(ValidationFlags::all(), allowed).validate(&module);
    let info = validated.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));

    let in_use = module.global_variables.iter().filter(|&(handle, variable)| {
        variable.space == naga::AddressSpace::WorkGroup && !info.get_entry_point(0)[handle].is_empty()
    });
    let sizes: Vec<_> =
        in_use.map(|(_, variable)| u64::from(module.types[variable.ty].inner.size(module.to_ctx()))).collect();
    assert!(sizes.iter().map(|size| size.next_multiple_of(16)).sum::<u64>() <= caps.shared_bytes, "{key:?}");

    let options = spv::Options { lang_version: (1, 6), ..Default::default() };
    let words = spv::write_vec(&module, &info, &options, None).unwrap();
    validate_spirv(&words).unwrap_or_else(|complaint| panic!("{complaint}{key:?}"));
    let uses_matrices = source.contains("enable wgpu_cooperative_matrix");
    if uses_matrices && !caps.scalar_tiles {
        assert!(sizes.iter().all(|size| size % 16 == 0), "a tile may be misaligned: {key:?}");
        return;
    }
    let options = msl::Options { lang_version: (3, 0), fake_missing_bindings: true, ..Default::default() };
    msl::write_string(&module, &info, &options, &Default::default()).unwrap();
    // DX12 has no matrices.
    if uses_matrices {
        return assert!(reaches_tiles_through_scalars(&module, &info), "Metal would reject {key:?}");
    }
    let immediates_target = Some(hlsl::BindTarget { space: 1, ..Default::default() });
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_6, immediates_target, ..Default::default() };
    hlsl::Writer::new(&mut String::new(), &options, &Default::default()).write(&module, &info, None).unwrap();
}

fn check_device(caps: &Caps) {
    let variants = variants(caps);
    variants.iter().for_each(|key| check(key, caps));

    let files = std::fs::read_dir("shaders/kernels").unwrap().map(|file| file.unwrap().path());
    let names = files.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned());
    let expected: BTreeSet<_> = names.filter(|name| caps.matrix.is_some() || !name.ends_with("_matrices")).collect();
    assert_eq!(variants.iter().map(|key| key.kernel.to_owned()).collect::<BTreeSet<_>>(), expected);
}

#[test]
fn for_a_discrete_card() {
    check_device(&devices::DISCRETE);
}

#[test]
fn for_an_integrated_card() {
    check_device(&devices::INTEGRATED);
}

#[test]
fn for_an_apple_gpu() {
    check_device(&devices::APPLE);
}

#[test]
fn for_a_software_adapter() {
    check_device(&devices::SOFTWARE);
}

#[test]
fn for_subgroups_of_any_width() {
    for (subgroup, matrix) in [(8, None), (16, Some(8)), (16, Some(16)), (64, Some(16)), (64, None), (128, None)] {
        let caps = Caps { subgroup, matrix, ..devices::DISCRETE };
        let keys = [1, 3, 12, 20, 40, 512].into_iter().flat_map(|tokens| {
            let graph = Layer { tokens, keys: 1536, ..Layer::llama_8b() }.build().placed(Reuse::AfterGroups);
            Plan::of_graph(&graph, &caps, true).unwrap().dispatches.into_iter().map(|dispatch| dispatch.key)
        });
        for key in keys.collect::<HashSet<_>>() {
            let in_whole_subgroups = !key.kernel.ends_with("_matrices") || key.threads.is_multiple_of(subgroup);
            assert!(key.threads <= caps.max_threads && in_whole_subgroups, "{key:?}");
            check(&key, &caps);
        }
    }
}

#[test]
fn for_the_baseline_tier() {
    check_device(&Caps::BASELINE);
}
