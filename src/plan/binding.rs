//! Turns a launch's tensors into bindings. Aliasing, offset alignment and binding limits are solved here alone.

use std::ops::Range;

use super::launch::{Launch, Operand};
use super::{Declined, require};
use crate::caps::Caps;
use crate::graph::format::{BF16, F16, Kind};
use crate::graph::{Storage, Tensor, codebook};
use crate::kernels::{BindingKey, Element, Key, Name, OperandKey};

/// WebGPU's largest alignment for a binding's offset. Allocations and buffer sizes are multiples of it.
pub const ALIGNMENT: u64 = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub storage: Storage,
    pub range: Range<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    pub key: Key,
    pub params: Vec<u32>,
    pub bindings: Vec<Binding>,
    pub groups: u32,
    /// The size of the operands, for the profile.
    pub bytes: u64,
    /// See [`Launch::work`].
    pub work: u64,
}

/// A binding and the operands within it.
struct Shared {
    binding: Binding,
    members: Vec<usize>,
}

fn size(range: &Range<u64>) -> u64 {
    range.end - range.start
}

/// The longest span that fits a binding wherever it starts.
pub fn longest_span(caps: &Caps) -> u64 {
    caps.max_binding - 2 * ALIGNMENT
}

fn too_large(operand: &Operand) -> Declined {
    let axis = (0..4).max_by_key(|&axis| operand.tensor.reach(axis)).unwrap_or_default();
    Declined::TooLarge { operand: operand.name.0, axis }
}

fn own_binding(operand: &Operand, caps: &Caps) -> Result<Binding, Declined> {
    let tensor = &operand.tensor;
    require(tensor.format.kind != Kind::Unknown, "a tensor has an unknown format")?;
    require(
        (0..4).all(|axis| tensor.steps(axis) <= 1 || tensor.strides[axis].is_multiple_of(tensor.format.bytes)),
        "a stride is not a whole number of blocks",
    )?;
    let span = tensor.span();
    if size(&span) > longest_span(caps) {
        return Err(too_large(operand));
    }
    // A binding cannot be empty, though a tensor can, even at the very end of its buffer.
    let end = span.end.max(1).next_multiple_of(16);
    Ok(Binding { storage: tensor.storage, range: span.start.min(end - 1) / ALIGNMENT * ALIGNMENT..end })
}

/// Makes one of the bindings at `index` and `index + 1`.
fn merge(shared: &mut Vec<Shared>, index: usize) {
    let next = shared.remove(index + 1);
    let kept = &mut shared[index];
    kept.binding.range.end = kept.binding.range.end.max(next.binding.range.end);
    kept.members.extend(next.members);
}

fn share_bindings(operands: &[Operand], caps: &Caps) -> Result<Vec<Shared>, Declined> {
    let mut shared = Vec::with_capacity(operands.len());
    for (index, operand) in operands.iter().enumerate() {
        shared.push(Shared { binding: own_binding(operand, caps)?, members: vec![index] });
    }
    shared.sort_by_key(|shared| (shared.binding.storage, shared.binding.range.start));

    // WebGPU forbids writable bindings that overlap.
    let mut index = 0;
    while let [Shared { binding: a, .. }, Shared { binding: b, .. }, ..] = &shared[index..] {
        if a.storage == b.storage && b.range.start < a.range.end && is_written(a.storage, operands) {
            merge(&mut shared, index);
        } else {
            index += 1;
        }
    }
    if operands.iter().any(Operand::needs_codebook) {
        let binding = Binding { storage: Storage::Codebooks, range: 0..codebook::buffer_bytes() };
        shared.push(Shared { binding, members: Vec::new() });
    }
    while shared.len() > caps.storage_bindings {
        let neighbours = shared.array_windows().map(|[a, b]| (&a.binding, &b.binding)).enumerate();
        let closest = neighbours
            .filter(|(_, (a, b))| a.storage == b.storage)
            .min_by_key(|(_, (a, b))| a.range.end.max(b.range.end) - a.range.start);
        let (index, _) = closest.ok_or(Declined::Because("it needs more bindings than the device has"))?;
        merge(&mut shared, index);
    }
    if let Some(oversized) = shared.iter().find(|shared| size(&shared.binding.range) > caps.max_binding) {
        let members = oversized.members.iter().map(|&index| &operands[index]);
        return Err(too_large(members.max_by_key(|operand| size(&operand.tensor.span())).expect("it has members")));
    }
    // In the order of the operands, so that the kernel does not depend on their addresses.
    shared.sort_by_key(|shared| shared.members.iter().min().copied());
    Ok(shared)
}

