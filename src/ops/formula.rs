//! What elementwise ops compute, as WGSL that any kernel can include: `shaders/lib/chain.wgsl`.

use crate::graph::{NodeRef, Shape, Tensor};
use crate::plan::Launch;

/// An op, its WGSL in terms of `a` and `b`, and the names of its float parameters by position; `_` is none.
type Row = (&'static str, &'static str, &'static str);

const MAPS: &[Row] = &[
    ("ADD", "a + b", ""),
    ("SUB", "a - b", ""),
    ("MUL", "a * b", ""),
    ("DIV", "a / b", ""),
    ("SCALE", "a * scale + shift", "scale shift"),
    ("CLAMP", "max(min(a, most), least)", "least most"),
    ("FILL", "value", "value"),
    ("LEAKY_RELU", "max(a, 0.0) + slope * min(a, 0.0)", "slope"),
    ("SQR", "a * a", ""),
    ("SQRT", "sqrt(a)", ""),
    ("LOG", "log(a)", ""),
    ("SIN", "sin(within_turn(a))", ""),
    ("COS", "cos(within_turn(a))", ""),
    ("ABS", "abs(a)", ""),
    ("SGN", "sign(a)", ""),
    ("NEG", "-a", ""),
    ("STEP", "f32(a > 0.0)", ""),
    ("TANH", "safe_tanh(a)", ""),
    ("ELU", "select(exp_minus_one(a), a, a > 0.0)", ""),
    ("RELU", "max(a, 0.0)", ""),
    ("SIGMOID", "sigmoid(a)", ""),
    ("GELU", "gelu(a)", ""),
    ("GELU_QUICK", "gelu_quick(a)", ""),
    ("GELU_ERF", "gelu_erf(a)", ""),
    ("SILU", "silu(a)", ""),
    ("SILU_BACK", "a * sigmoid(b) * (1.0 + b * sigmoid(-b))", ""),
    ("SIGMOID_BACK", "a * sigmoid(b) * sigmoid(-b)", ""),
    ("HARDSWISH", "a * hard_sigmoid(a)", ""),
    ("HARDSIGMOID", "hard_sigmoid(a)", ""),
    ("EXP", "exp(a)", ""),
    ("EXPM1", "exp_minus_one(a)", ""),
    ("SOFTPLUS", "softplus(a)", ""),
    ("FLOOR", "floor(a)", ""),
    ("CEIL", "ceil(a)", ""),
    ("ROUND", "round_away(a)", ""),
    ("TRUNC", "trunc(a)", ""),
    (
        "XIELU",
        "select((exp_minus_one(min(a, epsilon)) - a) * below, above * a * a, a > 0.0) + beta * a",
        "_ below above beta epsilon",
    ),
];

const GATES: &[Row] = &[
    ("REGLU", "max(a, 0.0) * b", ""),
    ("GEGLU", "gelu(a) * b", ""),
    ("GEGLU_ERF", "gelu_erf(a) * b", ""),
    ("GEGLU_QUICK", "gelu_quick(a) * b", ""),
    ("SWIGLU", "silu(a) * b", ""),
    (
        "SWIGLU_OAI",
        "min(a, limit) * sigmoid(alpha * min(a, limit)) * (clamp(b, -limit, limit) + 1.0)",
        "_ _ alpha limit",
    ),
    ("SWIGLU_CLAMP", "silu(min(a, limit)) * clamp(b, -limit, limit)", "_ _ _ limit"),
];

#[derive(Clone, Debug)]
pub struct Formula {
    pub expression: &'static str,
    names: &'static str,
    values: [f32; 5],
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic)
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
    swaps_halves || row_of(op).and_then(|row| row.2.split(' ').nth(index)).is_some_and(is_name)
}

impl Formula {
    pub const ADD: Self = Self { expression: "a + b", names: "", values: [0.0; 5] };
    pub const MUL: Self = Self { expression: "a * b", ..Self::ADD };
    /// Only within `shaders/kernels/norm.wgsl`.
    pub const NORMED: Self = Self { expression: "(a - row_mean) * row_scale", ..Self::ADD };
    const COPY: Self = Self { expression: "a", ..Self::ADD };
    /// Makes zeros of infinities and NaN.
    pub const FINITE: Self = Self { expression: "select(0.0, a, (bitcast<u32>(a) << 1) < 0xff000000)", ..Self::ADD };

