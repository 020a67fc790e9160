//! Neighbouring elementwise ops and copies with as many values each, whether or not one reads another.
//! A norm may come first.

use super::{Group, is_outside, is_private};
use crate::graph::NodeRef;
use crate::graph::format::F32;
use crate::ops::elementwise::Map;
use crate::ops::formula::{Chain, Input, Value, elementwise};
use crate::ops::rows::Norm;

/// Whether each value of `input` is the one of `step` that the same thread has just computed.
fn follows(input: &Input, step: NodeRef) -> bool {
    let (view, whole) = (&input.tensor, &step.tensor);
    input.source.producer() == step
        && whole.format == F32
        && view.shape == input.fills
        && (view.flattens_like(whole) || view.coincides_with(whole))
}

fn extend(map: &mut Map, earlier: &[NodeRef], node: NodeRef) -> Option<()> {
    let (formula, inputs) =
        elementwise(node).filter(|_| node.tensor.len() == earlier.first().unwrap_or(&node).tensor.len())?;
    let arguments = inputs.iter().map(|input| {
        if !is_outside(input.source, earlier) {
            return earlier.iter().position(|&step| follows(input, step)).map(Value::Step);
        }
        let operand = (input.tensor, input.fills);
        if !map.inputs.contains(&operand) {
            map.inputs.push(operand);
        }
        map.inputs.iter().take(Chain::MOST_INPUTS).position(|known| *known == operand).map(Value::Input)
    });
    let arguments = arguments.collect::<Option<_>>()?;
    map.chain.push(formula, arguments)
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    groups(Map::default(), nodes)
}

pub fn after_norm(nodes: &[NodeRef]) -> Vec<Group> {
    let map = Norm::of(nodes[0]).map(|norm| norm.of_rows(nodes[0].input(0), nodes[0].tensor));
    map.map_or_else(Vec::new, |map| groups(map, nodes))
}

/// `map` has a step for each of the first few nodes already.
fn groups(mut map: Map, nodes: &[NodeRef]) -> Vec<Group> {
    let mut groups = Vec::new();
    for (index, &node) in nodes.iter().enumerate().skip(map.chain.len()) {
        if extend(&mut map, &nodes[..index], node).is_none() {
            break;
        }
        if index > 0 {
            let members = &nodes[..=index];
            let (elided, stored): (Vec<_>, Vec<_>) =
                (0..=index).partition(|&step| step < index && is_private(members[step], members));
            let map =
                Map { outputs: stored.into_iter().map(|step| (step, members[step].tensor)).collect(), ..map.clone() };
            let elided = elided.into_iter().map(|step| members[step].id).collect();
            groups.push(Group::new(members.len(), elided, move |plan| map.lower(plan)));
        }
    }
    groups
}