/// wgpu tracks whole buffers, so one written operand makes every binding of its buffer writable.
fn is_written(storage: Storage, operands: &[Operand]) -> bool {
    operands.iter().any(|operand| operand.written && operand.tensor.storage == storage)
}

fn element(shared: &Shared, operands: &[Operand], caps: &Caps) -> Element {
    if shared.binding.storage == Storage::Codebooks {
        return Element::Codes;
    }
    let needed = |operand: &Operand| match operand.writes_part_of_a_word() {
        true if caps.f16 && [F16, BF16].contains(&operand.tensor.format) && shared.members.len() == 1 => Element::Half,
        true => Element::Atomic,
        false if operand.fills_vectors() => Element::Vector,
        false => Element::Word,
    };
    let mut members = shared.members.iter().map(|&index| &operands[index]);
    // Single values can be read out of vectors, but not written into them.
    let has_vectors = members.clone().any(Operand::is_wide);
    let narrowest_write = members.by_ref().filter(|operand| operand.written).map(needed).max();
    narrowest_write.unwrap_or(if has_vectors { Element::Vector } else { Element::Word })
}

/// In blocks. An axis of one step gets zero, which broadcasts it.
fn stride(tensor: &Tensor, axis: usize) -> u64 {
    if tensor.steps(axis) > 1 { tensor.strides[axis] / tensor.format.bytes } else { 0 }
}

pub fn bind(launch: &Launch, caps: &Caps) -> Result<Dispatch, Declined> {
    let shared = share_bindings(&launch.operands, caps)?;
    // Widest first, which leaves no padding.
    let mut params = launch.params.clone();
    params.sort_by_key(|(_, param)| std::cmp::Reverse(param.kind.words()));
    // Each word of the parameter block, and whether it is compiled in.
    let mut words: Vec<(u64, bool)> = Vec::new();
    let is_fixed = |name: Name| launch.varying.is_some_and(|varying| !varying.contains(&name.0));
    for (name, param) in &params {
        words.extend(param.words[..param.kind.words()].iter().map(|&word| (word, is_fixed(*name) && !param.varies)));
    }
    words.push((launch.groups, false));

    let mut operands = Vec::with_capacity(launch.operands.len());
    for (index, operand) in launch.operands.iter().enumerate() {
        let tensor = &operand.tensor;
        let binding = shared.iter().position(|shared| shared.members.contains(&index)).expect("each is a member");
        let key = OperandKey {
            name: operand.name,
            format: tensor.format,
            binding,
            strided: std::array::from_fn(|axis| match axis {
                0 => !tensor.has_contiguous_rows(),
                _ => axis <= operand.last_axis,
            }),
            wide: operand.is_wide(),
            written: operand.written,
            decodes: operand.access == super::Access::Units,
            packed: tensor.packed,
        };
        // Any other start depends on where the allocator has put the tensor.
        let start = tensor.offset - shared[binding].binding.range.start;
        words.push((start, start == 0));
        words.extend(key.strided_axes().map(|axis| (stride(tensor, axis), is_fixed(operand.name))));
        operands.push(key);
    }
    words.resize(words.len().next_multiple_of(4), (0, false));
    let beyond_32_bits = |_| Declined::Because("a size needs more than 32 bits");
    let fixed =
        words.iter().filter(|_| launch.varying.is_some()).map(|&(word, fixed)| fixed.then_some(word as u32)).collect();
    let words: Vec<u32> =
        words.into_iter().map(|(word, _)| word.try_into()).collect::<Result<_, _>>().map_err(beyond_32_bits)?;

    let bindings = shared.iter().map(|shared| BindingKey {
        writable: is_written(shared.binding.storage, &launch.operands),
        element: element(shared, &launch.operands, caps),
    });
    Ok(Dispatch {
        key: Key {
            kernel: launch.kernel,
            threads: launch.threads,
            options: launch.options.clone(),
            params: params.iter().map(|&(name, param)| (name, param.kind)).collect(),
            operands,
            bindings: bindings.collect(),
            immediates: 4 * words.len() as u64 <= caps.immediate_bytes,
            fixed,
        },
        params: words,
        groups: launch.groups.try_into().map_err(beyond_32_bits)?,
        bytes: launch.operands.iter().map(|operand| operand.tensor.bytes()).sum(),
        work: launch.work,
        bindings: shared.into_iter().map(|shared| shared.binding).collect(),
    })
}
