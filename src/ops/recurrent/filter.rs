//! The short causal filter before a recurrence, with the ops around it that can run in the same dispatch.

use super::{States, require_f32};
use crate::graph::{NodeRef, Tensor};
use crate::ops::formula::Chain;
use crate::plan::{Access, Declined, Launch, Plan, Planned, require, tuning};

/// The tokens that a thread of `shaders/kernels/ssm_conv.wgsl` computes.
const TOKENS: u64 = 8;

/// The samples before the first token: one fewer than there are taps.
#[derive(Clone)]
pub struct History {
    pub past: States,
    /// Where the last samples go.
    pub next: Tensor,
}

/// An RMS norm over each head of a range of the results.
#[derive(Clone)]
pub struct HeadNorm {
    pub first_channel: u64,
    pub epsilon: f32,
    pub factor: f32,
    /// Contiguous, with the axes value, head, token and sequence.
    pub dst: Tensor,
}

#[derive(Clone)]
pub struct Filter {
    /// Without the samples that `history` has.
    src: Tensor,
    history: Option<History>,
    weights: Tensor,
    /// A value for each channel.
    pub bias: Option<Tensor>,
    /// Its one input is the sum, with the bias.
    pub chain: Chain,
    pub dst: Tensor,
    pub norms: Vec<HeadNorm>,
}

impl Filter {
    /// Those of the queries and of the keys.
    pub const MOST_NORMS: usize = 2;

    pub fn of(node: NodeRef) -> Result<Self, Declined> {
        require_f32(node)?;
        require(node.input(1).shape[0] > 0, "the filter is empty")?;
        let (history, bias, chain, norms) = Default::default();
        Ok(Self { src: node.input(0), history, weights: node.input(1), bias, chain, dst: node.tensor, norms })
    }

    pub fn keep(&mut self, history: History, new_samples: Tensor) {
        (self.history, self.src) = (Some(history), new_samples);
    }

    fn add_history(&self, launch: &mut Launch, History { past, next }: &History) -> Planned {
        require(next.shape[0] <= TOKENS, "several threads would read a channel's history")?;
        past.add_to(launch, [next.shape[0], next.shape[1]], 0..self.dst.shape[2], Access::Values);
        launch.reads("src", &self.src, Access::Values).writes("next", next, Access::Values);
        Ok(())
    }

    fn add_norms(&self, launch: &mut Launch) -> Planned {
        let [channels, tokens, sequences, _] = self.dst.shape;
        let size = self.norms.first().map_or(1, |norm| norm.dst.shape[0]);
        launch.option("norms", self.norms.len() as u64).option("head_size", size);
        for (index, norm) in self.norms.iter().enumerate() {
            let whole_heads = [launch.threads, channels, norm.first_channel].iter().all(|n| n.is_multiple_of(size));
            require(whole_heads && norm.dst.shape[0] == size, "a head does not make a team of threads")?;
            let width = size * norm.dst.shape[1];
            launch.param(("range", index), [norm.first_channel, width]);
            launch.param(("epsilon", index), norm.epsilon).param(("factor", index), norm.factor);
            launch.writes(("normed", index), &norm.dst.reshaped([width, tokens, sequences, 1]), Access::Values);
        }
        Ok(())
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        let taps = self.weights.shape[0];
        plan.in_windows(self.dst.shape, 0, |plan, window| {
            let can_be_cut = self.history.is_none() && self.norms.is_empty();
            require(can_be_cut || window.shape == self.dst.shape, "it must run whole")?;
            let ([channels, tokens, sequences, _], times) = (window.shape, window.range(1));
            let mut launch = Launch::new("ssm_conv", tuning::THREADS);
            launch.items(channels * tokens.div_ceil(TOKENS) * sequences).param("shape", window.shape);
            self.chain.add_to(launch.option("taps", taps).option("tokens", TOKENS).last_axis(2), 0);
            if let Some(history) = &self.history {
                self.add_history(&mut launch, history)?;
            } else {
                let src = window.along(&self.src, 2..3).slice(1, window.range(0));
                launch.reads("src", &src.slice(0, times.start..times.end + taps - 1), Access::Values);
            }
            launch.reads("weights", &self.weights.slice(1, window.range(0)), Access::Values);
            if let Some(bias) = self.bias {
                launch.reads_list("bias", &bias.slice(0, window.range(0)), Access::Values);
            }
            self.add_norms(&mut launch)?;
            plan.launch(launch.writes("dst", &window.of(&self.dst), Access::Values))
        })
    }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    Filter::of(node)?.lower(plan)
}
