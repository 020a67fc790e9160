//! Ops whose every result depends on one value of each source.

use super::copy::copy;
use crate::graph::format::{F32, I32};
use crate::graph::{NodeRef, Scratch, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// An op, its WGSL in terms of `a` and `b`, and the names of its float parameters by position.
type Row = (&'static str, &'static str, &'static [&'static str]);

const MAPS: &[Row] = &[
    ("ADD", "a + b", &[]),
    ("SUB", "a - b", &[]),
    ("MUL", "a * b", &[]),
    ("DIV", "a / b", &[]),
    ("SCALE", "a * p.scale + p.shift", &["scale", "shift"]),
    ("CLAMP", "max(min(a, p.most), p.least)", &["least", "most"]),
    ("FILL", "p.value", &["value"]),
    ("LEAKY_RELU", "max(a, 0.0) + p.slope * min(a, 0.0)", &["slope"]),
    ("SQR", "a * a", &[]),
    ("SQRT", "sqrt(a)", &[]),
    ("LOG", "log(a)", &[]),
    ("SIN", "sin(within_turn(a))", &[]),
    ("COS", "cos(within_turn(a))", &[]),
    ("ABS", "abs(a)", &[]),
    ("SGN", "sign(a)", &[]),
    ("NEG", "-a", &[]),
    ("STEP", "f32(a > 0.0)", &[]),
    ("TANH", "safe_tanh(a)", &[]),
    ("ELU", "select(exp_minus_one(a), a, a > 0.0)", &[]),
    ("RELU", "max(a, 0.0)", &[]),
    ("SIGMOID", "sigmoid(a)", &[]),
    ("GELU", "gelu(a)", &[]),
    ("GELU_QUICK", "gelu_quick(a)", &[]),
    ("GELU_ERF", "gelu_erf(a)", &[]),
    ("SILU", "silu(a)", &[]),
    ("SILU_BACK", "a * sigmoid(b) * (1.0 + b * sigmoid(-b))", &[]),
    ("SIGMOID_BACK", "a * sigmoid(b) * sigmoid(-b)", &[]),
    ("HARDSWISH", "a * hard_sigmoid(a)", &[]),
    ("HARDSIGMOID", "hard_sigmoid(a)", &[]),
    ("EXP", "exp(a)", &[]),
    ("EXPM1", "exp_minus_one(a)", &[]),
    ("SOFTPLUS", "softplus(a)", &[]),
    ("FLOOR", "floor(a)", &[]),
    ("CEIL", "ceil(a)", &[]),
    ("ROUND", "round_away(a)", &[]),
    ("TRUNC", "trunc(a)", &[]),
    (
        "XIELU",
        "select((exp_minus_one(min(a, p.epsilon)) - a) * p.below, p.above * a * a, a > 0.0) + p.beta * a",
        &["", "below", "above", "beta", "epsilon"],
    ),
];

const GATES: &[Row] = &[
    ("REGLU", "max(a, 0.0) * b", &[]),
    ("GEGLU", "gelu(a) * b", &[]),
    ("GEGLU_ERF", "gelu_erf(a) * b", &[]),
    ("GEGLU_QUICK", "gelu_quick(a) * b", &[]),
    ("SWIGLU", "silu(a) * b", &[]),
    (
        "SWIGLU_OAI",
        "min(a, p.limit) * sigmoid(p.alpha * min(a, p.limit)) * (clamp(b, -p.limit, p.limit) + 1.0)",
        &["", "", "alpha", "limit"],
    ),
    ("SWIGLU_CLAMP", "silu(min(a, p.limit)) * clamp(b, -p.limit, p.limit)", &["", "", "", "limit"]),
];

#[derive(Clone, Debug)]
pub struct Formula {
    pub expression: &'static str,
    params: Vec<(&'static str, f32)>,
}

pub fn elementwise_ops() -> impl Iterator<Item = &'static str> {
    MAPS.iter().chain(GATES).map(|row| row.0)
}

fn row_of(op: &str) -> Option<&'static Row> {
    MAPS.iter().chain(GATES).find(|row| row.0 == op)
}

pub fn source_count(op: &str) -> usize {
    let reads_b = row_of(op).is_some_and(|row| row.1.split(|c: char| !c.is_alphabetic()).any(|word| word == "b"));
    1 + usize::from(reads_b)
}

pub fn has_param(op: &str, index: usize) -> bool {
    let swaps_halves = index == 1 && GATES.iter().any(|row| row.0 == op);
    swaps_halves || row_of(op).and_then(|row| row.2.get(index)).is_some_and(|name| !name.is_empty())
}

impl Formula {
    fn find(rows: &[Row], node: NodeRef) -> Option<Self> {
        let &(_, expression, names) = rows.iter().find(|row| row.0 == node.op)?;
        let named = names.iter().enumerate().filter(|(_, name)| !name.is_empty());
        Some(Self { expression, params: named.map(|(index, &name)| (name, node.float_param(index))).collect() })
    }

