//! Products that share an input, or read parts of one tensor, with the norm before them and the ops that follow each.

use std::ops::Range;

use super::expert_terms::{FACTOR_NODES, adds_expert_rows, expert_factors};
use super::prologue::{Prologue, norm_weight};
use super::{Group, is_one_row, is_outside, is_private, routing};
use crate::graph::format::F32;
use crate::graph::{NodeId, NodeRef, Shape, Tensor};
use crate::ops::formula::{Formula, Value, elementwise, gate_inputs};
use crate::ops::product::{Addend, Product, Segment, hadamard};
use crate::ops::rope::Rope;
use crate::ops::routing::Routing;

/// Enough for Q, K and V, or for a recurrence's inputs and gates. More would run out of bindings.
pub const MAX_MATRICES: usize = 4;

#[derive(Clone)]
struct Growing<'a, 'g> {
    nodes: &'a [NodeRef<'g>],
    len: usize,
    prologue: Option<Prologue<'a, 'g>>,
    product: Product,
    /// The first product, whose input and ids the others must share.
    first: NodeRef<'g>,
    matrices: usize,
    /// For each segment, the node whose values it stores.
    tips: Vec<NodeRef<'g>>,
    elided: Vec<NodeId>,
}

pub fn find(nodes: &[NodeRef]) -> Vec<Group> {
    groups(Growing::start(nodes))
}

/// The groups that start with an expert product, which is to find its ids itself.
pub fn after_routing(nodes: &[NodeRef], routing: &Routing) -> Vec<Group> {
    let mut start = nodes.first().filter(|node| node.op == "MUL_MAT_ID").and_then(|_| Growing::start(nodes));
    start.iter_mut().for_each(|start| start.product.routing = Some(routing.clone()));
    groups(start)
}

fn groups(start: Option<Growing>) -> Vec<Group> {
    let steps = std::iter::successors(start, |growing| {
        growing.clone().grow(Growing::special).or_else(|| growing.clone().grow(Growing::chained))
    });
    steps.filter(|growing| growing.len > 1).map(Growing::into_group).collect()
}

fn is_product(node: &NodeRef) -> bool {
    matches!(node.op, "MUL_MAT" | "MUL_MAT_ID") && hadamard::size(*node).is_none()
}

/// Whether two matrices can share a kernel, which runs no faster than the more exact of them allows.
pub fn multiplies_alike(a: &Tensor, b: &Tensor) -> bool {
    let kind = |matrix: &Tensor| (matrix.format.is_quant(), matrix.format == F32);
    kind(a) == kind(b) && a.shape[2..] == b.shape[2..]
}

fn rows_of(segment: &Segment, rows: Range<u64>) -> Segment {
    let mut part = Segment::plain(segment.weights.slice(1, rows.clone()), segment.dst.slice(0, rows.clone()));
    (part.input_shift, part.scales) = (segment.input_shift, segment.scales);
    part.addends = segment
        .addends
        .map(|addend| addend.map(|addend| Addend { tensor: addend.tensor.slice(0, rows.clone()), ..addend }));
    part
}

