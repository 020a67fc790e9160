//! Hyper-connections, which keep several residual streams and mix them round each block.

use crate::graph::{NodeRef, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, require, tuning};

/// Runs `shaders/kernels/mix_streams.wgsl`. Every tensor has its tokens along axis 2.
fn mix(plan: &mut Plan, streams: &Tensor, others: &[(&'static str, Tensor)], scale: f32, dst: &Tensor) -> Planned {
    plan.in_windows(dst.shape, 2, |plan, window| {
        let dst = window.of(dst);
        let mut launch = Launch::new("mix_streams", tuning::THREADS);
        launch.items(dst.shape[0].div_ceil(4) * dst.rows()).last_axis(2);
        launch.param("shape", dst.shape).param("streams", streams.shape[1]).param("scale", scale);
        for (name, tensor) in [("streams", *streams)].iter().chain(others) {
            launch.reads(*name, &window.along(tensor, 2..3), Access::Quads);
        }
        plan.launch(launch.writes("dst", &dst, Access::Quads))
    })
}

/// Sums the streams into a block's input.
pub fn gather(plan: &mut Plan, node: NodeRef) -> Planned {
    let weights = match node.params[1] {
        0 => ("weights", node.input(1).permuted([2, 0, 1, 3])),
        _ => ("gates", node.input(1)),
    };
    mix(plan, &node.input(0), &[weights], node.float_param(0), &node.tensor.permuted([0, 2, 1, 3]))
}

/// Adds a block's output to the streams.
pub fn spread(plan: &mut Plan, node: NodeRef) -> Planned {
    let (update, shares) = (node.input(0).permuted([0, 2, 1, 3]), node.input(2).permuted([2, 0, 1, 3]));
    let mut others = vec![("update", update), ("shares", shares)];
    others.extend(node.optional_input(3).map(|weights| ("weights", weights)));
    mix(plan, &node.input(1), &others, 1.0, &node.tensor)
}

pub fn mixing_matrices(plan: &mut Plan, node: NodeRef) -> Planned {
    require(node.tensor.shape[..2] == [4, 4], "it takes only four streams")?;
    // Before the matrix come the weights for gathering and spreading.
    let [logits, bias] = [0, 2].map(|index| node.input(index).slice(0, 8..24));
    plan.in_windows(node.tensor.shape, 2, |plan, window| {
        plan.launch(
            Launch::new("sinkhorn", 64)
                .items(window.shape[2])
                .param("tokens", window.shape[2])
                .param("epsilon", node.float_param(0))
                .param("rounds", node.params[1] as u64)
                .reads("logits", &logits.slice(1, window.range(2)), Access::Quads)
                .reads_list("scale", &node.input(1).slice(0, 2..3), Access::Values)
                .reads_list("bias", &bias, Access::Quads)
                .writes("dst", &window.of(&node.tensor), Access::Quads),
        )
    })
}
