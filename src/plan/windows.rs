//! Cuts an op into windows when its tensors are larger than a binding.

use std::ops::Range;

use super::binding::longest_span;
use super::{Declined, Plan, Planned};
use crate::caps::Caps;
use crate::graph::{Shape, Tensor};

/// A box within the coordinates that an op works over.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub origin: Shape,
    pub shape: Shape,
    whole: Shape,
}

impl Window {
    pub fn range(&self, axis: usize) -> Range<u64> {
        self.origin[axis]..self.origin[axis] + self.shape[axis]
    }

    /// The part of a tensor that is tiled to fill the op's shape, along the given axes.
    pub fn of_repeated(&self, tensor: &Tensor, axes: Range<usize>) -> Result<Tensor, Declined> {
        axes.into_iter().try_fold(*tensor, |tensor, axis| {
            let start = self.origin[axis].checked_rem(tensor.shape[axis]).unwrap_or(0);
            match start + self.shape[axis] {
                end if end <= tensor.shape[axis] => Ok(tensor.slice(axis, start..end)),
                _ if start == 0 => Ok(tensor),
                _ => Err(Declined::TooLarge { operand: "", axis }),
            }
        })
    }

    /// The part of a tensor with the op's own shape.
    pub fn of(&self, tensor: &Tensor) -> Tensor {
        self.along(tensor, 0..4)
    }

    pub fn along(&self, tensor: &Tensor, axes: Range<usize>) -> Tensor {
        axes.fold(*tensor, |tensor, axis| tensor.slice(axis, self.range(axis)))
    }

    /// The part of a tensor whose matrices each serve several neighbouring ones of the op.
    pub fn of_shared(&self, tensor: &Tensor) -> Result<Tensor, Declined> {
        (2..4).try_fold(*tensor, |tensor, axis| {
            let sharing = self.whole[axis] / tensor.shape[axis];
            let Range { start, end } = self.range(axis);
            let part = start / sharing..end.div_ceil(sharing);
            if part.end - part.start == 1 || (start % sharing == 0 && end % sharing == 0) {
                Ok(tensor.slice(axis, part))
            } else {
                Err(Declined::TooLarge { operand: "", axis })
            }
        })
    }

    /// Cutting at a power of two keeps windows aligned to vectors, blocks and bundles.
    fn halves(&self, axis: usize) -> [Self; 2] {
        let (mut first, mut second) = (*self, *self);
        first.shape[axis] = self.shape[axis].next_power_of_two() / 2;
        second.origin[axis] += first.shape[axis];
        second.shape[axis] -= first.shape[axis];
        [first, second]
    }
}

impl Plan<'_> {
    /// Calls `lower` on the whole of `shape`, or on as few windows as it takes. Axes before `first_axis` stay whole.
    pub(crate) fn in_windows(
        &mut self,
        shape: Shape,
        first_axis: usize,
        lower: impl Fn(&mut Self, &Window) -> Planned,
    ) -> Planned {
        let mut pending = vec![Window { origin: [0; 4], shape, whole: shape }];
        while let Some(window) = pending.pop() {
            match self.attempt(|plan| lower(plan, &window)) {
                // Fused ops have more operands to cut; they fall back to their parts.
                Err(reason @ Declined::TooLarge { axis, .. }) if !self.fusing => {
                    let mut candidates = [axis].into_iter().chain((0..4).rev());
                    let axis = candidates.find(|&axis| axis >= first_axis && window.shape[axis] > 1).ok_or(reason)?;
                    pending.extend(window.halves(axis).into_iter().rev());
                }
                result => result?,
            }
        }
        Ok(())
    }
}

/// Ranges along an axis that is indexed by data, each of which fits a binding.
pub fn chunks(tensor: &Tensor, axis: usize, caps: &Caps) -> impl Iterator<Item = Range<u64>> + use<> {
    let count = tensor.shape[axis];
    let fitting = (longest_span(caps) / tensor.strides[axis].max(1)).max(1);
    let step = if fitting >= count { count.max(1) } else { 1 << fitting.ilog2() };
    (0..count.max(1)).step_by(step as usize).map(move |start| start..count.min(start + step))
}
