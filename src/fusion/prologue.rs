//! The norms before a product.

use super::{is_one_row, is_outside, is_private, partner, shows};
use crate::graph::format::F32;
use crate::graph::{NodeId, NodeRef, Tensor};
use crate::ops::product::{InputNorm, Residual};

/// A norm, its weight, and the sum with the stream.
const RESIDUAL_NODES: usize = 3;

#[derive(Clone)]
pub struct Prologue<'a, 'g> {
    nodes: &'a [NodeRef<'g>],
    norm: InputNorm,
}

/// The weight of an RMS norm and the multiplication that follows it at `index`.
pub fn norm_weight(nodes: &[NodeRef], index: usize) -> Option<Tensor> {
    let norm = *nodes.get(index).filter(|node| node.op == "RMS_NORM" && node.tensor.format == F32)?;
    Some(partner(*nodes.get(index + 1)?, "MUL", norm, &nodes[..=index])?.tensor).filter(is_one_row)
}

fn residual(nodes: &[NodeRef]) -> Option<Residual> {
    let weight = norm_weight(nodes, 0)?;
    let [norm, weighted, sum, next, ..] = *nodes else { return None };
    let (input, stream) = (norm.input(0), partner(sum, "ADD", weighted, &nodes[..2])?.tensor);
    let alike = (stream.format, stream.shape, stream.strides) == (input.format, input.shape, input.strides);
    let fits = alike && norm_weight(nodes, RESIDUAL_NODES).is_some() && next.source(0) == sum;
    fits.then(|| Residual { epsilon: norm.float_param(0), weight, stream, kept: None })
}

impl<'a, 'g> Prologue<'a, 'g> {
    pub fn at_start(nodes: &'a [NodeRef<'g>]) -> Option<Self> {
        let residual = residual(nodes);
        let at = if residual.is_some() { RESIDUAL_NODES } else { 0 };
        let weight = norm_weight(nodes, at)?;
        let norm = InputNorm { epsilon: nodes[at].float_param(0), weight, kept: None, residual };
        Some(Self { nodes: &nodes[..at + 2], norm })
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    fn normed(&self) -> NodeRef<'g> {
        self.nodes[self.len() - 1]
    }

    /// All but the sum and the last result, which are stored if need be.
    pub fn elided(&self) -> impl Iterator<Item = NodeId> {
        let inner = self.nodes[..self.len() - 1].iter().enumerate();
        inner.filter(|&(index, _)| index != RESIDUAL_NODES - 1).map(|(_, node)| node.id)
    }

    /// The first input, in the shape in which `product` reads the last result.
    pub fn input_of(&self, product: NodeRef) -> Option<Tensor> {
        let (source, normed) = (self.nodes[0].input(0), product.source(1));
        let others_outside = product.all_sources().filter(|&source| !is_outside(source, self.nodes)).count() == 1;
        if !others_outside || !shows(normed, self.normed()) || normed.tensor.shape[0] != source.shape[0] {
            return None;
        }
        let can_reshape = source.is_contiguous() && self.norm.residual.is_none();
        can_reshape
            .then(|| source.reshaped(normed.tensor.shape))
            .or((source.shape == normed.tensor.shape).then_some(source))
    }

    /// The norm of a group that starts with these nodes and a product.
    pub fn within(mut self, members: &[NodeRef]) -> InputNorm {
        let is_shared = |node: NodeRef| !is_private(node, members);
        self.norm.kept = is_shared(self.normed()).then(|| members[self.len()].input(1));
        if let Some(residual) = &mut self.norm.residual {
            let sum = self.nodes[RESIDUAL_NODES - 1];
            residual.kept = is_shared(sum).then_some(sum.tensor);
        }
        self.norm
    }
}
