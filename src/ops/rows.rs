//! Ops that work on whole rows.

use crate::caps::Caps;
use crate::graph::{NodeRef, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, require, tuning};

/// A launch with a team of threads for each row; see `shaders/lib/rows.wgsl`.
pub fn by_rows(kernel: &'static str, src: &Tensor, dst: &Tensor, access: Access, caps: &Caps) -> Launch {
    // A few long rows leave most cores idle, so each gets all the threads of one.
    let few_and_long = src.rows() <= caps.cores && src.shape[0] > 8 * tuning::THREADS;
    let threads = if few_and_long { caps.max_threads.min(tuning::MOST_THREADS) } else { tuning::THREADS };
    // Few sizes, as each is a pipeline.
    let lanes = [8, 32].into_iter().find(|&lanes| src.shape[0] <= 16 * lanes).unwrap_or(threads);
    let mut launch = Launch::new(kernel, threads);
    launch.items(src.rows() * lanes).option("lanes", lanes).param("shape", src.shape);
    launch.consumes("src", src, Access::Quads).writes("dst", dst, access);
    launch
}

#[derive(Clone, Debug)]
pub struct Norm {
    kind: &'static str,
    pub epsilon: f32,
    pub src: Tensor,
    pub weight: Option<Tensor>,
    pub bias: Option<Tensor>,
    pub dst: Tensor,
}

impl Norm {
    pub fn of(node: NodeRef) -> Option<Self> {
        let kind = match node.op {
            "RMS_NORM" => "rms",
            "NORM" => "layer",
            "L2_NORM" => "l2",
            _ => return None,
        };
        Some(Self { kind, ..Self::rms(node.float_param(0), node.input(0), None, node.tensor) })
    }

    pub fn rms(epsilon: f32, src: Tensor, weight: Option<Tensor>, dst: Tensor) -> Self {
        Self { kind: "rms", epsilon, src, weight, bias: None, dst }
    }

    pub fn layer(epsilon: f32, src: Tensor, dst: Tensor) -> Self {
        Self { kind: "layer", ..Self::rms(epsilon, src, None, dst) }
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        require(self.src.format.is_float(), "it takes only floats")?;
        plan.in_windows(self.dst.shape, 1, |plan, window| {
            let mut launch = by_rows("norm", &window.of(&self.src), &window.of(&self.dst), Access::Quads, plan.caps);
            for (name, shape, tensor) in [("weight", "weight_shape", self.weight), ("bias", "bias_shape", self.bias)] {
                if let Some(tensor) = tensor {
                    let tensor = window.of_repeated(&tensor, 1..4)?;
                    launch.consumes(name, &tensor, Access::Quads).param(shape, tensor.shape);
                }
            }
            plan.launch(launch.option("kind", self.kind).param("epsilon", self.epsilon))
        })
    }
}

pub fn norm(plan: &mut Plan, node: NodeRef) -> Planned {
    Norm::of(node).expect("the table of ops has checked").lower(plan)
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
    launch.param("max_bias", max_bias).param("alibi_powers", 1 << heads.ilog2()).param("first_head", first_head);
}

pub fn soft_max(plan: &mut Plan, node: NodeRef) -> Planned {
    let src = node.input(0);
    require(src.format.is_float(), "it takes only floats")?;
    plan.in_windows(src.shape, 1, |plan, window| {
        let mut launch = by_rows("soft_max", &window.of(&src), &window.of(&node.tensor), Access::Quads, plan.caps);
        add_alibi(launch.param("scale", node.float_param(0)), node.float_param(1), src.shape[2], window.origin[2]);
        if let Some(mask) = node.optional_input(1) {
            let mask = window.of_repeated(&mask, 1..4)?;
            launch.reads("mask", &mask, Access::Quads).param("mask_shape", mask.shape);
        }
        if let Some(sinks) = node.optional_input(2) {
            launch.reads_list("sinks", &sinks, Access::Values);
        }
        plan.launch(&launch)
    })
}
