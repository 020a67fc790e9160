//! Ops that work on whole rows.

use super::elementwise::Map;
use super::formula::Formula;
use crate::caps::Caps;
use crate::graph::format::F32;
use crate::graph::{NodeRef, Scratch, Shape, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// A launch with a team of threads for each row; see `shaders/lib/rows.wgsl`.
fn row_teams(kernel: &'static str, shape: Shape, caps: &Caps) -> Launch {
    let (width, rows) = (shape[0], shape[1..].iter().product::<u64>());
    // A few long rows leave most cores idle, so each gets all the threads of one.
    let few_and_long = rows <= caps.cores && width > 8 * tuning::THREADS;
    let threads = if few_and_long { caps.max_threads.min(tuning::MOST_THREADS) } else { tuning::THREADS };
    // Few sizes, as each is a pipeline.
    let lanes = [8, 32].into_iter().find(|&lanes| width <= 16 * lanes).unwrap_or(threads);
    let mut launch = Launch::new(kernel, threads);
    launch.items(rows * lanes).option("lanes", lanes).param("shape", shape);
    launch
}

pub fn by_rows(kernel: &'static str, src: &Tensor, dst: &Tensor, access: Access, caps: &Caps) -> Launch {
    let mut launch = row_teams(kernel, src.shape, caps);
    launch.consumes("src", src, Access::Quads).writes("dst", dst, access);
    launch
}

#[derive(Clone, Copy, Debug)]
pub struct Norm {
    kind: &'static str,
    epsilon: f32,
}

impl Norm {
    pub fn of(node: NodeRef) -> Option<Self> {
        let kind = match node.op {
            "RMS_NORM" => "rms",
            "NORM" => "layer",
            "L2_NORM" => "l2",
            _ => return None,
        };
        Some(Self { kind, epsilon: node.float_param(0) })
    }

    pub fn rms(epsilon: f32) -> Self {
        Self { kind: "rms", epsilon }
    }

    pub fn layer(epsilon: f32) -> Self {
        Self { kind: "layer", epsilon }
    }

    /// A map whose first step is this norm.
    pub fn of_rows(self, src: Tensor, dst: Tensor) -> Map {
        Map { norm: Some(self), ..Map::single(Formula::NORMED, [src], dst) }
    }

    pub fn launch(&self, shape: Shape, caps: &Caps) -> Launch {
        let mut launch = row_teams("norm", shape, caps);
        launch.option("kind", self.kind).param("epsilon", self.epsilon);
        launch
    }
}

pub fn norm(plan: &mut Plan, node: NodeRef) -> Planned {
    Norm::of(node).expect("the table of ops has checked").of_rows(node.input(0), node.tensor).lower(plan)
}

pub fn sum_rows(plan: &mut Plan, node: NodeRef) -> Planned {
    let src = node.input(0);
    scaled_sums(plan, &src, if node.op == "MEAN" { 1.0 / src.shape[0] as f32 } else { 1.0 }, &node.tensor)
}

pub fn scaled_sums(plan: &mut Plan, src: &Tensor, scale: f32, dst: &Tensor) -> Planned {
    require(src.format.is_float(), "it takes only floats")?;
    plan.in_windows(src.shape, 1, |plan, window| {
        let dst = window.along(dst, 1..4);
        plan.launch(by_rows("sum_rows", &window.of(src), &dst, Access::Values, plan.caps).param("scale", scale))
    })
}

/// The parameters of `alibi_slope` in `shaders/lib/math.wgsl`.
pub fn add_alibi(launch: &mut Launch, max_bias: f32, heads: u64, first_head: u64) {
    launch
        .param("max_bias", max_bias)
        .param("alibi_powers", heads.isolate_highest_one())
        .param("first_head", first_head);
}

pub struct SoftMax {
    pub src: Tensor,
    pub dst: Tensor,
    pub mask: Option<Tensor>,
    pub sinks: Option<Tensor>,
    pub scale: f32,
    /// ALiBi's slopes depend on this, on the number of all heads, and on which of them `src` starts with.
    pub max_bias: f32,
    pub heads: u64,
    pub first_head: u64,
    /// Whether a masked value gets no weight even if it is NaN, or if its whole row is masked.
    pub hides: bool,
}

impl SoftMax {
    /// For SOFT_MAX and FLASH_ATTN_EXT, whose first parameters agree.
    pub fn of_scores(node: NodeRef, src: Tensor, dst: Tensor, mask: Option<Tensor>, sinks: Option<Tensor>) -> Self {
        let (scale, max_bias, heads) = (node.float_param(0), node.float_param(1), node.input(0).shape[2]);
        Self { src, dst, mask, sinks, scale, max_bias, heads, first_head: 0, hides: false }
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        require(self.src.format.is_float(), "it takes only floats")?;
        plan.in_windows(self.src.shape, 1, |plan, window| {
            let src = window.of(&self.src);
            let mut launch = by_rows("soft_max", &src, &window.of(&self.dst), Access::Quads, plan.caps);
            launch.param("scale", self.scale).option("hides", self.hides);
            add_alibi(&mut launch, self.max_bias, self.heads, self.first_head + window.origin[2]);
            if let Some(mask) = self.mask {
                let mask = window.of_repeated(&mask, 1..4)?;
                launch.reads("mask", &mask, Access::Quads).param("mask_shape", mask.shape);
            }
            if let Some(sinks) = self.sinks {
                launch.reads_list("sinks", &sinks.slice(0, window.range(2)), Access::Values);
            }
            let turns = src.shape[0].div_ceil(4 * launch.threads);
            let pieces = turns.min(plan.caps.cores / src.rows()).min(launch.threads);
            if turns > tuning::ROW_QUADS && pieces > 2 {
                let totals = ScratchSpace::new(Scratch::Partial).tensor(F32, [2 * pieces * src.rows(), 1, 1, 1]);
                launch.groups(pieces * src.rows()).param("pieces", pieces).last_axis(0);
                plan.launch(launch.clone().writes("totals", &totals, Access::Values))?;
                launch.reads("totals", &totals, Access::Values);
            }
            plan.launch(&launch)
        })
    }
}

pub fn soft_max(plan: &mut Plan, node: NodeRef) -> Planned {
    SoftMax::of_scores(node, node.input(0), node.tensor, node.optional_input(1), node.optional_input(2)).lower(plan)
}