    pub fn of_map(node: NodeRef) -> Option<Self> {
        Self::find(MAPS, node)
    }

    pub fn of_gate(node: NodeRef) -> Option<Self> {
        Self::find(GATES, node)
    }

    pub fn add_params(&self, launch: &mut Launch) {
        for &(name, value) in &self.params {
            launch.param(name, value);
        }
    }
}

/// The input of a gate's activation, and what that multiplies: two sources, or two halves of one.
pub fn gate_inputs(node: NodeRef) -> [(NodeRef, Tensor); 2] {
    let first = node.source(0);
    if let Some(second) = node.optional_source(1) {
        return [(first, first.tensor), (second, second.tensor)];
    }
    let width = node.tensor.shape[0];
    let [low, high] = [0..width, width..2 * width].map(|half| (first, first.tensor.slice(0, half)));
    if node.params[1] == 0 { [low, high] } else { [high, low] }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let (formula, inputs) = match Formula::of_gate(node) {
        Some(gate) => (gate, gate_inputs(node).map(|(_, tensor)| tensor).to_vec()),
        None => {
            let sources = node.all_sources().filter(|_| node.op != "FILL");
            (
                Formula::of_map(node).expect("the table of ops has checked"),
                sources.map(|source| source.tensor).collect(),
            )
        }
    };
    match inputs[..] {
        [a, b] if node.op == "ADD" && a.format.is_quant() => add_to_quants(plan, a, b, node.tensor),
        _ => map(plan, &formula, inputs, node.tensor),
    }
}

pub fn require_floats<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Planned {
    require(tensors.into_iter().all(|tensor| tensor.format.is_float()), "it takes only floats")
}

/// `b` repeats to fill the shape of `a`.
pub fn add(plan: &mut Plan, a: Tensor, b: Tensor, dst: Tensor) -> Planned {
    map(plan, &Formula { expression: "a + b", params: Vec::new() }, vec![a, b], dst)
}

/// Decodes, adds, and converts the sums to the result's format.
fn add_to_quants(plan: &mut Plan, a: Tensor, b: Tensor, dst: Tensor) -> Planned {
    plan.in_windows(dst.shape, 1, |plan, window| {
        let sums = ScratchSpace::new(Scratch::Partial).tensor(F32, window.shape);
        copy(plan, &window.of(&a), &sums)?;
        add(plan, sums, window.of_repeated(&b, 1..4)?, sums)?;
        copy(plan, &sums, &window.of(&dst))
    })
}

fn map(plan: &mut Plan, formula: &Formula, mut inputs: Vec<Tensor>, mut dst: Tensor) -> Planned {
    require_floats(inputs.iter().chain([&dst]))?;
    // As one row, short or odd rows still fill quads.
    if dst.is_contiguous() && inputs.iter().all(|input| input.shape == dst.shape && input.is_contiguous()) {
        for tensor in inputs.iter_mut().chain([&mut dst]) {
            *tensor = tensor.reshaped([tensor.len(), 1, 1, 1]);
        }
    }
    plan.in_windows(dst.shape, 0, |plan, window| {
        let dst = window.of(&dst);
        let mut launch = Launch::new("map", tuning::THREADS);
        launch.items(dst.shape[0].div_ceil(4) * dst.rows()).option("expression", formula.expression);
        formula.add_params(launch.param("shape", dst.shape));
        for (input, [name, repeats, shape]) in
            inputs.iter().zip([["a", "a_repeats", "a_shape"], ["b", "b_repeats", "b_shape"]])
        {
            let input = window.of_repeated(input, 0..4)?;
            // Strides of zero cover an axis of one step, the first aside.
            let tiled = (0..4).any(|axis| input.shape[axis] != dst.shape[axis] && (axis == 0 || input.shape[axis] > 1));
            launch.consumes(name, &input, Access::Quads).option(repeats, tiled).param(shape, input.shape);
        }
        plan.launch(launch.writes("dst", &dst, Access::Quads))
    })
}

pub fn add_id(plan: &mut Plan, node: NodeRef) -> Planned {
    let [src, table, ids] = [0, 1, 2].map(|index| node.input(index));
    require(src.format == F32 && table.format == F32 && ids.format == I32, "it takes only f32 rows")?;
    plan.in_windows(node.tensor.shape, 1, |plan, window| {
        plan.launch(
            Launch::new("add_id", tuning::THREADS)
                .items(window.shape[0].div_ceil(4) * window.of(&src).rows())
                .param("shape", window.shape)
                .param("table_rows", table.shape[1])
                .consumes("src", &window.of(&src), Access::Quads)
                .reads("table", &table, Access::Quads)
                .reads("ids", &ids.slice(0, window.range(1)).slice(1, window.range(2)), Access::Values)
                .writes("dst", &window.of(&node.tensor), Access::Quads),
        )
    })
}
