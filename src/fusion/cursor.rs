//! Walks along the nodes, taking those that continue a pattern.

use super::{partner, shows};
use crate::graph::format::{F32, I32};
use crate::graph::{NodeRef, Tensor};
use crate::ops::recurrent::States;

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

    /// The table and the ids of the first member, a GET_ROWS, if it does nothing but pick these `states`. Of
    /// several sequences, one could write over the state that another has yet to read.
    pub fn table_behind(&self, states: NodeRef, sequences: u64) -> Option<States> {
        let (gather, members) = (self.nodes[0], self.members());
        let (table, ids) = (gather.input(0), gather.input(1));
        let readings =
            members.iter().flat_map(|member| member.all_sources()).filter(|source| source.producer() == gather);
        let fits = shows(states, gather)
            && readings.count() == 1
            && (table.format, ids.format, ids.len(), sequences) == (F32, I32, 1, 1)
            && table.is_contiguous()
            && !table.is_empty();
        fits.then_some(States { table, ids: Some(ids) })
    }

    pub fn members(&self) -> &'a [NodeRef<'g>] {
        &self.nodes[..self.taken]
    }
}
