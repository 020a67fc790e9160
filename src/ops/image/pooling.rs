//! The maximum or mean under a sliding filter, and its gradient.

use super::sliding::Sliding;
use crate::graph::{NodeRef, Tensor};
use crate::ops::shaping::gather::Gather;
use crate::plan::{Declined, Plan, Planned, require};

/// The operation and the filter of a node, which pools to `pooled`.
fn pooling(node: NodeRef, rank: usize, pooled: &Tensor) -> Result<(&'static str, Sliding), Declined> {
    let operation = ["max", "mean"].get(node.params[0] as usize);
    let [taps, stride, padding] = [0, 1, 2].map(|list| &node.params[1 + list * rank..][..rank]);
    require(taps.iter().all(|&count| count > 0), "the filter is empty")?;
    let taps: Vec<_> = taps.iter().map(|&count| count as u64).collect();
    let sliding = Sliding::new(&taps, &pooled.shape[..rank], [stride, padding, &[]])?;
    Ok((operation.ok_or(Declined::Because("the kind of pooling is unknown here"))?, sliding))
}

pub fn pool(plan: &mut Plan, node: NodeRef) -> Planned {
    let rank = if node.op == "POOL_1D" { 1 } else { 2 };
    let (operation, sliding) = pooling(node, rank, &node.tensor)?;
    let fold = Gather::fold("pool", node.tensor, sliding.tap_count());
    let mut fold = fold.reading("src", node.input(0)).carrying(|axis| axis >= rank);
    // ggml counts the padding towards a mean in two dimensions, but not in one.
    fold.launch.option("operation", operation).param("divisor", if rank == 2 { sliding.tap_count() } else { 0 });
    sliding.add_to(&mut fold.launch);
    fold.lower(plan)
}

pub fn pool_back(plan: &mut Plan, node: NodeRef) -> Planned {
    let (operation, sliding) = pooling(node, 2, &node.input(0))?;
    let gather = Gather::new("unpool", node.tensor).reading("gradient", node.input(0)).reading("src", node.input(1));
    let mut gather = gather.carrying(|axis| axis >= 2);
    sliding.add_to(gather.launch.option("operation", operation));
    gather.lower(plan)
}
