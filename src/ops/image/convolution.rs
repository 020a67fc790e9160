//! Dense, depthwise and transposed convolutions.

use super::matrices;
use super::patches::overlap_add;
use super::sliding::{Images, Sliding, with_axis};
use crate::graph::format::F32;
use crate::graph::{NodeRef, Scratch, Shape, Tensor};
use crate::ops::copy::copy;
use crate::ops::elementwise::require_floats;
use crate::ops::shaping::gather::Gather;
use crate::ops::shaping::outer_product;
use crate::plan::windows::chunks;
use crate::plan::{Declined, Plan, Planned, ScratchSpace, require, tuning};

/// Swaps the first two axes.
const TRANSPOSED: [usize; 4] = [1, 0, 2, 3];

/// A tensor in another shape, by way of a copy if its values do not lie in order.
pub fn reshaped(plan: &mut Plan, space: &mut ScratchSpace, tensor: &Tensor, shape: Shape) -> Result<Tensor, Declined> {
    if tensor.is_contiguous() {
        return Ok(tensor.reshaped(shape));
    }
    let copied = space.tensor(tensor.format, shape);
    copy(plan, tensor, &copied).map(|()| copied)
}

/// Asks for a smaller window, cut along its last axes first.
pub const SMALLER: Declined = Declined::TooLarge { operand: "patches", axis: 3 };

/// `weights` has a row for each filter, and `dst` the axes stop, filter and image.
fn in_registers(plan: &mut Plan, sliding: &Sliding, images: &Images, weights: &Tensor, dst: &Tensor) -> Planned {
    chunks(&images.first, 3, plan.caps).try_for_each(|channels| {
        plan.in_windows(dst.shape, 1, |plan, window| {
            let weights = weights.slice(0, sliding.members(&channels)).slice(1, window.range(1));
            let (weights, dst) = (weights.permuted(TRANSPOSED), window.of(dst));
            let mut launch = outer_product::launch(plan.caps, &weights, &dst, channels.start > 0);
            sliding.add_to(&mut launch);
            images.part(&channels, window.range(2)).add_to(&mut launch);
            plan.launch(&launch)
        })
    })
}

pub fn dense(plan: &mut Plan, node: NodeRef) -> Planned {
    let (weights, src, dst) = (node.input(0), node.input(1), node.tensor);
    require_floats([&weights, &src])?;
    require(dst.format == F32 && dst.is_contiguous(), "the result must be contiguous f32")?;
    let (rank, channels, filters) = match node.op {
        "CONV_3D" => (3, node.params[9] as u64, node.params[11] as u64),
        _ => (2, src.shape[2], dst.shape[2]),
    };
    let sliding = Sliding::of_params(rank, &weights.shape, &dst.shape, &node.params)?;
    let (taps, stops) = (sliding.tap_count(), sliding.stops.iter().product());
    let (images, dst) =
        (Images::new(&src, rank, channels), dst.reshaped([stops, filters, dst.len() / stops / filters, 1]));
    if rank == 2 || weights.is_contiguous() {
        let weights = if rank == 2 { weights } else { weights.reshaped([taps, 1, channels, filters]) };
        let product = matrices::Convolution { sliding, src, images, weights: weights.permuted([2, 0, 1, 3]), dst };
        if product.suits(plan.caps) && plan.attempt(|plan| product.lower(plan)).is_ok() {
            return Ok(());
        }
    }
    let weights = reshaped(plan, &mut ScratchSpace::new(Scratch::Normed), &weights, [taps * channels, filters, 1, 1])?;
    in_registers(plan, &sliding, &images, &weights, &dst)
}

pub fn depthwise(plan: &mut Plan, node: NodeRef) -> Planned {
    let weights = node.input(0).permuted([0, 1, 3, 2]);
    let gather = Gather::new("depthwise", node.tensor).reading("src", node.input(1)).reading("weights", weights);
    let mut gather = gather.carrying(|axis| axis >= 2);
    Sliding::of_params(2, &weights.shape, &node.tensor.shape, &node.params)?.add_to(&mut gather.launch);
    gather.lower(plan)
}

/// Each pixel gives a patch, and the patches are added up. Unlike a convolution, this multiplies no gaps.
pub fn transposed(plan: &mut Plan, node: NodeRef) -> Planned {
    let planar = |tensor: Tensor| if node.op == "CONV_TRANSPOSE_1D" { with_axis(&tensor, 1) } else { tensor };
    let [weights, src, dst] = [node.input(0), node.input(1), node.tensor].map(planar);
    let [width, height, channels, batch] = src.shape;
    let sliding = Sliding::new(&weights.shape[..2], &[width, height], [&[node.params[0]; 2], &[], &[]])?;
    let mut space = ScratchSpace::new(Scratch::Normed);
    let weights = reshaped(plan, &mut space, &weights, [sliding.tap_count() * dst.shape[2], channels, 1, 1])?;
    let src = reshaped(plan, &mut space, &src, [width * height, channels, batch, 1])?;
    plan.in_windows(dst.shape, 2, |plan, window| {
        let (weights, src) = (weights.slice(0, sliding.members(&window.range(2))), src.slice(2, window.range(3)));
        let shape = [weights.shape[0], width * height, window.shape[3], 1];
        if window.shape[2] * window.shape[3] > 1 && F32.row_bytes(shape.iter().product()) > tuning::SCRATCH_BYTES {
            return Err(SMALLER);
        }
        let patches = ScratchSpace::new(Scratch::Partial).tensor(F32, shape);
        outer_product::multiply(plan, &weights, &src, &patches)?;
        overlap_add(plan, &sliding, patches.reshaped([shape[0], width, height, shape[2]]), window.of(&dst))
    })
}
