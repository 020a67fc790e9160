//! Images and audio: convolutions, pooling, resampling, and the small ops of vision and diffusion models.

mod convolution;
mod matrices;
mod patches;
mod pooling;
mod sliding;

use super::Op;
use super::copy::copy;
use super::elementwise::add;
use super::rows::Norm;
use super::shaping::gather::Gather;
use crate::graph::{NodeRef, Scratch, Shape, Tensor};
use crate::plan::{Declined, Plan, Planned, ScratchSpace, require};

pub const OPS: &[Op] = &[
    ("ADD_REL_POS", 3, add_relative_positions),
    ("COL2IM_1D", 1, patches::col2im),
    ("CONV_2D", 2, convolution::dense),
    ("CONV_2D_DW", 2, convolution::depthwise),
    ("CONV_3D", 2, convolution::dense),
    ("CONV_TRANSPOSE_1D", 2, convolution::transposed),
    ("CONV_TRANSPOSE_2D", 2, convolution::transposed),
    ("GET_REL_POS", 1, get_relative_positions),
    ("GROUP_NORM", 1, group_norm),
    ("IM2COL", 2, patches::im2col),
    ("IM2COL_3D", 2, patches::im2col),
    ("IM2COL_BACK", 2, patches::im2col_back),
    ("POOL_1D", 1, pooling::pool),
    ("POOL_2D", 1, pooling::pool),
    ("POOL_2D_BACK", 2, pooling::pool_back),
    ("TIMESTEP_EMBEDDING", 1, timestep_embedding),
    ("UPSCALE", 1, resample),
    ("WIN_PART", 1, tiles),
    ("WIN_UNPART", 1, tiles),
];

/// The flags of ggml's scale modes.
const ALIGN_CORNERS: i32 = 1 << 8;
const ANTIALIAS: i32 = 1 << 9;

fn resample(plan: &mut Plan, node: NodeRef) -> Planned {
    let (src, dst, mode) = (node.input(0), node.tensor, node.params[0]);
    require(!src.is_empty(), "an empty tensor cannot be scaled")?;
    let filter = match (mode & !(ALIGN_CORNERS | ANTIALIAS), mode & ANTIALIAS != 0) {
        (0, false) => "nearest",
        (1, false) => "linear",
        (1, true) => "antialiased",
        (2, false) => "cubic",
        _ => return Err(Declined::Because("the scale mode is unknown here")),
    };
    let aligned = mode & ALIGN_CORNERS != 0;
    let factors: Shape = std::array::from_fn(|axis| {
        let (from, to) = (src.shape[axis], dst.shape[axis]);
        let ends = u64::from(aligned && axis < 2 && from > 1 && to > 1);
        ((to - ends) as f32 / (from - ends) as f32).to_bits().into()
    });
    let stays = |axis: usize| axis >= 2 && src.shape[axis] == dst.shape[axis];
    let mut gather = Gather::new("resample", dst).reading("src", src).carrying(stays);
    gather.launch.option("filter", filter).param("factors", factors);
    gather.launch.param("pixel_centre", if aligned { 0.0 } else { 0.5 });
    gather.lower(plan)
}

/// A layer norm whose rows are groups of channels. The last group may be smaller.
fn group_norm(plan: &mut Plan, node: NodeRef) -> Planned {
    let (mut src, dst) = (node.input(0), node.tensor);
    require(node.params[0] > 0, "there are no groups")?;
    let normed =
        if dst.is_contiguous() { dst } else { ScratchSpace::new(Scratch::Normed).tensor(dst.format, dst.shape) };
    if !src.is_contiguous() {
        copy(plan, &src, &normed)?;
        src = normed;
    }
    let [width, height, channels, batch] = dst.shape;
    let size = channels.div_ceil(node.params[0] as u64);
    for (first, size, groups) in [(0, size, channels / size), (channels / size * size, channels % size, 1)] {
        let [src, normed] = [src, normed].map(|tensor| {
            let (part, plane) = (tensor.reshaped(dst.shape).slice(2, first..channels), width * height);
            let strides = [part.strides[0], part.strides[2] * size, part.strides[3], 0];
            Tensor { shape: [plane * size, groups, batch, 1], strides, ..part }
        });
        if size > 0 {
            Norm::layer(node.float_param(1)).of_rows(src, normed).lower(plan)?;
        }
    }
    if dst.is_contiguous() { Ok(()) } else { copy(plan, &normed, &dst) }
}

fn timestep_embedding(plan: &mut Plan, node: NodeRef) -> Planned {
    let frequencies = node.tensor.shape[0] / 2;
    let log2_step = -f64::from(node.params[1]).log2() / frequencies.max(1) as f64;
    let mut gather = Gather::new("timesteps", node.tensor).reading("src", node.input(0));
    gather.launch.param("frequencies", frequencies).param("log2_step", log2_step as f32);
    gather.lower(plan)
}

fn tiles(plan: &mut Plan, node: NodeRef) -> Planned {
    let (src, dst, joins) = (node.input(0), node.tensor, node.op == "WIN_UNPART");
    let (side, width) = if joins { (node.params[0], dst.shape[1]) } else { (node.params[2], src.shape[1]) };
    require(side > 0, "the tiles are empty")?;
    let mut gather = Gather::new("tiles", dst).reading("src", src);
    gather.launch.option("joins", joins).param("side", side as u64).param("across", width.div_ceil(side as u64));
    gather.lower(plan)
}

fn get_relative_positions(plan: &mut Plan, node: NodeRef) -> Planned {
    Gather::new("distances", node.tensor).reading("src", node.input(0)).lower(plan)
}

/// Each row is a square of keys, which gets a term for each of its rows and one for each of its columns.
fn add_relative_positions(plan: &mut Plan, node: NodeRef) -> Planned {
    let [src, by_column, by_row] = [0, 1, 2].map(|index| node.input(index));
    let (side, rows) = (by_row.shape[0], by_row.rows());
    let in_order = [src, by_column, by_row, node.tensor].iter().all(Tensor::is_contiguous);
    require(in_order && src.len() == side * side * rows, "it takes contiguous tensors of three axes")?;
    let [src, dst] = [src, node.tensor].map(|tensor| tensor.reshaped([side, side, rows, 1]));
    add(plan, src, by_row.reshaped([1, side, rows, 1]), dst)?;
    add(plan, dst, by_column.reshaped([side, 1, rows, 1]), dst)
}
