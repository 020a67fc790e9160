//! Gradients, the loss and the optimisers. The gradients of element-wise and image ops are beside those ops.

use super::Op;
use super::elementwise::require_floats;
use super::rows::{by_rows, scaled_sums};
use super::shaping::gather::Gather;
use crate::graph::format::{F32, I32};
use crate::graph::{NodeRef, Scratch, Shape, Tensor};
use crate::plan::windows::chunks;
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

pub const OPS: &[Op] = &[
    ("CROSS_ENTROPY_LOSS", 2, cross_entropy),
    ("CROSS_ENTROPY_LOSS_BACK", 3, cross_entropy_back),
    ("GET_ROWS_BACK", 2, get_rows_back),
    ("OPT_STEP_ADAMW", 5, optimise),
    ("OPT_STEP_SGD", 3, optimise),
    ("REPEAT_BACK", 1, repeat_back),
    ("RMS_NORM_BACK", 2, row_gradient),
    ("SOFT_MAX_BACK", 2, row_gradient),
];

fn repeat_back(plan: &mut Plan, node: NodeRef) -> Planned {
    let (src, dst) = (node.input(0), node.tensor);
    let repeats: Shape = std::array::from_fn(|axis| src.shape[axis] / dst.shape[axis]);
    let fold = Gather::fold("repeats", dst, repeats.iter().product());
    let mut fold = fold.reading("src", src).carrying(|axis| repeats[axis] == 1);
    fold.launch.option("operation", "sum").param("repeats", repeats).param("period", dst.shape);
    fold.lower(plan)
}

fn get_rows_back(plan: &mut Plan, node: NodeRef) -> Planned {
    let (src, rows, dst) = (node.input(0), node.input(1), node.tensor);
    require_floats([&src, &dst])?;
    require(rows.format == I32 && rows.len() <= src.shape[1], "each i32 row number needs a row")?;
    require(dst.is_contiguous(), "the result must be contiguous")?;
    plan.fill_bytes(dst.storage, dst.span(), [0; 4])?;
    chunks(&dst, 1, plan.caps).try_for_each(|chunk| {
        plan.launch(
            Launch::new("add_rows", tuning::THREADS)
                .items(src.shape[0].div_ceil(4) * rows.len())
                .param("shape", [src.shape[0], rows.len()])
                .param("first_row", chunk.start)
                .param("row_count", chunk.end - chunk.start)
                .reads("src", &src, Access::Quads)
                .reads_list("rows", &rows, Access::Values)
                .writes("dst", &dst.slice(1, chunk), Access::Quads),
        )
    })
}

/// A softmax's mask and ALiBi slopes only shift its logits, so its gradient does not depend on them.
fn row_gradient(plan: &mut Plan, node: NodeRef) -> Planned {
    let (gradient, forward) = (node.input(0), node.input(1));
    require_floats([&gradient, &forward])?;
    let (kind, param) = if node.op == "RMS_NORM_BACK" { ("rms", "epsilon") } else { ("soft_max", "scale") };
    plan.in_windows(gradient.shape, 1, |plan, window| {
        let mut launch =
            by_rows("row_gradient", &window.of(&gradient), &window.of(&node.tensor), Access::Quads, plan.caps);
        launch.option("kind", kind).param(param, node.float_param(0));
        plan.launch(launch.consumes("forward", &window.of(&forward), Access::Quads))
    })
}

/// Writes each row's loss to `dst`; or, given the gradient of their mean, that of each logit.
fn row_losses(plan: &mut Plan, [logits, labels]: [Tensor; 2], gradient: Option<Tensor>, dst: Tensor) -> Planned {
    require_floats([&logits, &labels].into_iter().chain(&gradient))?;
    plan.in_windows(logits.shape, 1, |plan, window| {
        let access = if gradient.is_some() { Access::Quads } else { Access::Values };
        let mut launch = by_rows("cross_entropy", &window.of(&logits), &window.along(&dst, 1..4), access, plan.caps);
        if let Some(gradient) = &gradient {
            launch.reads_list("gradient", gradient, Access::Values).param("scale", 1.0 / logits.rows() as f32);
        }
        plan.launch(launch.consumes("labels", &window.of(&labels), Access::Quads))
    })
}

fn cross_entropy(plan: &mut Plan, node: NodeRef) -> Planned {
    let logits = node.input(0);
    require(!logits.is_empty(), "there are no logits")?;
    let losses = ScratchSpace::new(Scratch::Partial).tensor(F32, logits.slice(0, 0..1).shape);
    row_losses(plan, [logits, node.input(1)], None, losses)?;
    scaled_sums(plan, &losses.reshaped([losses.len(), 1, 1, 1]), 1.0 / losses.len() as f32, &node.tensor)
}

fn cross_entropy_back(plan: &mut Plan, node: NodeRef) -> Planned {
    row_losses(plan, [node.input(1), node.input(2)], Some(node.input(0)), node.tensor)
}

/// The result is a view of the weights. AdamW also updates its two moments, which are sources.
fn optimise(plan: &mut Plan, node: NodeRef) -> Planned {
    let sources: Vec<_> = node.all_sources().map(|source| source.tensor).collect();
    require(sources.iter().all(|source| source.format == F32), "it takes only f32")?;
    let [_, gradient, moments @ .., settings] = &sources[..] else { panic!("{} lacks a source", node.op) };
    require(settings.is_contiguous(), "the hyperparameters must be contiguous")?;
    plan.in_windows(node.tensor.shape, 0, |plan, window| {
        let dst = window.of(&node.tensor);
        let mut launch = Launch::new("optimise", tuning::THREADS);
        launch.items(dst.len()).param("shape", dst.shape).reads_list("settings", settings, Access::Values);
        launch.reads("gradient", &window.of(gradient), Access::Values).writes("dst", &dst, Access::Values);
        for (name, moment) in ["mean", "square"].into_iter().zip(moments) {
            launch.writes(name, &window.of(moment), Access::Values);
        }
        plan.launch(&launch)
    })
}
