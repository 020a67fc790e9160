//! Each expert's rows times its weight, added up slot by slot, and then perhaps to a residual.

use super::cursor::Cursor;
use super::expert_terms::{FACTOR_NODES, adds_expert_rows, expert_factors};
use super::{Group, is_outside};
use crate::graph::format::F32;
use crate::graph::{NodeRef, Tensor};
use crate::ops::product::{Addend, Product};
use crate::plan::{Access, Launch, Plan, Planned, require, tuning};

fn lower_alone(plan: &mut Plan, [experts, weights, dst]: [Tensor; 3], residual: Option<Tensor>) -> Planned {
    let mut launch = Launch::new("expert_sum", tuning::THREADS / 4);
    launch.items(dst.shape[0].div_ceil(4) * dst.rows()).option("slots", experts.shape[1]).param("shape", experts.shape);
    launch.reads("experts", &experts, Access::Quads).reads("weights", &weights, Access::Values);
    if let Some(residual) = &residual {
        launch.consumes("residual", residual, Access::Quads);
    }
    plan.launch(launch.writes("dst", &dst, Access::Quads))
}

fn lower_in(product: &Product, plan: &mut Plan, weights: Tensor, dst: Tensor, residual: Option<Tensor>) -> Planned {
    require(residual.iter().chain([&dst]).all(Tensor::has_contiguous_rows), "a product's rows are contiguous")?;
    // A product's tokens lie along the axis after its slots.
    let in_one_slot = |rows: Tensor| {
        let ([width, tokens, ..], [value, token, _, outer]) = (rows.shape, rows.strides);
        Tensor { shape: [width, 1, tokens, 1], strides: [value, token, token, outer], ..rows }
    };
    let mut product = product.clone();
    product.mixture = Some(weights);
    product.segments[0].dst = in_one_slot(dst);
    product.segments[0].addends[1] = residual.map(|rows| Addend { tensor: in_one_slot(rows), by_expert: false });
    product.lower(plan)
}

/// Takes the additions of the slots of `weighted`, and returns the last.
fn take_slots<'g>(cursor: &mut Cursor<'_, 'g>, weighted: NodeRef<'g>) -> Option<NodeRef<'g>> {
    let [width, slots, tokens, _] = weighted.tensor.shape;
    let is_slot = |source: NodeRef, slot: u64| {
        let [value, _, token, outer] = weighted.tensor.strides;
        let rows = weighted.tensor.slice(1, slot..slot + 1);
        let rows = Tensor { shape: [width, tokens, 1, 1], strides: [value, token, outer, outer], ..rows };
        source.producer() == weighted && source.tensor.coincides_with(&rows)
    };
    (1..slots).try_fold(weighted, |sum, slot| {
        let continues = |node: NodeRef| if slot == 1 { is_slot(node.source(0), 0) } else { node.source(0) == sum };
        cursor.take_if(|node| node.op == "ADD" && continues(node) && is_slot(node.source(1), slot))
    })
}

fn is_weighting(node: NodeRef) -> bool {
    let [_, slots, tokens, outer] = node.tensor.shape;
    let by_slots = node.op == "MUL" && node.input(1).shape == [1, slots, tokens, 1];
    by_slots && node.tensor.format == F32 && slots >= 2 && outer == 1
}

/// The groups may start with the product that makes the rows, and with its factors and biases.
fn groups(nodes: &[NodeRef]) -> Option<Vec<Group>> {
    let mut cursor = Cursor { nodes, taken: 0 };
    let maker = cursor.take_if(|node| node.op == "MUL_MAT_ID");
    let follows = |node: NodeRef, earlier: &[NodeRef]| {
        earlier.last().is_none_or(|&last| node.source(0) == last && is_outside(node.source(1), earlier))
    };
    let factors =
        maker.and_then(|maker| expert_factors(&nodes[1..], maker).filter(|_| nodes[FACTOR_NODES].source(0) == maker));
    cursor.taken += factors.map_or(0, |_| FACTOR_NODES);
    let earlier = cursor.members();
    let biased = maker.and_then(|maker| cursor.take_if(|node| adds_expert_rows(node, maker) && follows(node, earlier)));
    let earlier = cursor.members();
    let weighted = cursor.take_if(|node| is_weighting(node) && follows(node, earlier))?;
    let sum = take_slots(&mut cursor, weighted)?;
    let mut product = maker.map(Product::of).transpose().ok()?;
    // Lifetimes are extended for the longest group only, so one that cannot run would spoil the sum on its own.
    if product.as_ref().is_some_and(|product| !product.has_few_tokens_per_expert()) {
        return None;
    }
    if let Some(segment) = product.as_mut().map(|product| &mut product.segments[0]) {
        segment.scales[0] = factors;
        segment.addends[0] = biased.map(|biased| Addend { tensor: biased.input(1), by_expert: true });
    }
    let group = |members: &[NodeRef], residual: Option<Tensor>| {
        let tensors @ [_, weights, dst] = [weighted.input(0), weighted.input(1), members[members.len() - 1].tensor];
        let product = product.clone();
        Group::chain(members, move |plan| match &product {
            Some(product) => lower_in(product, plan, weights, dst, residual),
            None => lower_alone(plan, tensors, residual),
        })
    };
    let mut groups = vec![group(cursor.members(), None)];
    if let Some((_, residual)) = cursor.take_sum(sum, |residual| residual.shape == sum.tensor.shape) {
        groups.push(group(cursor.members(), Some(residual)));
    }
    Some(groups)
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    groups(nodes).unwrap_or_default()
}
