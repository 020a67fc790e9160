//! Products whose operands have their depth along the second axis: `shaders/kernels/outer_product.wgsl`.

use crate::caps::Caps;
use crate::graph::format::F32;
use crate::graph::{NodeRef, Scratch, Tensor};
use crate::ops::copy::copy;
use crate::ops::elementwise::require_floats;
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// A launch that lacks only its left operand. With `accumulates` it adds to `dst`.
pub fn launch(caps: &Caps, right: &Tensor, dst: &Tensor, accumulates: bool) -> Launch {
    let [rows, columns, batches, outer] = dst.shape;
    let tiles = |height: u64, width: u64| rows.div_ceil(height) * columns.div_ceil(width) * batches * outer;
    let has_room = caps.shared_bytes > Caps::BASELINE.shared_bytes;
    let (height, width, row_lanes) = match columns {
        ..=32 => (128, 16, 32),
        65.. if has_room && tiles(128, 128) >= caps.cores => (128, 128, 16),
        _ => (64, 64, 16),
    };
    let mut launch = Launch::new("outer_product", 256);
    launch.groups(tiles(height, width)).work(dst.len() * right.shape[1]);
    launch.option("tile_rows", height).option("tile_columns", width).option("row_lanes", row_lanes);
    launch.param("shape", dst.shape).param("depth", right.shape[1]).param("accumulates", u64::from(accumulates));
    launch.reads("right", right, Access::Values).writes("dst", dst, Access::Values);
    launch
}

/// Works through the depth in parts, each of which fits a binding. Quantised parts are decoded first.
pub fn multiply(plan: &mut Plan, left: &Tensor, right: &Tensor, dst: &Tensor) -> Planned {
    require(left.format.is_decodable(), "the weights' format has no decoder")?;
    require_floats([right])?;
    require(dst.format == F32, "the result must be f32")?;
    let (depth, is_quant) = (left.shape[1], left.format.is_quant());
    let mut step = plan.caps.max_binding / 2 / left.strides[1].max(right.strides[1]).max(1);
    if is_quant {
        step = step.min(tuning::SCRATCH_BYTES / F32.row_bytes(left.slice(1, 0..1).len()));
    }
    let step = step.max(1);
    (0..depth.max(1)).step_by(step as usize).try_for_each(|start| {
        let [mut left, right] = [left, right].map(|operand| operand.slice(1, start..depth.min(start + step)));
        if is_quant {
            let decoded = ScratchSpace::new(Scratch::Input).tensor(F32, left.shape);
            if !left.is_empty() {
                copy(plan, &left, &decoded)?;
            }
            left = decoded;
        }
        plan.in_windows(dst.shape, 0, |plan, window| {
            let left = window.of_shared(&left.slice(0, window.range(0)))?;
            let right = window.along(&right.slice(0, window.range(1)), 2..4);
            let mut launch = launch(plan.caps, &right, &window.of(dst), start > 0);
            launch.param("sharing", [2, 3].map(|axis| window.shape[axis] / left.shape[axis]));
            plan.launch(launch.reads("left", &left, Access::Values))
        })
    })
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    multiply(plan, &node.input(0), &node.input(1), &node.tensor)
}
