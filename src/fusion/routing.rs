//! The small ops that choose a token's experts.

use super::cursor::Cursor;
use super::{Group, shows};
use crate::graph::format::F32;
use crate::graph::{NodeRef, Tensor};
use crate::ops::formula::Formula;
use crate::plan::{Access, Launch, Plan, Planned, require};

/// What the sum of the chosen weights goes through before it divides them.
#[derive(Clone, Copy)]
struct Normalise {
    shift: f32,
    least: f32,
    most: f32,
}

#[derive(Clone)]
struct Routing {
    logits: Tensor,
    activation: &'static str,
    bias: Option<Tensor>,
    order: Tensor,
    used: u64,
    late_soft_max: bool,
    normalise: Option<Normalise>,
    scale_and_shift: [f32; 2],
    weights: Tensor,
}

impl Routing {
    fn lower(&self, plan: &mut Plan) -> Planned {
        let [experts, tokens, ..] = self.logits.shape;
        let threads = experts.next_power_of_two().max(32);
        require(threads <= plan.caps.max_threads, "there are more experts than threads")?;
        let mut launch = Launch::new("route", threads);
        launch.groups(tokens).option("activation", self.activation).option("late_soft_max", self.late_soft_max);
        launch.param("experts", experts).param("used", self.used).option("normalise", self.normalise.is_some());
        launch.param("scale", self.scale_and_shift[0]).param("shift", self.scale_and_shift[1]);
        if let Some(sum) = self.normalise {
            launch
                .param("sum_shift", sum.shift)
                .param("least_sum", sum.least)
                .param("most_sum", sum.most.min(f32::MAX));
        }
        if let Some(bias) = &self.bias {
            launch.reads_list("bias", bias, Access::Values);
        }
        launch.reads("logits", &self.logits, Access::Values).writes("order", &self.order, Access::Words);
        plan.launch(launch.writes("weights", &self.weights, Access::Values))
    }
}

fn take_soft_max<'g>(cursor: &mut Cursor<'_, 'g>, value: NodeRef, width: u64) -> Option<NodeRef<'g>> {
    cursor.take_if(|node| {
        let plain = node.op == "SOFT_MAX" && node.all_sources().count() == 1 && node.float_param(0) == 1.0;
        plain && shows(node.source(0), value) && node.tensor.shape[0] == width
    })
}

fn take_normalise<'g>(cursor: &mut Cursor<'_, 'g>, weights: NodeRef, used: u64) -> Option<(NodeRef<'g>, Normalise)> {
    let mut sum = cursor.take("SUM_ROWS", weights).filter(|sum| sum.input(0).shape[0] == used)?;
    let mut normalise = Normalise { shift: 0.0, least: f32::MIN, most: f32::MAX };
    if let Some(shifted) =
        cursor.take_if(|node| node.op == "SCALE" && node.source(0) == sum && node.float_param(0) == 1.0)
    {
        (sum, normalise.shift) = (shifted, shifted.float_param(1));
    }
    if let Some(clamped) = cursor.take("CLAMP", sum) {
        (sum, normalise.least, normalise.most) = (clamped, clamped.float_param(0), clamped.float_param(1));
    }
    let by_rows = |quotient: &NodeRef| quotient.tensor.shape[0] == used && quotient.input(1).shape[0] == 1;
    let quotient =
        cursor.take("DIV", weights).filter(|quotient| shows(quotient.source(1), sum) && by_rows(quotient))?;
    Some((quotient, normalise))
}

fn routing(nodes: &[NodeRef]) -> Option<Group> {
    let mut cursor = Cursor { nodes, taken: 0 };
    let logits = nodes[0]
        .optional_source(0)
        .filter(|_| ["SOFT_MAX", "SIGMOID", "SOFTPLUS", "ARGSORT"].contains(&nodes[0].op))?;
    let [experts, tokens, ..] = logits.tensor.shape;
    let (scores, activation) = if let Some(node) = take_soft_max(&mut cursor, logits, experts) {
        (node, "soft_max")
    } else if let Some(node) = cursor.take("SIGMOID", logits) {
        (node, Formula::of_map(node)?.expression)
    } else if let Some(node) = cursor.take("SOFTPLUS", logits) {
        (cursor.take("SQRT", node)?, "sqrt(softplus(a))")
    } else {
        (logits, "a")
    };
    let biased = cursor.take_sum(scores, |bias| bias.rows() == 1 && bias.has_contiguous_rows());
    let keys = biased.map_or(scores, |(keys, _)| keys);
    let order = cursor
        .take("ARGSORT", keys)
        .filter(|order| order.params[0] == 1 && order.tensor.shape == logits.tensor.shape)?;

    let mut weights = cursor.take("GET_ROWS", scores).filter(|rows| rows.input(0).shape == [1, experts, tokens, 1])?;
    let chosen = weights.source(1);
    let used = chosen.tensor.shape[0];
    if chosen.producer() != order || !chosen.tensor.coincides_with(&order.tensor.slice(0, 0..used)) {
        return None;
    }
    let late_soft_max = take_soft_max(&mut cursor, weights, used).map(|node| weights = node).is_some();
    let before = cursor.taken;
    let normalised = take_normalise(&mut cursor, weights, used);
    match normalised {
        Some((quotient, _)) => weights = quotient,
        None => cursor.taken = before,
    }
    let scaled = cursor.take("SCALE", weights);
    let routing = Routing {
        logits: logits.tensor,
        activation,
        bias: biased.map(|(_, bias)| bias),
        order: order.tensor,
        used,
        late_soft_max,
        normalise: normalised.map(|(_, normalise)| normalise),
        scale_and_shift: scaled.map_or([1.0, 0.0], |node| [node.float_param(0), node.float_param(1)]),
        weights: scaled.unwrap_or(weights).tensor,
    };
    if routing.logits.format != F32 || routing.logits.rows() != tokens || !routing.weights.is_contiguous() {
        return None;
    }
    let mut group = Group::chain(cursor.members(), move |plan| routing.lower(plan));
    group.elided.retain(|&id| id != order.id);
    Some(group)
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    routing(nodes).into_iter().collect()
}
