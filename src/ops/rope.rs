//! Rotary position embedding, alone or as a product's epilogue.

use std::f32::consts::TAU;

use crate::graph::{MAX_PARAMS, NodeRef, Tensor};
use crate::plan::{Access, Declined, Launch, Plan, Planned, require, tuning};

#[derive(Clone, Debug, PartialEq)]
pub struct Rope {
    layout: &'static str,
    params: [i32; MAX_PARAMS],
    positions: Tensor,
    frequencies: Option<Tensor>,
    tokens: u64,
}

impl Rope {
    pub fn of(node: NodeRef) -> Result<Self, Declined> {
        let layout = match node.params[2] {
            0 => "adjacent",
            2 => "halves",
            8 => "sections",
            24 => "vision",
            40 => "interleaved",
            _ => return Err(Declined::Because("the RoPE mode is unknown")),
        };
        let [width, _, tokens, _] = node.tensor.shape;
        require(width % 2 == 0 && node.params[1] % 2 == 0 && node.params[15] % 2 == 0, "a head has an odd size")?;
        Ok(Self { layout, params: node.params, positions: node.input(1), frequencies: node.optional_input(2), tokens })
    }

    /// Adds what `shaders/lib/rope.wgsl` reads.
    pub fn add_to(&self, launch: &mut Launch) {
        let whole = |index: usize| u64::from(self.params[index].cast_unsigned());
        let [base, frequency_scale, extrapolation, mut magnitude, beta_fast, beta_slow] =
            std::array::from_fn(|index| f32::from_bits(self.params[5 + index].cast_unsigned()));
        let (dimensions, context) = (whole(1) as f32, whole(4) as f32);

        // YaRN ramps between the dimensions that turn this often over the original context.
        let turning = |turns: f32| dimensions * (context / (turns * TAU)).ln() / (2.0 * base.ln());
        let (mut start, mut end) = (turning(beta_fast), turning(beta_slow));
        if self.params[3] == 0 {
            (start, end) = (start.floor(), end.ceil());
        }
        (start, end) = (start.max(0.0), end.min(dimensions - 1.0));
        if extrapolation == 0.0 {
            // Unused, and often not finite.
            (start, end) = (0.0, 1.0);
        } else {
            magnitude *= 1.0 - 0.1 * frequency_scale.ln();
        }

        launch
            .option("rope_layout", self.layout)
            .param("rope_first_pair", whole(15) / 2)
            .param("rope_pairs", if self.layout == "vision" { whole(1) } else { whole(1) / 2 })
            .param("rope_log2_step", -2.0 * base.log2() / dimensions)
            .param("rope_frequency_scale", frequency_scale)
            .param("rope_extrapolation", extrapolation)
            .param("rope_ramp_start", start)
            .param("rope_ramp_slope", 1.0 / (end - start).max(0.001))
            .param("rope_magnitude", magnitude)
            .reads_list("positions", &self.positions, Access::Values);
        if !matches!(self.layout, "adjacent" | "halves") {
            launch.param("rope_sections", [11, 12, 13, 14].map(whole)).param("rope_tokens", self.tokens);
        }
        if let Some(frequencies) = &self.frequencies {
            launch.reads_list("frequencies", frequencies, Access::Values);
        }
    }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let (rope, src) = (Rope::of(node)?, node.input(0));
    require(src.format.is_float(), "it takes only floats")?;
    plan.in_windows(src.shape, 1, |plan, window| {
        let mut launch = Launch::new("rope", tuning::THREADS);
        launch
            .items(window.of(&src).len() / 2)
            .param("shape", window.shape)
            .param("first_token", window.origin[2])
            .param("direction", if node.op == "ROPE_BACK" { -1.0 } else { 1.0 })
            .consumes("src", &window.of(&src), Access::Values)
            .writes("dst", &window.of(&node.tensor), Access::Values);
        rope.add_to(&mut launch);
        plan.launch(&launch)
    })
}
