//! Ops that carry a matrix of state from token to token. They differ only in the rule that updates it.

use super::{States, require_f32};
use crate::graph::format::{F32, I32};
use crate::graph::{NodeRef, Shape, Tensor};
use crate::ops::copy::copy;
use crate::plan::{Access, Declined, Launch, Plan, Planned, require, tuning};

/// The usual team. A wider one spends more on its sums than it gains in parallelism.
const LANES: u64 = 16;
/// The most quads of keys in a thread, whose state must fit in registers.
const MAX_QUADS: u64 = 4;
/// From this many on, tokens are loaded several at a time.
const MANY_TOKENS: u64 = 8;
/// Small, to spread few heads over many cores.
const THREADS: u64 = 64;

/// One op, in the terms of `shaders/kernels/recurrence.wgsl`. Inputs have the axes value, head, token and sequence.
pub struct Recurrence {
    rule: &'static str,
    k: Tensor,
    q: Tensor,
    v: Tensor,
    /// What decays the state: a value for each key, or one for them all.
    gate: Tensor,
    /// The rule's other inputs.
    others: Vec<(&'static str, Tensor)>,
    initial: States,
    scale: f32,
    /// The result ends with the states after this many of the last tokens, latest first.
    slots: u64,
    result: Tensor,
    /// Where the last states go as well.
    pub cache: Option<Tensor>,
}

impl Recurrence {
    fn new(rule: &'static str, node: NodeRef, [k, q, v, gate]: [Tensor; 4], initial: Tensor) -> Self {
        Self {
            rule,
            k,
            q,
            v,
            gate,
            others: Vec::new(),
            initial: States { table: initial, ids: None },
            scale: 1.0,
            slots: 1,
            result: node.tensor,
            cache: None,
        }
    }

    pub fn of(node: NodeRef) -> Result<Self, Declined> {
        match node.op {
            "GATED_DELTA_NET" => delta_net(node),
            "GATED_LINEAR_ATTN" => linear_attention(node),
            "RWKV_WKV6" => wkv6(node),
            "RWKV_WKV7" => wkv7(node),
            "SSM_SCAN" => selective_scan(node),
            _ => Err(Declined::Because("it is no recurrence")),
        }
    }

    /// The source that holds the first states, for the recurrences that are given them ready picked.
    pub fn picked_states(node: NodeRef) -> Option<NodeRef> {
        let is_given_them = matches!(node.op, "GATED_DELTA_NET" | "GATED_LINEAR_ATTN" | "RWKV_WKV6" | "RWKV_WKV7");
        node.all_sources().last().filter(|_| is_given_them)
    }

    pub fn start_from(&mut self, states: States) {
        self.initial = states;
    }

    /// Whether a row of a state holds one key's values, and not one value's keys.
    fn by_keys(&self) -> bool {
        matches!(self.rule, "linear" | "wkv6")
    }

    fn part_of_result(&self, start: u64, shape: Shape) -> Tensor {
        Tensor::contiguous(F32, shape, self.result.storage, self.result.offset + 4 * start)
    }

    /// With the axes row, rows, sequence and slot.
    pub fn states(&self) -> Tensor {
        let (size, [columns, heads, _, sequences]) = (self.k.shape[0], self.v.shape);
        let (row, rows) = if self.by_keys() { (columns, size * heads) } else { (size, columns * heads) };
        self.part_of_result(self.v.len(), [row, rows, sequences, self.slots])
    }

