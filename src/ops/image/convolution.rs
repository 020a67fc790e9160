//! Dense, depthwise and transposed convolutions.

use super::patches::{overlap_add, unfold};
use super::sliding::{Images, Sliding, with_axis};
use crate::graph::format::{F16, F32};
use crate::graph::{NodeRef, Scratch, Shape, Tensor};
use crate::ops::copy::copy;
use crate::ops::elementwise::require_floats;
use crate::ops::product::Product;
use crate::ops::shaping::gather::Gather;
use crate::ops::shaping::outer_product;
use crate::plan::windows::chunks;
use crate::plan::{Declined, Plan, Planned, ScratchSpace, require, tuning};

/// From this many filters on, cooperative matrices should repay writing the patches out. An estimate from bandwidth.
const FILTERS_FOR_MATRICES: u64 = 128;

/// Swaps the first two axes.
const TRANSPOSED: [usize; 4] = [1, 0, 2, 3];

/// A tensor in another shape, by way of a copy if its values do not lie in order.
fn reshaped(plan: &mut Plan, space: &mut ScratchSpace, tensor: &Tensor, shape: Shape) -> Result<Tensor, Declined> {
    if tensor.is_contiguous() {
        return Ok(tensor.reshaped(shape));
    }
    let copied = space.tensor(tensor.format, shape);
    copy(plan, tensor, &copied).map(|()| copied)
}

/// Asks for a smaller window, cut along its last axes first.
const SMALLER: Declined = Declined::TooLarge { operand: "patches", axis: 3 };

fn require_room(values: u64) -> Planned {
    if F32.row_bytes(values) <= tuning::SCRATCH_BYTES { Ok(()) } else { Err(SMALLER) }
}

struct Convolution {
    sliding: Sliding,
    images: Images,
    /// A row for each filter.
    weights: Tensor,
    /// Stops, filters and images.
    dst: Tensor,
}

impl Convolution {
    fn in_registers(&self, plan: &mut Plan) -> Planned {
        chunks(&self.images.first, 3, plan.caps).try_for_each(|channels| {
            plan.in_windows(self.dst.shape, 1, |plan, window| {
                let weights = self.weights.slice(0, self.sliding.members(&channels)).slice(1, window.range(1));
                let (weights, dst) = (weights.permuted(TRANSPOSED), window.of(&self.dst));
                let mut launch = outer_product::launch(plan.caps, &weights, &dst, channels.start > 0);
                self.sliding.add_to(&mut launch);
                self.images.part(&channels, window.range(2)).add_to(&mut launch);
                plan.launch(&launch)
            })
        })
    }

    /// The patches are the product's input, which it scales into f16's range; weights would be taken as they are.
    fn on_matrices(&self, plan: &mut Plan) -> Planned {
        let ([depth, filters, ..], [width, height, layers, _]) = (self.weights.shape, self.sliding.stops);
        plan.in_windows([width, height, layers, self.dst.shape[2]], 0, |plan, window| {
            let ([x, y, z, batch], [left, top, front, _]) = (window.shape, window.origin);
            let stops = x * y * z;
            require_room((depth + filters) * stops * batch)?;
            let mut space = ScratchSpace::new(Scratch::Normed);
            let patches = space.tensor(F32, [depth, x, y, z * batch]);
            let sums = space.tensor(F32, [filters, stops * batch, 1, 1]);
            let images = self.images.part(&(0..self.images.first.shape[3]), window.range(3));
            unfold(plan, &self.sliding.part(window.origin, window.shape), &images, &patches)?;
            let product = Product::plain(self.weights, patches.reshaped([depth, stops * batch, 1, 1]), sums);
            product
                .lower(plan)
                .map_err(|reason| if let Declined::TooLarge { .. } = reason { SMALLER } else { reason })?;
            // Windows are cut from the last axis on, so their stops are neighbours.
            let first = (front * height + top) * width + left;
            let dst = self.dst.slice(0, first..first + stops).slice(2, window.range(3));
            copy(plan, &sums.reshaped([filters, stops, batch, 1]).permuted(TRANSPOSED), &dst)
        })
    }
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
    let (depth, stops) = (sliding.tap_count() * channels, sliding.stops.iter().product());
    let mut space = ScratchSpace::new(Scratch::Normed);
    let convolution = Convolution {
        sliding,
        images: Images::new(&src, rank, channels),
        weights: reshaped(plan, &mut space, &weights, [depth, filters, 1, 1])?,
        dst: dst.reshaped([stops, filters, dst.len() / stops / filters, 1]),
    };
    let fits = weights.is_contiguous() && weights.bytes() < plan.caps.max_binding / 2;
    if plan.caps.matrix.is_some() && weights.format == F16 && fits && filters.min(depth) >= FILTERS_FOR_MATRICES {
        convolution.on_matrices(plan)
    } else {
        convolution.in_registers(plan)
    }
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
        if window.shape[2] * window.shape[3] > 1 {
            require_room(shape.iter().product())?;
        }
        let patches = ScratchSpace::new(Scratch::Partial).tensor(F32, shape);
        outer_product::multiply(plan, &weights, &src, &patches)?;
        overlap_add(plan, &sliding, patches.reshaped([shape[0], width, height, shape[2]]), window.of(&dst))
    })
}
