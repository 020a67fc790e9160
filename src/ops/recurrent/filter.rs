//! The short causal filter before a recurrence, with the ops after it that can run in the same dispatch.

use super::require_f32;
use crate::graph::{NodeRef, Tensor};
use crate::ops::formula::Chain;
use crate::plan::{Access, Declined, Launch, Plan, Planned, require, tuning};

/// The tokens that a thread of `shaders/kernels/ssm_conv.wgsl` computes.
const TOKENS: u64 = 8;

#[derive(Clone)]
pub struct Filter {
    src: Tensor,
    weights: Tensor,
    /// A value for each channel.
    pub bias: Option<Tensor>,
    /// Its one input is the sum, with the bias.
    pub chain: Chain,
    pub dst: Tensor,
}

impl Filter {
    pub fn of(node: NodeRef) -> Result<Self, Declined> {
        require_f32(node)?;
        require(node.input(1).shape[0] > 0, "the filter is empty")?;
        Ok(Self { src: node.input(0), weights: node.input(1), bias: None, chain: Chain::default(), dst: node.tensor })
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        let taps = self.weights.shape[0];
        plan.in_windows(self.dst.shape, 0, |plan, window| {
            let ([channels, tokens, sequences, _], times) = (window.shape, window.range(1));
            let src = window.along(&self.src, 2..3).slice(1, window.range(0));
            let mut launch = Launch::new("ssm_conv", tuning::THREADS);
            launch.items(channels * tokens.div_ceil(TOKENS) * sequences).param("shape", window.shape);
            self.chain.add_to(launch.option("taps", taps).option("tokens", TOKENS).last_axis(2), 0);
            launch.reads("src", &src.slice(0, times.start..times.end + taps - 1), Access::Values);
            launch.reads("weights", &self.weights.slice(1, window.range(0)), Access::Values);
            if let Some(bias) = self.bias {
                launch.reads_list("bias", &bias.slice(0, window.range(0)), Access::Values);
            }
            plan.launch(launch.writes("dst", &window.of(&self.dst), Access::Values))
        })
    }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    Filter::of(node)?.lower(plan)
}