    pub fn lower(&self, plan: &mut Plan) -> Planned {
        let (size, [columns, heads, tokens, _]) = (self.k.shape[0], self.v.shape);
        let quads = size.div_ceil(4).next_power_of_two();
        let lanes = quads.min(LANES).max(quads / MAX_QUADS);
        require(size > 0 && lanes <= tuning::THREADS, "a head has from 1 to 4096 keys")?;

        let (dst, states) = (self.part_of_result(0, self.v.shape), self.states());
        let [row, rows, ..] = states.shape;
        let latest = states.slice(3, 0..1);
        if tokens == 0 {
            require(self.cache.is_none(), "there is no token")?;
            let initial = self.initial.matrices([row, rows]);
            return if self.initial.ids.is_none() { copy(plan, &initial, &latest) } else { Ok(()) };
        }

        plan.in_windows(self.v.shape, 2, |plan, window| {
            let mut launch = Launch::new("recurrence", THREADS.max(lanes));
            launch.items(columns.div_ceil(4) * heads * window.shape[3] * lanes).param("shape", window.shape);
            launch.option("rule", self.rule).option("size", size).option("columns", columns).option("lanes", lanes);
            launch.option("by_keys", self.by_keys()).option("gate_per_key", self.gate.shape[0] > 1);
            launch.option("few_tokens", tokens < MANY_TOKENS);
            launch.option("keeps_history", self.slots > 1).param("slots", self.slots);
            launch.param("later_tokens", tokens - window.range(2).end).param("scale", self.scale);
            for (name, sharing, tensor) in [("k", "k_sharing", &self.k), ("q", "q_sharing", &self.q)] {
                let tensor = window.of_shared(tensor)?;
                let neighbours = if self.rule == "scan" { heads / tensor.shape[1] } else { 1 };
                launch.param(sharing, [neighbours, tensor.shape[1], window.shape[3] / tensor.shape[3], 0]);
                launch.reads(name, &tensor, Access::Quads);
            }
            for (name, tensor) in [("v", self.v), ("gate", self.gate)].iter().chain(&self.others) {
                launch.reads(*name, &window.of_repeated(tensor, 2..4)?, Access::Quads);
            }
            launch.work(3 * size * window.shape.iter().product::<u64>());
            launch.writes("dst", &window.of(&dst), Access::Quads);
            launch.writes("states", &states.slice(2, window.range(3)), Access::Quads);
            if let Some(cache) = &self.cache {
                launch.writes("cache", &cache.slice(2, window.range(3)), Access::Quads);
            }
            // Later tokens go on from where the window before them stopped.
            let start = if window.origin[2] == 0 { self.initial } else { States { table: latest, ids: None } };
            start.add_to(&mut launch, [row, rows], window.range(3), Access::Quads);
            plan.launch(&launch)
        })
    }
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    Recurrence::of(node)?.lower(plan)
}

/// For the ops whose sources hold every sequence's tokens along one axis, and end with the state.
fn by_sequences<const N: usize>(node: NodeRef, indices: [usize; N]) -> Result<[Tensor; N], Declined> {
    require_f32(node)?;
    let [size, heads, tokens, _] = node.input(0).shape;
    let sequences = node.all_sources().last().map_or(0, |state| state.tensor.shape[1]);
    require(sequences > 0 && tokens.is_multiple_of(sequences), "the sequences differ in length")?;
    Ok(indices.map(|index| node.input(index).reshaped([size, heads, tokens / sequences, sequences])))
}

fn linear_attention(node: NodeRef) -> Result<Recurrence, Declined> {
    let common = Recurrence::new("linear", node, by_sequences(node, [0, 2, 1, 3])?, node.input(4));
    Ok(Recurrence { scale: node.float_param(0), ..common })
}

fn wkv6(node: NodeRef) -> Result<Recurrence, Declined> {
    let common = Recurrence::new("wkv6", node, by_sequences(node, [0, 2, 1, 4])?, node.input(5));
    let (bonus, [size, heads, ..]) = (node.input(3), common.k.shape);
    require(bonus.len() == size * heads, "the bonus needs a value for each key of each head")?;
    Ok(Recurrence { others: vec![("bonus", bonus.reshaped([size, heads, 1, 1]))], ..common })
}

fn wkv7(node: NodeRef) -> Result<Recurrence, Declined> {
    let [q, gate, k, v, recall, rewrite] = by_sequences(node, [0, 1, 2, 3, 4, 5])?;
    let common = Recurrence::new("wkv7", node, [k, q, v, gate], node.input(6));
    Ok(Recurrence { others: vec![("recall", recall), ("rewrite", rewrite)], ..common })
}

fn delta_net(node: NodeRef) -> Result<Recurrence, Declined> {
    let [q, k, v, gate, rate, initial] = std::array::from_fn(|index| node.input(index));
    let [size, _, tokens, sequences] = v.shape;
    let serves_values = |Tensor { shape, .. }: &Tensor| {
        shape[0] == size && shape[1] > 0 && shape[2] == tokens && sequences.is_multiple_of(shape[3])
    };
    require([q, k].iter().all(serves_values), "the queries and keys do not match the values")?;
    require([gate, rate].iter().all(|gate| gate.shape[1..] == v.shape[1..]), "the gates do not match the values")?;
    let common = Recurrence::new("delta", node, [k, q, v, gate], initial);
    let (scale, slots) = (1.0 / (size as f32).sqrt(), node.params[0] as u64);
    Ok(Recurrence { others: vec![("rate", rate)], scale, slots, ..common })
}

fn selective_scan(node: NodeRef) -> Result<Recurrence, Declined> {
    let [initial, v, rate, gate, k, q, ids] = std::array::from_fn(|index| node.input(index));
    require([initial, v, rate, gate, k, q].iter().all(|tensor| tensor.format == F32), "it takes only f32")?;
    require(ids.format == I32 && !initial.is_empty(), "there is no state to start from")?;
    require(v.shape[1].is_multiple_of(k.shape[1]), "the groups of heads differ in size")?;
    let common = Recurrence::new("scan", node, [k, q, v, gate], initial);
    let others = vec![("rate", rate.permuted([3, 0, 1, 2]))];
    Ok(Recurrence {
        others,
        initial: States { table: initial, ids: Some(ids) },
        slots: node.params[0] as u64,
        ..common
    })
}
