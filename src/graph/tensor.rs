//! Where a tensor's values lie, and views of them.

use std::ops::Range;

use super::format::{BUNDLE_BLOCKS, Format};

pub type Shape = [u64; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(pub u64);

/// Working memory that lasts from one dispatch of an op to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scratch {
    Normed,
    Input,
    Partial,
    Lists,
    /// See `plan::seams`.
    Bridge,
}

impl Scratch {
    pub const COUNT: usize = 5;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Storage {
    Buffer(BufferId),
    Scratch(Scratch),
    Codebooks,
    /// Not allocated yet. Views of one tensor share the number.
    Unplaced(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tensor {
    pub format: &'static Format,
    pub shape: Shape,
    /// In bytes. The first is from block to block.
    pub strides: Shape,
    pub storage: Storage,
    pub offset: u64,
    /// Whether the host has marked its buffer as holding a model's weights.
    pub is_weight: bool,
    /// Whether its blocks lie in bundles; see `plan::packing`.
    pub packed: bool,
}

fn contiguous_strides(format: &Format, shape: Shape) -> Shape {
    let row = format.row_bytes(shape[0]);
    [format.bytes, row, row * shape[1], row * shape[1] * shape[2]]
}

impl Tensor {
    pub fn contiguous(format: &'static Format, shape: Shape, storage: Storage, offset: u64) -> Self {
        let strides = contiguous_strides(format, shape);
        Self { format, shape, strides, storage, offset, is_weight: false, packed: false }
    }

    pub fn len(&self) -> u64 {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub fn rows(&self) -> u64 {
        self.shape[1..].iter().product()
    }

    /// The size of its values, without any gaps between them.
    pub fn bytes(&self) -> u64 {
        self.format.row_bytes(self.len())
    }

    /// Steps along an axis: blocks for the first, and indices for the rest.
    pub fn steps(&self, axis: usize) -> u64 {
        if axis == 0 { self.shape[0] / self.format.block } else { self.shape[axis] }
    }

    /// The bytes between the first and the last step along an axis.
    pub fn reach(&self, axis: usize) -> u64 {
        self.steps(axis).saturating_sub(1) * self.strides[axis]
    }

    pub fn span(&self) -> Range<u64> {
        let reach: u64 = (0..4).map(|axis| self.reach(axis)).sum();
        self.offset..self.offset + if self.is_empty() { 0 } else { reach + self.format.bytes }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.storage == other.storage && ranges_overlap(&self.span(), &other.span())
    }

    fn has_strides(&self, strides: Shape, axes: usize) -> bool {
        (0..axes).all(|axis| self.steps(axis) <= 1 || self.strides[axis] == strides[axis])
    }

    pub fn is_contiguous(&self) -> bool {
        self.has_strides(contiguous_strides(self.format, self.shape), 4)
    }

    pub fn has_contiguous_rows(&self) -> bool {
        self.has_strides(contiguous_strides(self.format, self.shape), 1)
    }

    /// Whether each value lies where the other's value with the same coordinates does.
    pub fn coincides_with(&self, other: &Self) -> bool {
        (self.storage, self.offset, self.format, self.shape) == (other.storage, other.offset, other.format, other.shape)
            && self.has_strides(other.strides, 4)
    }

    /// Whether both are contiguous over the same bytes, whatever their shapes.
    pub fn flattens_like(&self, other: &Self) -> bool {
        self.is_contiguous() && other.is_contiguous() && self.span() == other.span()
    }

    /// Whether every row starts at a multiple of `bytes`.
    pub fn rows_align_to(&self, bytes: u64) -> bool {
        self.offset.is_multiple_of(bytes)
            && (1..4).all(|axis| self.shape[axis] <= 1 || self.strides[axis].is_multiple_of(bytes))
    }

    /// The same values, in the same order, in another shape. Only for contiguous tensors.
    pub fn reshaped(&self, shape: Shape) -> Self {
        debug_assert!(self.is_contiguous() && shape.iter().product::<u64>() == self.len());
        Self { shape, strides: contiguous_strides(self.format, shape), ..*self }
    }

    /// The view whose axis `i` is `axes[i]` of this one.
    pub fn permuted(&self, axes: [usize; 4]) -> Self {
        Self { shape: axes.map(|axis| self.shape[axis]), strides: axes.map(|axis| self.strides[axis]), ..*self }
    }

    pub fn slice(&self, axis: usize, range: Range<u64>) -> Self {
        let mut slice = *self;
        slice.shape[axis] = range.end - range.start;
        slice.offset += if axis == 0 { range.start / self.format.block } else { range.start } * self.strides[axis];
        slice
    }

    /// Whether rows can be cut out of a packed tensor here.
    pub fn starts_bundle(&self, row: u64) -> bool {
        (row * self.steps(0)).is_multiple_of(BUNDLE_BLOCKS)
    }
}

pub fn ranges_overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
