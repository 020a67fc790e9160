//! The filter before a recurrence, with the ops that keep its history, its bias, its activation and norms of heads.

use super::cursor::Cursor;
use super::{Group, is_one_row, is_outside};
use crate::graph::format::F32;
use crate::graph::{NodeId, NodeRef, Tensor};
use crate::ops::formula::{Chain, Formula, source_count};
use crate::ops::recurrent::{Filter, HeadNorm, History, States};

struct Growing<'a, 'g> {
    cursor: Cursor<'a, 'g>,
    filter: Filter,
    /// The node whose values the filter stores.
    tip: NodeRef<'g>,
    elided: Vec<NodeId>,
}

impl<'a, 'g> Growing<'a, 'g> {
    fn start(nodes: &'a [NodeRef<'g>]) -> Option<Self> {
        let mut cursor = Cursor { nodes, taken: 0 };
        let gather = cursor.take_if(|node| node.op == "GET_ROWS");
        let joined = cursor.take_if(|node| node.op == "CONCAT" && node.params[0] == 0);
        let copy =
            joined.and_then(|joined| cursor.take_if(|node| node.op == "CPY" && node.source(0).producer() == joined));
        let tip = cursor.take_if(|node| node.op == "SSM_CONV")?;
        let mut growing = Self { filter: Filter::of(tip).ok()?, cursor, tip, elided: Vec::new() };
        growing.elided.extend(gather.iter().chain(&joined).map(|node| node.id));
        if growing.cursor.taken > 1 {
            growing.take_history(gather.is_some(), joined?, copy?)?;
        }
        Some(growing)
    }

    /// The samples are `joined` from old ones and new ones, and the last few are copied out for the next time.
    fn take_history(&mut self, is_gathered: bool, joined: NodeRef, copy: NodeRef) -> Option<()> {
        let (old, new, next) = (joined.input(0), joined.input(1), copy.tensor);
        let last = joined.tensor.slice(0, new.shape[0]..joined.tensor.shape[0]);
        let fits = self.tip.source(0) == joined
            && copy.input(0).coincides_with(&last)
            && [old, next].iter().all(|tensor| tensor.format == F32 && tensor.is_contiguous())
            && new.shape[0] == self.tip.tensor.shape[1]
            && [joined.source(1), self.tip.source(1)]
                .into_iter()
                .all(|source| is_outside(source, self.cursor.members()));
        let past = match is_gathered {
            true => self.cursor.table_behind(joined.source(0), old.shape[2])?,
            false => States { table: old, ids: None },
        };
        fits.then(|| self.filter.keep(History { past, next: next.reshaped(old.shape) }, new))
    }

    fn advance_to(&mut self, node: NodeRef<'g>) {
        self.elided.push(std::mem::replace(&mut self.tip, node).id);
        self.filter.dst = node.tensor;
    }

    fn take_epilogue(&mut self) {
        if let Some((sum, bias)) = self.cursor.take_sum(self.tip, is_one_row) {
            self.filter.bias = Some(bias);
            self.advance_to(sum);
        }
        let tip = self.tip;
        let is_unary = |node: NodeRef| source_count(node.op) == 1 && node.source(0) == tip;
        if let Some(formula) = self.cursor.nodes.get(self.cursor.taken).copied().and_then(Formula::of_map)
            && let Some(activation) = self.cursor.take_if(is_unary)
        {
            self.filter.chain = Chain::of(formula, 1);
            self.advance_to(activation);
        }
    }

    /// An RMS norm of some of the channels, cut into heads, and the factor that may follow it.
    fn take_norm(&mut self) -> Option<()> {
        let (tip, dst) = (self.tip, self.filter.dst);
        let norm = self.cursor.take_if(|node| node.op == "RMS_NORM" && node.source(0).producer() == tip)?;
        let (view, [size, heads, ..]) = (norm.input(0), norm.tensor.shape);
        let first_channel = view.offset.checked_sub(dst.offset)? / F32.bytes;
        let ([channels, tokens, sequences, _], [value, token, sequence, _]) = (dst.shape, dst.strides);
        let in_heads = Tensor {
            shape: [size, heads, tokens, sequences],
            strides: [value, size * value, token, sequence],
            ..dst.slice(0, first_channel..first_channel + size * heads)
        };
        let scale = self.cursor.take_if(|node| node.op == "SCALE" && node.source(0) == norm && node.params[1] == 0);
        self.elided.extend(scale.map(|_| norm.id));
        let normed = scale.unwrap_or(norm).tensor;
        let fits = view.coincides_with(&in_heads) && first_channel + size * heads <= channels && normed.is_contiguous();
        let (epsilon, factor) = (norm.float_param(0), scale.map_or(1.0, |scale| scale.float_param(0)));
        fits.then(|| self.filter.norms.push(HeadNorm { first_channel, epsilon, factor, dst: normed }))
    }

    fn group(&self) -> Group {
        let filter = self.filter.clone();
        Group::new(self.cursor.taken, self.elided.clone(), move |plan| filter.lower(plan))
    }
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    let Some(mut growing) = Growing::start(nodes) else { return Vec::new() };
    growing.take_epilogue();
    let mut groups = Vec::from_iter((growing.cursor.taken > 1).then(|| growing.group()));
    while growing.filter.norms.len() < Filter::MOST_NORMS && growing.take_norm().is_some() {
        groups.push(growing.group());
    }
    groups
}
