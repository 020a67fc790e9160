//! Walks along the nodes, taking those that continue a pattern.

use super::{partner, shows};
use crate::graph::{NodeRef, Tensor};

pub struct Cursor<'a, 'g> {
    pub nodes: &'a [NodeRef<'g>],
    pub taken: usize,
}

impl<'a, 'g> Cursor<'a, 'g> {
    pub fn take_if(&mut self, fits: impl FnOnce(NodeRef<'g>) -> bool) -> Option<NodeRef<'g>> {
        let node = self.nodes.get(self.taken).copied().filter(|&node| fits(node))?;
        self.taken += 1;
        Some(node)
    }

    /// Takes an `op` whose first source shows `value`.
    pub fn take(&mut self, op: &str, value: NodeRef) -> Option<NodeRef<'g>> {
        self.take_if(|node| node.op == op && shows(node.source(0), value))
    }

    /// Takes a sum of `value` and a tensor from outside that `fits`, and returns both.
    pub fn take_sum(&mut self, value: NodeRef, fits: impl Fn(&Tensor) -> bool) -> Option<(NodeRef<'g>, Tensor)> {
        let other = partner(*self.nodes.get(self.taken)?, "ADD", value, self.members())?.tensor;
        Some((self.take_if(|_| fits(&other))?, other))
    }

    pub fn members(&self) -> &'a [NodeRef<'g>] {
        &self.nodes[..self.taken]
    }
}