    fn find(rows: &[Row], node: NodeRef) -> Option<Self> {
        let &(_, expression, names) = rows.iter().find(|row| row.0 == node.op)?;
        Some(Self { expression, names, values: std::array::from_fn(|index| node.float_param(index)) })
    }

    pub fn of_map(node: NodeRef) -> Option<Self> {
        Self::find(MAPS, node)
    }

    pub fn of_gate(node: NodeRef) -> Option<Self> {
        Self::find(GATES, node)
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

/// A tensor that a formula reads, and the shape that it repeats to fill.
#[derive(Clone, Copy)]
pub struct Input<'g> {
    pub source: NodeRef<'g>,
    pub tensor: Tensor,
    pub fills: Shape,
}

/// An elementwise op or a copy, whose results follow in the flat order of its inputs.
pub fn elementwise<'g>(node: NodeRef<'g>) -> Option<(Formula, Vec<Input<'g>>)> {
    let whole = |source: NodeRef<'g>| (source, source.tensor);
    let parts = || node.all_sources().filter(|part| !part.tensor.is_empty());
    let (formula, sources, fills) = match node.op {
        "CONT" | "CPY" | "DUP" => (Formula::COPY, vec![whole(node.source(0))], node.input(0).shape),
        "CONCAT" | "REPEAT" if parts().count() == 1 => (Formula::COPY, parts().map(whole).collect(), node.tensor.shape),
        // There is only one row to pick.
        "GET_ROWS" if node.input(0).rows() == 1 && node.input(0).format.is_float() => {
            (Formula::COPY, vec![whole(node.source(0))], node.tensor.shape)
        }
        "FILL" => (Formula::of_map(node)?, Vec::new(), node.tensor.shape),
        _ => match Formula::of_gate(node) {
            Some(gate) => (gate, gate_inputs(node).to_vec(), node.tensor.shape),
            None => (Formula::of_map(node)?, node.all_sources().map(whole).collect(), node.tensor.shape),
        },
    };
    Some((formula, sources.into_iter().map(|(source, tensor)| Input { source, tensor, fills }).collect()))
}

/// A value within a chain: one that it is given, or the result of an earlier step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Input(usize),
    Step(usize),
}

const INPUTS: [&str; Chain::MOST_INPUTS] = ["in0", "in1", "in2", "in3", "in4", "in5"];
const STEPS: [&str; Chain::MOST_STEPS] = ["v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7"];

/// Formulas that are applied one after another to single values.
#[derive(Clone, Debug, Default)]
pub struct Chain(Vec<(Formula, Vec<Value>)>);

impl Chain {
    pub const MOST_INPUTS: usize = 6;
    const MOST_STEPS: usize = 8;

    /// One formula of the chain's first inputs.
    pub fn of(formula: Formula, inputs: usize) -> Self {
        Self(vec![(formula, (0..inputs).map(Value::Input).collect())])
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// `None` if the chain is full.
    pub fn push(&mut self, formula: Formula, arguments: Vec<Value>) -> Option<()> {
        (self.len() < Self::MOST_STEPS).then(|| self.0.push((formula, arguments)))
    }

    /// `id` tells a kernel's chains apart.
    pub fn add_to(&self, launch: &mut Launch, id: usize) {
        let first = id * Self::MOST_STEPS;
        launch.option(("steps", id), self.len() as u64).option(("numbered_from", id), first as u64);
        for ((formula, arguments), number) in self.0.iter().zip(first..) {
            launch.option(("expression", number), formula.expression).option(("constants", number), formula.names);
            for (name, index) in [("left", 0), ("right", 1)] {
                let argument = arguments.get(index).map_or("0.0", |argument| match *argument {
                    Value::Input(input) => INPUTS[input],
                    Value::Step(step) => STEPS[step],
                });
                launch.option((name, number), argument);
            }
            for (name, &value) in formula.names.split(' ').zip(&formula.values).filter(|(name, _)| is_name(name)) {
                // Some models have other values in every layer.
                launch.varying_param((name, number), value);
            }
        }
    }
}
