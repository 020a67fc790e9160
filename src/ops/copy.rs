//! Ops that move values, converting them on the way if need be.

use std::ops::Range;

use super::shaping::gather::Gather;
use crate::graph::format::{F32, I8, I32, I64, Kind};
use crate::graph::{NodeRef, Storage, Tensor};
use crate::plan::windows::chunks;
use crate::plan::{Access, Declined, Launch, Plan, Planned, require, tuning};

/// The side of the squares in which `shaders/kernels/copy.wgsl` transposes.
const TILE: u64 = 32;

/// For a copy that transposes: an order of the axes in which neighbours in `dst` lie along the first, and neighbours
/// in `src` along the second.
fn crossing(src: &Tensor, dst: &Tensor) -> Option<[usize; 4]> {
    let fastest = |tensor: &Tensor| {
        let axis = (0..4).filter(|&axis| tensor.shape[axis] > 1).min_by_key(|&axis| tensor.strides[axis]);
        axis.filter(|&axis| !tensor.format.is_quant() && tensor.shape[axis] >= TILE / 2)
    };
    let (first, second) = (fastest(dst)?, fastest(src)?);
    let mut axes = [0, 1, 2, 3];
    axes.sort_by_key(|&axis| (axis != first, axis != second));
    (first != second).then_some(axes)
}

/// A launch of `shaders/kernels/copy.wgsl` over the positions of `covered`.
fn transfer(mapping: &'static str, src: &Tensor, dst: &Tensor, covered: &Tensor) -> Result<Launch, Declined> {
    let mut launch = Launch::new("copy", tuning::THREADS);
    let in_runs_of = |values: u64| [src, dst].iter().all(|tensor| tensor.shape[0].is_multiple_of(values));
    let has_blocks_in_order = |tensor: &Tensor| !tensor.format.is_quant() || tensor.has_contiguous_rows();
    let (method, width, reading, writing) = if src.format == dst.format && !src.packed {
        let per_vector = 16 / src.format.bytes;
        let aligned = |tensor: &Tensor| tensor.has_contiguous_rows() && tensor.rows_align_to(16);
        if !src.format.is_quant() && aligned(src) && aligned(dst) && in_runs_of(per_vector) {
            ("bits", per_vector, Access::Vectors, Access::Vectors)
        } else {
            let whole_words = src.format.bytes.is_multiple_of(4);
            ("bits", src.format.block, Access::Values, if whole_words { Access::Words } else { Access::Values })
        }
    } else if src.format.is_quant() {
        require(dst.format.is_float() && has_blocks_in_order(src), "quantised values convert only to floats")?;
        require(in_runs_of(src.format.block), "rows cut through blocks")?;
        ("decode", 8, Access::Units, Access::Quads)
    } else if dst.format.is_quant() {
        let encoder = dst.format.encoder.ok_or(Declined::Because("the format cannot be written"))?;
        require(src.format.is_float() && in_runs_of(dst.format.block), "rows cut through blocks")?;
        launch.option("encoder", encoder);
        ("encode", dst.format.block, Access::Values, Access::Values)
    } else {
        let formats = [src.format, dst.format];
        require(!formats.contains(&I64), "64-bit integers do not convert")?;
        require(formats.iter().any(|format| format.kind != Kind::Integer), "integers convert only to floats")?;
        if in_runs_of(4) {
            ("convert", 4, Access::Quads, Access::Quads)
        } else {
            ("convert", 1, Access::Values, Access::Values)
        }
    };
    let crossed = mapping == "same" && crossing(src, dst) == Some([0, 1, 2, 3]);
    let [x, y, z, w] = covered.shape;
    match crossed {
        true => launch.groups((x / width).div_ceil(TILE) * y.div_ceil(TILE) * z * w),
        false => launch.items(covered.len() / width),
    };
    launch.param("shape", covered.shape).option("tile", if crossed { TILE } else { 0 });
    launch.option("mapping", mapping).option("method", method).option("width", width).option("run_quads", 1);
    launch.reads("src", src, reading).writes("dst", dst, writing);
    Ok(launch)
}

/// Copies values in order of their flat index.
pub fn copy(plan: &mut Plan, src: &Tensor, dst: &Tensor) -> Planned {
    let (src, dst) = match (src.is_contiguous(), dst.is_contiguous()) {
        (true, true) => (src.reshaped([src.len(), 1, 1, 1]), dst.reshaped([src.len(), 1, 1, 1])),
        (true, false) if dst.shape[0].is_multiple_of(src.format.block) => (src.reshaped(dst.shape), *dst),
        (false, true) if src.shape[0].is_multiple_of(dst.format.block) => (*src, dst.reshaped(src.shape)),
        _ => (*src, *dst),
    };
    if src.shape != dst.shape {
        return plan.launch(transfer("reshape", &src, &dst, &src)?.param("dst_shape", dst.shape));
    }
    let [src, dst] = crossing(&src, &dst).map_or([src, dst], |axes| [src.permuted(axes), dst.permuted(axes)]);
    plan.in_windows(src.shape, 0, |plan, window| {
        let src = window.of(&src);
        plan.launch(&transfer("same", &src, &window.of(&dst), &src)?)
    })
}

