//! Products with few columns: `shaders/kernels/matvec.wgsl`.

use super::{Product, Segment, tiled};
use crate::caps::Caps;
use crate::graph::format::{F32, I32};
use crate::graph::{Scratch, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// The values in a piece of the input.
const PIECE: u64 = 16;
/// Workgroup memory for the input comes in multiples of this many pieces, which bounds the number of pipelines.
const PIECE_BUCKET: u64 = 128;
/// A team reads whole blocks, and the largest have this many units.
const LEAST_LANES: u64 = 8;

pub fn suits(product: &Product, caps: &Caps) -> bool {
    match product.ids {
        Some(_) => product.has_few_tokens_per_expert(),
        None if streams_floats(product, caps) && tiled::matrix_side(product, caps).is_some() => false,
        None => product.columns[0] <= tuning::MATVEC_COLUMNS[usize::from(caps.matrix.is_none())],
    }
}

/// Whether it would read a model's float weights twice, with the input in device memory too. That takes three times as
/// long as reading them once.
fn streams_floats(product: &Product, caps: &Caps) -> bool {
    let staged_bytes = product.columns[0].div_ceil(tuning::MATVEC_READINGS) * staged_column_bytes(product);
    let has_floats = product.matrices().any(|matrix| matrix.is_weight && matrix.format.is_float());
    has_floats && product.columns[0] > tuning::MATVEC_BLOCK && staged_bytes >= caps.shared_bytes
}

fn takes_bytes(product: &Product) -> bool {
    product.input_bits == 8 && product.matrices().all(|matrix| matrix.format.is_quant())
}

fn staged_pieces(product: &Product) -> u64 {
    product.depth().div_ceil(PIECE).next_multiple_of(PIECE_BUCKET)
}

/// The workgroup memory for a column of the input. A piece of bytes comes with two scales.
fn staged_column_bytes(product: &Product) -> u64 {
    staged_pieces(product) * if takes_bytes(product) { PIECE + F32.row_bytes(2) } else { F32.row_bytes(PIECE) }
}

/// The values that a lane loads at a time.
fn unit(matrix: &Tensor) -> u64 {
    if matrix.format.is_quant() { 32 } else { 8 }
}

fn workgroup_size(caps: &Caps) -> u64 {
    caps.max_threads.min(tuning::MATVEC_THREADS)
}

/// The size of team at which a workgroup takes one head at a time, if there are heads enough to busy the device.
pub fn head_team(product: &Product, caps: &Caps) -> Option<u64> {
    let size = product.head_size.filter(|size| product.needs_heads() && size.is_power_of_two())?;
    let heads = product.segments.iter().map(Segment::rows).sum::<u64>() / size;
    let lanes = workgroup_size(caps) / (size / 2);
    (product.columns[0] == 1 && lanes >= LEAST_LANES && heads * tuning::CORES_PER_HEAD >= caps.cores).then_some(lanes)
}

/// The threads that share a pair of rows.
fn team_size(product: &Product, caps: &Caps, blocks: u64, most: u64, all_threads: u64) -> u64 {
    let units = product.depth().div_ceil(product.matrices().map(unit).max().unwrap_or(1));
    let tasks = blocks * product.segments.iter().map(Segment::tasks).sum::<u64>();
    let below = |count: u64| count.max(1).isolate_highest_one();
    // The widest team within a subgroup that leaves few lanes idle at the end of a row.
    let wastes_little = |&lanes: &u64| 8 * units >= 7 * units.next_multiple_of(lanes);
    let busy = [32, 16].into_iter().filter(|&lanes| lanes <= caps.subgroup).find(wastes_little).unwrap_or(LEAST_LANES);
    // Too few tasks need wider teams to keep the device busy.
    busy.max(below(all_threads / tasks).min(below(units))).min(most)
}

/// The columns that share a reading of the weights.
fn block_columns(columns: u64, can_stage: impl Fn(u64) -> bool) -> u64 {
    let fewest = columns.div_ceil(tuning::MATVEC_BLOCK);
    let blocks =
        (fewest..=tuning::MATVEC_READINGS).find(|&blocks| can_stage(columns.div_ceil(blocks))).unwrap_or(fewest);
    columns.div_ceil(blocks)
}

/// Converts the input to bytes in a dispatch of its own, and lets `launch` read those.
fn prepare_bytes(product: &Product, plan: &mut Plan, launch: &mut Launch) -> Planned {
    let columns: u64 = product.columns.iter().product();
    let count = columns * product.depth() / PIECE;
    let mut space = ScratchSpace::new(Scratch::Input);
    let outputs = [
        ("pieces", space.tensor(I32, [4 * count, 1, 1, 1]), Access::Vectors),
        ("scales", space.tensor(F32, [2 * count, 1, 1, 1]), Access::Values),
        ("factors", space.tensor(F32, [columns, 1, 1, 1]), Access::Values),
    ];
    let mut prepare = product.launch("prepare", workgroup_size(plan.caps));
    product.add_input(prepare.groups(columns).option("form", "bytes").option("share", PIECE / 4));
    for (name, tensor, access) in &outputs {
        prepare.writes(*name, tensor, *access);
        launch.reads_list(*name, tensor, *access);
    }
    plan.launch(&prepare)
}

pub fn lower(product: &Product, plan: &mut Plan) -> Planned {
    let caps = plan.caps;
    let [all_columns, batches, outer] = product.columns;
    let threads = workgroup_size(caps);
    // The experts of a mixture, which share a team.
    let slots = if product.mixture.is_some() { all_columns } else { 1 };
    let most_lanes = threads / slots.next_power_of_two();
    require(most_lanes >= LEAST_LANES, "a mixture has more experts than a workgroup has room for")?;
    let head_team = head_team(product, caps);
    let (as_bytes, room) = (takes_bytes(product), staged_pieces(product));

    let for_heads = head_team.map_or(0, |lanes| 4 * threads / caps.subgroup + 8 * threads / lanes);
    let for_sums = 12 * threads / caps.subgroup + 64 + for_heads + product.residual().map_or(0, |_| threads / 8);
    let for_routing = product.routing.as_ref().map_or(0, |routing| routing.shared_bytes(threads, caps.subgroup));
    let can_stage = |columns: u64| columns * staged_column_bytes(product) + for_sums + for_routing <= caps.shared_bytes;
    let columns = if product.ids.is_some() { slots } else { block_columns(all_columns, can_stage) };
    let (blocks, staged) = (all_columns.div_ceil(columns) * batches * outer, can_stage(columns));
    let normed = product.norm.as_ref().and_then(|norm| norm.kept);
    let summed = product.residual().and_then(|residual| residual.kept);
    let (keeps_input, stages_all) = (normed.or(summed).is_some(), staged && blocks == 1);
    require(stages_all || product.residual().is_none(), "a residual needs the whole input in workgroup memory")?;
    let takes_norm = if keeps_input { stages_all } else { staged || as_bytes };
    if product.norm.is_some() && !takes_norm {
        return lower(&product.after_norm(plan)?, plan);
    }

    let all_groups = caps.cores * tuning::MATVEC_THREADS / threads - u64::from(keeps_input);
    let lanes = head_team.unwrap_or_else(|| team_size(product, caps, blocks * slots, most_lanes, all_groups * threads));
    let mut launch = product.launch("matvec", threads);
    launch.option("form", if as_bytes { "bytes" } else { "floats" }).option("run_quads", 4);
    launch.option("lanes", lanes * slots.next_power_of_two()).option("row_lanes", lanes).option("columns", columns);
    launch.option("head_lanes", if head_team.is_some() { threads } else { 0 });
    launch.option("whole_steps", product.matrices().all(|matrix| product.depth().is_multiple_of(unit(matrix) * lanes)));
    launch.option("column_blocks", blocks > 1).option("staged_pieces", if staged { room } else { 0 });
    if staged {
        // Lanes that share a piece exchange its scale through shuffles.
        let most = threads / columns.next_power_of_two();
        let share = if caps.subgroup < 4 { 4 } else { (4 * room).div_ceil(most).next_power_of_two().min(4) };
        let stagers = (room * 4 / share).next_power_of_two().min(most);
        launch.option("stagers", stagers).option("share", share);
    }
    // Each number of columns gets kernels of its own, so only the commonest do.
    if product.recurs && batches * outer == 1 && all_columns <= tuning::MATVEC_COLUMNS[0] {
        launch.specialise(&[]);
    }
    if staged || !as_bytes {
        product.add_input(&mut launch);
    } else {
        require(!product.has_several_inputs(), "only one input can be prepared")?;
        prepare_bytes(product, plan, &mut launch)?;
    }
    product.add_weights(&mut launch);
    if let Some(mixture) = &product.mixture {
        launch.reads("mixture", mixture, Access::Values);
    }

    // Each segment gets workgroups in proportion to its bytes.
    let bytes = |segment: &Segment| segment.matrices().map(|matrix| matrix.bytes()).sum::<u64>();
    let (mut groups_left, mut bytes_left) = (all_groups / blocks, product.segments.iter().map(bytes).sum::<u64>());
    let mut spreads = Vec::new();
    product.add_epilogues(&mut launch, |segment| {
        let deals = segment.tasks() / if segment.needs_heads() { threads / lanes } else { 1 };
        // Each later one needs a workgroup however small it is, and one too many would wait for a core.
        let spare = groups_left.saturating_sub((product.segments.len() - 1 - spreads.len()) as u64);
        let spread = ((groups_left * bytes(segment) + bytes_left / 2) / bytes_left).min(spare).clamp(1, deals);
        (groups_left, bytes_left) = (groups_left.saturating_sub(spread), bytes_left - bytes(segment));
        spreads.push(spread);
        spread * blocks
    });
    for (index, spread) in spreads.into_iter().enumerate() {
        launch.param(("spread", index), spread);
    }
    launch.groups(launch.groups + u64::from(keeps_input)).option("keeps_input", keeps_input);
    for (name, kept) in [("normed", normed), ("summed", summed)] {
        if let Some(kept) = &kept {
            launch.writes(name, kept, Access::Quads);
        }
    }
    if let Some(routing) = &product.routing {
        require(staged, "a prepared input needs the ids first")?;
        routing.add_to(&mut launch)?;
    }
    plan.launch(launch.work(product.multiply_adds()))
}
