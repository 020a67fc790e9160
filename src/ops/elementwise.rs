//! Ops whose every result depends on one value of each source.

use super::copy::copy;
use super::formula::{Chain, Formula, Value, elementwise};
use super::rows::Norm;
use crate::graph::format::{F32, I32};
use crate::graph::{NodeRef, Scratch, Shape, Tensor};
use crate::plan::{Access, Launch, Plan, Planned, ScratchSpace, require, tuning};

/// A chain of formulas over whole tensors. Each tensor comes with the shape that it repeats to fill.
#[derive(Clone, Default)]
pub struct Map {
    /// What the first step does to the rows of the first input, if it is a norm.
    pub norm: Option<Norm>,
    pub chain: Chain,
    pub inputs: Vec<(Tensor, Shape)>,
    /// The steps whose results are stored, and where.
    pub outputs: Vec<(usize, Tensor)>,
}

fn by_quads(shape: Shape) -> Launch {
    let mut launch = Launch::new("map", tuning::THREADS);
    launch.items(shape[0].div_ceil(4) * shape[1..].iter().product::<u64>()).param("shape", shape);
    launch
}

impl Map {
    pub fn single(formula: Formula, inputs: impl IntoIterator<Item = Tensor>, dst: Tensor) -> Self {
        let inputs: Vec<_> = inputs.into_iter().map(|input| (input, dst.shape)).collect();
        Self { norm: None, chain: Chain::of(formula, inputs.len()), inputs, outputs: vec![(0, dst)] }
    }

    /// Applies `formula` to the result of a single step and to `operand`, and stores that instead.
    pub fn then(mut self, formula: Formula, operand: Tensor) -> Self {
        self.chain.push(formula, vec![Value::Step(0), Value::Input(self.inputs.len())]).expect("it has one step");
        self.inputs.push((operand, self.outputs[0].1.shape));
        self.outputs[0].0 = 1;
        self
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        let all = || self.inputs.iter().copied().chain(self.outputs.iter().map(|&(_, dst)| (dst, dst.shape)));
        all().try_for_each(|(tensor, _)| require_floats([&tensor]))?;
        // A flat tensor suits any shape. As one row, short or odd rows still fill quads.
        let is_flat = |&(tensor, fills): &(Tensor, Shape)| tensor.shape == fills && tensor.is_contiguous();
        let rows = self.norm.map(|_| self.inputs[0].1);
        let mut shapes = rows.into_iter().chain(all().filter(|operand| !is_flat(operand)).map(|(_, fills)| fills));
        let shape = shapes.next().unwrap_or([self.outputs[0].1.len(), 1, 1, 1]);
        require(shapes.all(|other| other == shape), "the ops differ in shape")?;
        let shaped = |operand| if is_flat(&operand) { operand.0.reshaped(shape) } else { operand.0 };

        plan.in_windows(shape, usize::from(self.norm.is_some()), |plan, window| {
            let shape = window.shape;
            let mut launch = self.norm.map_or_else(|| by_quads(shape), |norm| norm.launch(shape, plan.caps));
            self.chain.add_to(launch.option("inputs", self.inputs.len() as u64), 0);
            for (index, &input) in self.inputs.iter().enumerate() {
                let input = window.of_repeated(&shaped(input), 0..4)?;
                // Strides of zero cover an axis of one step, the first aside.
                let tiled = (0..4).any(|axis| input.shape[axis] != shape[axis] && (axis == 0 || input.shape[axis] > 1));
                launch.consumes(("src", index), &input, Access::Quads).option(("repeats", index), tiled);
                if tiled {
                    launch.param(("src_shape", index), input.shape);
                }
            }
            for &(step, dst) in &self.outputs {
                launch.writes(("dst", step), &window.of(&shaped((dst, dst.shape))), Access::Quads);
            }
            plan.launch(&launch)
        })
    }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let (formula, inputs) = elementwise(node).expect("the table of ops has checked");
    match inputs[..] {
        [a, b] if node.op == "ADD" && a.tensor.format.is_quant() => {
            add_to_quants(plan, a.tensor, b.tensor, node.tensor)
        }
        _ => Map::single(formula, inputs.iter().map(|input| input.tensor), node.tensor).lower(plan),
    }
}

pub fn require_floats<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Planned {
    require(tensors.into_iter().all(|tensor| tensor.format.is_float()), "it takes only floats")
}

/// `b` repeats to fill the shape of `a`.
pub fn add(plan: &mut Plan, a: Tensor, b: Tensor, dst: Tensor) -> Planned {
    Map::single(Formula::ADD, [a, b], dst).lower(plan)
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
