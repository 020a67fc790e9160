//! Cuts an op into windows when its tensors are larger than a binding or lie across a seam, or when it would keep
//! the device busy for too long.

use std::ops::Range;

use super::binding::longest_span;
use super::seams::{bridge_bytes, bridged, crosses};
use super::{Declined, Plan, Planned, tuning};
use crate::caps::Caps;
use crate::graph::format::BUNDLE_BLOCKS;
use crate::graph::{Shape, Tensor};

/// Beyond this an op is better left to the host, and its bind groups could exhaust a driver.
const MOST_CUTS: usize = 2048;

/// A box within the coordinates that an op works over.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub origin: Shape,
    pub shape: Shape,
    whole: Shape,
}

impl Window {
    pub fn within(whole: Shape, origin: Shape, shape: Shape) -> Self {
        Self { origin, shape, whole }
    }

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
        let (mut needed_cuts, mut wanted_cuts) = (0, 0);
        while let Some(window) = pending.pop() {
            let before = self.mark();
            let can_cut = |&axis: &usize| axis >= first_axis && window.shape[axis] > 1;
            let axis = match self.attempt(|plan| lower(plan, &window)) {
                // Fused ops have more operands to cut; they fall back to their parts.
                Err(reason @ Declined::TooLarge { axis, .. }) if !self.fusing && needed_cuts < MOST_CUTS => {
                    needed_cuts += 1;
                    Some([axis].into_iter().chain((0..4).rev()).find(can_cut).ok_or(reason)?)
                }
                Err(reason) => return Err(reason),
                Ok(()) => {
                    let axes = (0..4).rev().filter(can_cut).filter(|_| wanted_cuts < MOST_CUTS);
                    self.relieving_axis(self.strain(before.dispatches), &window, axes, &lower)
                        .inspect(|_| wanted_cuts += 1)
                }
            };
            if let Some(axis) = axis {
                self.rewind(before);
                pending.extend(window.halves(axis).into_iter().rev());
            }
        }
        Ok(())
    }

    /// How far the dispatches from `first` on exceed the work and the bridging that one should have. Up to 1 is fine.
    fn strain(&self, first: usize) -> f64 {
        let strains = self.dispatches[first..].iter().flat_map(|dispatch| {
            [(dispatch.work, tuning::most_work(self.caps)), (bridged(dispatch), bridge_bytes(self.caps))]
        });
        strains.map(|(amount, most)| amount as f64 / most as f64).fold(0.0, f64::max)
    }

    /// The cut that best lowers a window's strain. Some strain no cut lowers: an operand may be needed whole.
    fn relieving_axis(
        &self,
        strain: f64,
        window: &Window,
        axes: impl Iterator<Item = usize>,
        lower: &impl Fn(&mut Self, &Window) -> Planned,
    ) -> Option<usize> {
        let relief = |axis: usize| {
            let (mut trial, halves) = (Plan::new(self.caps), window.halves(axis));
            halves.iter().try_for_each(|half| lower(&mut trial, half)).ok()?;
            let (left, share) = (trial.strain(0), halves[0].shape[axis] as f64 / window.shape[axis] as f64);
            (left <= strain * (1.0 + share) / 2.0).then_some((axis, left))
        };
        axes.filter(|_| strain > 1.0).filter_map(relief).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(axis, _)| axis)
    }
}

/// Ranges along an axis that is indexed by data, each of which fits a binding and has little across a seam.
pub fn chunks(tensor: &Tensor, axis: usize, caps: &Caps) -> impl Iterator<Item = Range<u64>> + use<> {
    let (mut chunks, shape) = (Vec::new(), tensor.shape);
    // A packed matrix can be cut only between bundles.
    let fewest = if tensor.packed && axis == 1 { BUNDLE_BLOCKS } else { 1 };
    let mut pending = vec![Window { origin: [0; 4], shape, whole: shape }];
    while let Some(window) = pending.pop() {
        let start = window.of(tensor).offset;
        let bytes = window.shape[axis] * tensor.strides[axis];
        let on_seam =
            bytes > bridge_bytes(caps) && window.shape[axis] > fewest && crosses(&(start..start + bytes), caps);
        if window.shape[axis] > 1 && (bytes > longest_span(caps) || on_seam) {
            pending.extend(window.halves(axis).into_iter().rev());
        } else {
            chunks.push(window.range(axis));
        }
    }
    chunks.into_iter()
}