pub fn duplicate(plan: &mut Plan, node: NodeRef) -> Planned {
    copy(plan, &node.input(0), &node.tensor)
}

pub fn concat(plan: &mut Plan, node: NodeRef) -> Planned {
    let (axis, parts @ [first, second]) = (node.params[0] as usize, [node.input(0), node.input(1)]);
    if node.tensor.format == F32 && node.tensor.len() <= tuning::SMALL_JOIN && !parts.iter().any(Tensor::is_empty) {
        let mut gather = Gather::new("join", node.tensor).reading("src", first).reading("second", second);
        gather.launch.param("axis", axis as u64);
        return gather.carrying(|other| other != axis).lower(plan);
    }
    let mut start = 0;
    for part in parts.iter().filter(|part| !part.is_empty()) {
        copy(plan, part, &node.tensor.slice(axis, start..start + part.shape[axis]))?;
        start += part.shape[axis];
    }
    Ok(())
}

pub fn repeat(plan: &mut Plan, node: NodeRef) -> Planned {
    plan.in_windows(node.tensor.shape, 1, |plan, window| {
        let (src, dst) = (window.of_repeated(&node.input(0), 1..4)?, window.of(&node.tensor));
        plan.launch(transfer("repeat", &src, &dst, &dst)?.param("src_shape", src.shape))
    })
}

/// Moves each row of `listed` from or to the row of `table` that `rows` names.
fn indirect(plan: &mut Plan, mapping: &'static str, table: &Tensor, listed: &Tensor, rows: &Tensor) -> Planned {
    require([I32, I64].contains(&rows.format), "row numbers must be integers")?;
    // The numbers' axes are those of `listed` after its first.
    let shifted = |values: [u64; 4]| [values[3], values[0], values[1], values[2]];
    let unshifted = |values: [u64; 4]| [values[1], values[2], values[3], values[0]];
    let rows = Tensor { shape: shifted(rows.shape), strides: shifted(rows.strides), ..*rows };
    chunks(table, 1, plan.caps).try_for_each(|chunk| {
        plan.in_windows(listed.shape, 1, |plan, window| {
            let (table, listed) = (window.along(&table.slice(1, chunk.clone()), 2..4), window.of(listed));
            let rows = window.of_repeated(&rows, 1..4)?;
            let rows = Tensor { shape: unshifted(rows.shape), strides: unshifted(rows.strides), ..rows };
            let (src, dst) = if mapping == "gather" { (&table, &listed) } else { (&listed, &table) };
            let mut launch = transfer(mapping, src, dst, &listed)?;
            launch.param("first_row", chunk.start).param("row_count", table.shape[1]).param("rows_shape", rows.shape);
            plan.launch(launch.reads("rows", &rows, Access::Values)).map_err(|reason| match reason {
                // The chunk fits, so it is the table's later axes that do not.
                Declined::TooLarge { operand, axis: 1 } if table.span().count() > listed.span().count() => {
                    Declined::TooLarge { operand, axis: 0 }
                }
                reason => reason,
            })
        })
    })
}

pub fn get_rows(plan: &mut Plan, node: NodeRef) -> Planned {
    indirect(plan, "gather", &node.input(0), &node.tensor, &node.input(1))
}

pub fn set_rows(plan: &mut Plan, node: NodeRef) -> Planned {
    indirect(plan, "scatter", &node.tensor, &node.input(0), &node.input(1))
}

fn bytes(storage: Storage, range: Range<u64>) -> Tensor {
    Tensor::contiguous(I8, [range.end - range.start, 1, 1, 1], storage, range.start)
}

/// Transfers that WebGPU's own commands cannot do, as those need multiples of four bytes.
impl Plan<'_> {
    /// Byte `i` of a word of the buffer takes byte `i` of `pattern`.
    pub fn fill_bytes(&mut self, storage: Storage, range: Range<u64>, pattern: [u8; 4]) -> Planned {
        let whole = bytes(storage, range);
        self.in_windows(whole.shape, 0, |plan, window| {
            plan.launch(
                Launch::new("fill_bytes", tuning::THREADS)
                    .items(window.shape[0] / 4 + 2)
                    .param("count", window.shape[0])
                    .param("pattern", u64::from(u32::from_le_bytes(pattern)))
                    .writes("dst", &window.of(&whole), Access::Values),
            )
        })
    }

    pub fn copy_bytes(&mut self, from: (Storage, u64), to: (Storage, u64), size: u64) -> Planned {
        let [src, dst] = [from, to].map(|(storage, offset)| bytes(storage, offset..offset + size));
        copy(self, &src, &dst)
    }
}
