//! Unfolds images into patches (im2col), and adds patches back up into images (col2im).

use super::sliding::{Images, Sliding, with_axis};
use crate::graph::{NodeRef, Tensor};
use crate::ops::elementwise::require_floats;
use crate::ops::shaping::gather::Gather;
use crate::plan::windows::chunks;
use crate::plan::{Plan, Planned};

fn unfold(plan: &mut Plan, sliding: &Sliding, images: &Images, patches: &Tensor) -> Planned {
    require_floats([&images.first])?;
    chunks(&images.first, 3, plan.caps).try_for_each(|channels| {
        let mut gather = Gather::new("patches", patches.slice(0, sliding.members(&channels)));
        sliding.add_to(&mut gather.launch);
        gather.lower_with(plan, |launch, window| {
            let (layers, depth) = (window.range(3), sliding.stops[2]);
            let batch = layers.start / depth..layers.end.div_ceil(depth);
            launch.param("first_batch", batch.start);
            images.part(&channels, batch).add_to(launch);
        })
    })
}

pub fn overlap_add(plan: &mut Plan, sliding: &Sliding, patches: Tensor, images: Tensor) -> Planned {
    let mut gather = Gather::new("overlap_add", images).reading("src", patches).carrying(|axis| axis == 3);
    sliding.add_to(gather.launch.option("dilated", sliding.is_dilated()));
    gather.lower(plan)
}

fn rank(node: NodeRef) -> usize {
    match node.op {
        "IM2COL_3D" => 3,
        _ if node.params[6] == 1 => 2,
        _ => 1,
    }
}

pub fn im2col(plan: &mut Plan, node: NodeRef) -> Planned {
    let (rank, src, channels) = (rank(node), node.input(1), node.params[9] as u64);
    let patches = if rank == 1 { with_axis(&node.tensor, 2) } else { node.tensor };
    let [_, mut stops @ ..] = patches.shape;
    if rank == 3 {
        stops[2] /= src.shape[3] / channels;
    }
    let sliding = Sliding::of_params(rank, &node.input(0).shape, &stops, &node.params)?;
    unfold(plan, &sliding, &Images::new(&src, rank, channels), &patches)
}

pub fn im2col_back(plan: &mut Plan, node: NodeRef) -> Planned {
    let (rank, patches, images) = (rank(node), node.input(0), node.tensor);
    let sliding = Sliding::of_params(rank, &node.input(1).shape, &patches.shape[1..], &node.params)?;
    match rank {
        1 => overlap_add(plan, &sliding, with_axis(&patches, 2), with_axis(&images, 1)),
        _ => overlap_add(plan, &sliding, patches, images),
    }
}

pub fn col2im(plan: &mut Plan, node: NodeRef) -> Planned {
    let (patches, params) = (node.input(0), node.params);
    let taps = patches.shape[0] / node.tensor.shape[1];
    let sliding = Sliding::new(&[taps], &patches.shape[1..2], [&params[..1], &params[2..3], &[]])?;
    overlap_add(plan, &sliding, patches, with_axis(&node.tensor, 1))
}
