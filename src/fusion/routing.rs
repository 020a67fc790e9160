//! The small ops that choose a token's experts, and the products that follow them.

use super::cursor::Cursor;
use super::{Group, is_outside, product, shows};
use crate::graph::NodeRef;
use crate::graph::format::F32;
use crate::ops::formula::Formula;
use crate::ops::routing::{Normalise, Routing};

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

fn groups(nodes: &[NodeRef]) -> Option<Vec<Group>> {
    let mut cursor = Cursor { nodes, taken: 0 };
    // The router's product may have taken the activation, which leaves the bias or the sort.
    let logits = nodes[0]
        .optional_source(0)
        .filter(|_| ["SOFT_MAX", "SIGMOID", "SOFTPLUS", "ADD", "ARGSORT"].contains(&nodes[0].op))?;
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
        shares: scaled.unwrap_or(weights).tensor,
    };
    if routing.logits.format != F32 || routing.logits.rows() != tokens || !routing.shares.is_contiguous() {
        return None;
    }
    let (members, rest) = nodes.split_at(cursor.taken);
    let elided = || members[..members.len() - 1].iter().map(|node| node.id).filter(|&id| id != order.id);
    let is_chosen = |source: NodeRef| source.producer() == order && source.tensor.coincides_with(&chosen.tensor);
    let reads_only_ids =
        |node: &NodeRef| node.all_sources().all(|source| is_outside(source, members) || is_chosen(source));
    let routed = product::after_routing(rest, &routing).into_iter();
    let mut groups: Vec<_> = routed
        .filter(|group| rest[..group.len].iter().all(reads_only_ids) && is_chosen(rest[0].source(2)))
        .map(|group| Group { len: members.len() + group.len, elided: elided().chain(group.elided).collect(), ..group })
        .collect();
    groups.push(Group::new(members.len(), elided().collect(), move |plan| routing.lower(plan)));
    Some(groups)
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    groups(nodes).unwrap_or_default()
}
