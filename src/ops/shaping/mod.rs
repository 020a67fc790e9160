//! Ops that build a tensor out of parts of others, and the outer product.

pub mod gather;
pub mod outer_product;

use super::Op;
use super::copy::copy;
use super::elementwise::add;
use crate::graph::format::F32;
use crate::graph::{NodeRef, Shape, Tensor};
use crate::plan::{Declined, Plan, Planned, require, tuning};
use gather::{Gather, wrapping};

pub const OPS: &[Op] = &[
    ("ACC", 2, overlay),
    ("ARANGE", 0, arange),
    ("DIAG", 1, band),
    ("OUT_PROD", 2, outer_product::lower),
    ("PAD", 1, shift),
    ("PAD_REFLECT_1D", 1, shift),
    ("ROLL", 1, shift),
    ("SET", 2, overlay),
    ("TRI", 1, band),
];

/// Adds or writes the second source to a part of the first.
fn overlay(plan: &mut Plan, node: NodeRef) -> Planned {
    let (base, patch, dst) = (node.input(0), node.input(1), node.tensor);
    require(patch.format == dst.format && dst.is_contiguous(), "it takes contiguous tensors of one format")?;
    let [row, plane, volume, offset] = wrapping(std::array::from_fn(|index| node.params[index]));
    let strides = [dst.format.bytes, row, plane, volume];
    let part = Tensor { shape: patch.shape, strides, offset: dst.offset + offset, ..dst };
    if !base.coincides_with(&dst) {
        if plan.attempt(|plan| overlay_at_once(plan, node, &part)).is_ok() {
            return Ok(());
        }
        copy(plan, &base, &dst)?;
    }
    if patch.is_empty() {
        return Ok(());
    }
    require(offset.is_multiple_of(dst.format.bytes), "the part starts within a value")?;
    require(part.span().end <= dst.span().end, "the part reaches beyond the tensor")?;
    if node.op == "ACC" { add(plan, part, patch, part) } else { copy(plan, &patch, &part) }
}

/// One dispatch, for a small result in which `part` is a box.
fn overlay_at_once(plan: &mut Plan, node: NodeRef, part: &Tensor) -> Planned {
    let (patch, dst) = (node.input(1), node.tensor);
    require(dst.format == F32 && dst.len() <= tuning::SMALL_JOIN && !patch.is_empty(), "a copy is quicker")?;
    let steps = dst.reshaped(dst.shape).strides;
    let corner: Shape = std::array::from_fn(|axis| (part.offset - dst.offset) / steps[axis] % dst.shape[axis]);
    let ends: Shape = std::array::from_fn(|axis| corner[axis] + patch.shape[axis]);
    let within = (0..4).fold(dst, |rest, axis| rest.slice(axis, corner[axis]..ends[axis].min(dst.shape[axis])));
    require(within.coincides_with(part), "the part is no box")?;
    let mut gather = Gather::new("overlay", dst).reading("base", node.input(0)).reading("src", patch);
    gather.launch.option("adds", node.op == "ACC").param("corner", corner);
    gather.lower(plan)
}

fn arange(plan: &mut Plan, node: NodeRef) -> Planned {
    let mut gather = Gather::new("ramp", node.tensor);
    gather.launch.param("start", node.float_param(0)).param("step", node.float_param(2));
    gather.lower(plan)
}

/// DIAG is the main diagonal of a matrix whose rows are all its source.
fn band(plan: &mut Plan, node: NodeRef) -> Planned {
    let diagonals = match (node.op, node.params[0]) {
        ("DIAG", _) => [0, 0],
        (_, 0) => [0, i32::MAX],
        (_, 1) => [1, i32::MAX],
        (_, 2) => [i32::MIN, 0],
        (_, 3) => [i32::MIN, -1],
        _ => return Err(Declined::Because("the kind of triangle is unknown here")),
    };
    let mut gather = Gather::new("band", node.tensor).reading("src", node.input(0)).carrying(|axis| axis >= 2);
    gather.launch.param("band", diagonals.map(|diagonal| u64::from(diagonal.cast_unsigned())));
    gather.lower(plan)
}

/// Padding and rolling both move the source, and differ in what comes in at the edges.
fn shift(plan: &mut Plan, node: NodeRef) -> Planned {
    let (src, dst, params) = (node.input(0), node.tensor, node.params);
    let (edges, mut shift) = match node.op {
        "PAD" => (if params[8] == 0 { "zeros" } else { "wrapped" }, [params[0], params[2], params[4], params[6]]),
        "ROLL" => ("wrapped", [params[0], params[1], params[2], params[3]]),
        _ => ("mirrored", [params[0], 0, 0, 0]),
    };
    if edges == "wrapped" {
        require(!src.is_empty(), "an empty tensor cannot be wrapped round")?;
        shift = std::array::from_fn(|axis| (i64::from(shift[axis]) % src.shape[axis].cast_signed()) as i32);
    }
    let stays = |axis: usize| shift[axis] == 0 && src.shape[axis] == dst.shape[axis];
    let mut gather = Gather::new("shift", dst).reading("src", src).carrying(stays);
    gather.launch.option("edges", edges).param("shift", wrapping(shift));
    gather.lower(plan)
}