impl<'a, 'g> Growing<'a, 'g> {
    fn start(nodes: &'a [NodeRef<'g>]) -> Option<Self> {
        let prologue = Prologue::at_start(nodes);
        let before = prologue.as_ref().map_or(0, Prologue::len);
        let first = nodes.get(before).copied().filter(is_product)?;
        let mut product = Product::of(first).ok()?;
        let mut elided = Vec::new();
        if let Some(prologue) = &prologue {
            product.input = prologue.input_of(first)?;
            elided.extend(prologue.elided());
        }
        Some(Self { nodes, len: before + 1, prologue, product, first, matrices: 1, tips: vec![first], elided })
    }

    fn into_group(self) -> Group {
        let mut product = self.product;
        product.norm = self.prologue.map(|prologue| prologue.within(&self.nodes[..self.len]));
        Group::new(self.len, self.elided, move |plan| product.lower(plan))
    }

    fn special(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        match node.op {
            _ if is_product(&node) => self.sibling(node),
            "MUL_MAT" => self.hadamard(node),
            "ADD" | "ADD_ID" => self.addend(node),
            "MUL" => self.scale(node),
            "REPEAT" if self.product.ids.is_some() => self.expert_scales(),
            "REPEAT" => self.copies(node),
            "RMS_NORM" => self.head_norm(node),
            "ROPE" => self.rope(node),
            "SET_ROWS" => self.cache_write(node),
            _ => self.gate(node),
        }
    }

    /// `absorb` returns the segment whose values the next node stores.
    fn grow(mut self, absorb: fn(&mut Self, NodeRef<'g>) -> Option<Segment>) -> Option<Self> {
        let node = *self.nodes.get(self.len)?;
        let mut segment = absorb(&mut self, node)?;
        let tip = self.nodes[self.len];
        if segment.slots.is_none() {
            segment.dst = self
                .as_columns(&tip.tensor)
                .filter(|dst| dst.format.is_float() && dst.shape[0] == segment.results())?;
        }
        self.product.segments.push(segment);
        self.tips.push(tip);
        self.len += 1;
        Some(self)
    }

    fn is_outside(&self, source: NodeRef) -> bool {
        is_outside(source, &self.nodes[..self.len])
    }

    /// A tensor with one row for each column of the product, which it may have cut into heads.
    fn as_columns(&self, tensor: &Tensor) -> Option<Tensor> {
        let [size, heads, tokens, outer] = tensor.shape;
        let [value, head, token, _] = tensor.strides;
        if !tensor.has_contiguous_rows() {
            None
        } else if [heads, tokens, outer] == self.product.columns {
            Some(*tensor)
        } else if tensor.is_contiguous() {
            let [columns, batches, outer] = self.product.columns;
            let (count, length) = (columns * batches * outer, tensor.len());
            length.is_multiple_of(count).then(|| tensor.reshaped([length / count, columns, batches, outer]))
        } else {
            let whole_rows =
                [tokens, outer, 1] == self.product.columns && outer == 1 && (heads == 1 || head == size * value);
            whole_rows.then_some(Tensor {
                shape: [size * heads, tokens, 1, 1],
                strides: [value, token, token, token],
                ..*tensor
            })
        }
    }

    /// Takes out the segment that `view`, a part of `source`, shows. A view of some of its rows splits it.
    fn take(&mut self, source: NodeRef<'g>, view: &Tensor) -> Option<Segment> {
        let (tip, view) = (source.producer(), self.as_columns(view)?);
        let (index, rows) = self.product.segments.iter().enumerate().find_map(|(index, segment)| {
            let start = view.offset.checked_sub(segment.dst.offset)? / F32.bytes;
            let rows = start..start + view.shape[0];
            let within = self.tips[index] == tip
                && segment.slots.is_none()
                && segment.copies.is_none()
                && segment.dst.format == F32
                && rows.end <= segment.rows();
            (within && segment.dst.slice(0, rows.clone()).coincides_with(&view)).then_some((index, rows))
        })?;
        self.elided.push(self.tips.remove(index).id);
        let segment = self.product.segments.remove(index);
        if rows == (0..segment.rows()) {
            return Some(segment);
        }
        let can_cut = |row| !segment.weights.packed || segment.weights.starts_bundle(row);
        if !segment.is_linear() || !can_cut(rows.start) || !can_cut(rows.end) {
            return None;
        }
        for rest in [0..rows.start, rows.end..segment.rows()].into_iter().filter(|rest| !rest.is_empty()) {
            self.product.segments.push(rows_of(&segment, rest));
            self.tips.push(tip);
        }
        Some(rows_of(&segment, rows))
    }

    fn take_source(&mut self, node: NodeRef<'g>, index: usize) -> Option<Segment> {
        self.take(node.source(index), &node.input(index))
    }

    fn sibling(&mut self, node: NodeRef) -> Option<Segment> {
        let mut other = Product::of(node).ok()?;
        let weights = node.input(0);
        let same_sources = node.sources[1..] == self.first.sources[1..];
        let input_shift = if same_sources { 0 } else { self.shift_to(node.source(1))? };
        let independent = node.op == self.first.op && self.is_outside(node.source(0));
        self.matrices += 1;
        self.product.input_bits = self.product.input_bits.max(other.input_bits);
        let fits = multiplies_alike(&weights, &self.first.input(0)) && self.matrices <= MAX_MATRICES;
        Some(Segment { input_shift, ..other.segments.pop().filter(|_| independent && fits)? })
    }

    /// RWKV's products each read a part of one tensor.
    fn shift_to(&self, input: NodeRef) -> Option<i64> {
        let is_part = input.memory_owner() == self.first.source(1).memory_owner() && self.is_outside(input);
        self.product.shift_to(&input.tensor).filter(|_| is_part && self.prologue.is_none())
    }

    fn scale(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let scale = node.input(1);
        let fits = scale.len() == 1 && scale.format.is_float() && self.is_outside(node.source(1));
        self.scaled(node, scale).filter(|_| fits)
    }

    fn expert_scales(&mut self) -> Option<Segment> {
        let factors = expert_factors(&self.nodes[self.len..], self.first)?;
        let last = self.len + FACTOR_NODES - 1;
        self.elided.extend(self.nodes[self.len..last].iter().map(|node| node.id));
        self.len = last;
        self.scaled(self.nodes[last], factors)
    }

    fn scaled(&mut self, node: NodeRef<'g>, factors: Tensor) -> Option<Segment> {
        let is_plain =
            |segment: &Segment| segment.is_linear() && segment.scales[0].is_none() && segment.addends[0].is_none();
        Some(Segment { scales: [Some(factors), None], ..self.take_source(node, 0).filter(is_plain)? })
    }

    /// A repeat of each head, for a recurrence with fewer heads of keys than of queries.
    fn copies(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let [size, times, heads, tokens] = node.tensor.shape;
        let fits = node.input(0).shape == [size, 1, heads, tokens] && node.tensor.is_contiguous();
        let segment = self.take_source(node, 0).filter(|segment| fits && segment.rows() == size * heads)?;
        Some(Segment { copies: Some([size, times]), ..segment })
    }

    fn addend(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let by_expert = node.op == "ADD_ID";
        let own = usize::from(!by_expert && self.is_outside(node.source(0)));
        let (tensor, shape) = (node.input(1 - own), node.tensor.shape);
        let fits = match by_expert {
            true => adds_expert_rows(node, self.first),
            false => self.by_columns(&tensor, shape).is_some(),
        };
        if !fits || !self.is_outside(node.source(1 - own)) || shape[1..] != self.product.columns {
            return None;
        }
        let mut segment =
            self.take_source(node, own).filter(|segment| segment.is_linear() && node.input(own).shape == shape)?;
        *segment.addends.iter_mut().find(|slot| slot.is_none())? = Some(Addend { tensor, by_expert });
        Some(segment)
    }

    fn gate(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let formula = Formula::of_gate(node).filter(|_| node.tensor.shape[1..] == self.product.columns)?;
        let [first, second] = gate_inputs(node).map(|(source, view)| self.take(source, &view));
        let (mut first, second) = (first?, second?);
        let simple = |segment: &Segment| segment.is_linear() && segment.addends[1].is_none();
        let kind = |segment: &Segment| (segment.weights.format, segment.weights.shape, segment.input_shift);
        let alike = kind(&first) == kind(&second);
        let only_gate = self.product.segments.iter().all(|segment| segment.gate.is_none());
        let fits = simple(&first) && simple(&second) && alike && only_gate;
        first.scales[1] = second.scales[0];
        first.addends[1] = second.addends[0];
        first.gate = Some((second.weights, formula));
        fits.then_some(first)
    }

    /// Any elementwise op of one segment and of tensors from outside.
    fn chained(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let (formula, inputs) = elementwise(node)?;
        let own = inputs.iter().find(|input| !self.is_outside(input.source) && input.tensor.shape == input.fills)?;
        let mut segment = self.take(own.source, &own.tensor)?;
        let is_read_elsewhere = !is_private(own.source.producer(), &self.nodes[..=self.len]);
        if is_read_elsewhere && segment.kept.is_none() && routing::find(&self.nodes[self.len..]).is_empty() {
            segment.kept = Some((segment.chain.len(), segment.dst));
            self.elided.pop();
        }
        let so_far = segment.chain.len().checked_sub(1).map_or(Value::Input(0), Value::Step);
        let arguments = inputs.iter().map(|input| {
            if !self.is_outside(input.source) {
                return (input.source == own.source && input.tensor == own.tensor).then_some(so_far);
            }
            let operand = self.by_columns(&input.tensor, input.fills)?;
            segment.operands.push(operand);
            (segment.operands.len() <= Segment::MOST_OPERANDS).then_some(Value::Input(segment.operands.len()))
        });
        let arguments = arguments.collect::<Option<_>>()?;
        segment.chain.push(formula, arguments).map(|()| segment)
    }

    /// A tensor of floats that repeats to fill `shape`, as a row for each column of the product or for many.
    fn by_columns(&self, tensor: &Tensor, shape: Shape) -> Option<Tensor> {
        let is_broadcast = tensor.shape[0] == shape[0]
            && shape[1..] == self.product.columns
            && (1..4).all(|axis| [1, shape[axis]].contains(&tensor.shape[axis]));
        let rows = if tensor.shape == shape { self.as_columns(tensor) } else { is_broadcast.then_some(*tensor) };
        rows.filter(|rows| rows.format.is_float() && rows.has_contiguous_rows())
    }

    /// Takes the segment that an op over heads reads. All such ops must agree on the size of a head.
    fn take_heads(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let [size, _, tokens, outer] = node.tensor.shape;
        let fits = [tokens, outer, 1] == self.product.columns
            && outer == 1
            && *self.product.head_size.get_or_insert(size) == size;
        self.take_source(node, 0).filter(|segment| fits && segment.takes_head_ops() && !segment.rotated)
    }

    fn head_norm(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        // A norm over a whole column belongs to the next product.
        let over_heads = node.tensor.shape[1] > 1 || self.product.head_size.is_some();
        let fits = over_heads && node.tensor.format == F32 && node.tensor.shape[0].is_multiple_of(2);
        let mut segment = self.take_heads(node).filter(|segment| fits && segment.is_linear())?;
        let weight = norm_weight(self.nodes, self.len);
        segment.head_norm = Some((weight, node.float_param(0)));
        if weight.is_some() {
            self.elided.push(node.id);
            self.len += 1;
        }
        Some(segment)
    }

    fn rope(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let rope = Rope::of(node).ok().filter(|_| node.all_sources().skip(1).all(|source| self.is_outside(source)))?;
        if *self.product.rope.get_or_insert_with(|| rope.clone()) != rope {
            return None;
        }
        Some(Segment { rotated: true, ..self.take_heads(node)? })
    }

    /// llama.cpp mixes the values of each head so before it quantises them for the cache.
    fn hadamard(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let size = hadamard::size(node).filter(|_| self.product.ids.is_none())?;
        let head_size = *self.product.head_size.get_or_insert(size);
        let segment = self.take_source(node, 1).filter(Segment::takes_head_ops)?;
        let fits = head_size.is_multiple_of(size) && segment.rows().is_multiple_of(head_size);
        fits.then_some(Segment { hadamard: Some(size), ..segment })
    }

    fn cache_write(&mut self, node: NodeRef<'g>) -> Option<Segment> {
        let (values, slots, cache) = (node.input(0), node.input(1), node.tensor);
        let flat = values.shape[1..] == self.product.columns && values.shape[2..] == [1, 1] && is_one_row(&slots);
        let outside = node.all_sources().skip(1).all(|source| self.is_outside(source));
        let segment = self.take_source(node, 0).filter(|_| flat && outside && cache.has_contiguous_rows())?;
        let fits = cache.format.is_float() || self.product.can_encode(&segment, cache.format);
        fits.then_some(Segment { slots: Some(slots), dst: cache, ..segment })
    }
}
