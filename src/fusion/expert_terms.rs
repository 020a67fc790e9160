//! The factors and the biases that follow an expert product, and that each expert has its own of.

use crate::graph::format::F32;
use crate::graph::{NodeRef, Tensor};

/// The nodes that [`expert_factors`] looks at.
pub const FACTOR_NODES: usize = 3;

/// A list with a factor for each expert of `product`, if `nodes` start by repeating it for each token, picking from
/// it by the same ids, and multiplying by that.
pub fn expert_factors(nodes: &[NodeRef], product: NodeRef) -> Option<Tensor> {
    let &[repeated, picked, scaled] = nodes.first_chunk::<FACTOR_NODES>()?;
    if [product, repeated, picked, scaled].map(|node| node.op) != ["MUL_MAT_ID", "REPEAT", "GET_ROWS", "MUL"] {
        return None;
    }
    let (list, experts) = (repeated.input(0), product.input(0).shape[2]);
    let is_list = list.is_weight && list.format == F32 && list.is_contiguous() && list.shape == [1, experts, 1, 1];
    let is_picked = picked.source(0) == repeated && picked.sources[1] == product.sources[2];
    let scales_slots = scaled.source(1) == picked && picked.tensor.shape[0] == 1;
    let fits = is_list && is_picked && scales_slots && scaled.tensor.shape[1..] == product.tensor.shape[1..];
    fits.then(|| list.reshaped([experts, 1, 1, 1]))
}

/// Whether `node` adds a row for each expert of `product`, by the same ids.
pub fn adds_expert_rows(node: NodeRef, product: NodeRef) -> bool {
    let fits = |table: Tensor| {
        let shape = [node.tensor.shape[0], product.input(0).shape[2]];
        table.format.is_float() && table.has_contiguous_rows() && table.shape[..2] == shape
    };
    node.op == "ADD_ID" && node.sources[2] == product.sources[2] && fits(node.input(1))
}
