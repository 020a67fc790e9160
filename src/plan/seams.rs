//! A buffer larger than the device allows is made of pages, and no binding can cross the seam between two.
//!
//! ggml puts a tensor across a seam only if it needs such a buffer. Ops are cut into windows until little is left
//! on the seam, and that is bridged: copied to scratch memory, and back again if it is written.

use std::ops::Range;

use super::{ALIGNMENT, Dispatch, Launch, Plan, Planned, binding, require, tuning};
use crate::caps::Caps;
use crate::graph::{Scratch, Storage};

const BRIDGE: Storage = Storage::Scratch(Scratch::Bridge);

/// The parts of `range` that lie in one page each.
pub fn by_page(range: Range<u64>, page: u64) -> impl Iterator<Item = Range<u64>> {
    let pages = range.start / page..range.end.div_ceil(page);
    let part = move |index: u64| range.start.max(index * page)..range.end.min((index + 1) * page);
    pages.map(part).filter(|part| !part.is_empty())
}

pub fn crosses(range: &Range<u64>, caps: &Caps) -> bool {
    range.end > (range.start / caps.max_buffer + 1) * caps.max_buffer
}

/// The first place from `start` on where `size` bytes cross no seam, if they fit a page.
pub fn clear_of_seams(start: u64, size: u64, caps: &Caps) -> u64 {
    if crosses(&(start..start + size), caps) { start.next_multiple_of(caps.max_buffer) } else { start }
}

/// The most that is worth bridging rather than cutting up further.
pub fn bridge_bytes(caps: &Caps) -> u64 {
    (caps.max_binding / 32).min(tuning::BRIDGE_BYTES)
}

/// The size of the largest operand that a dispatch reaches through a bridge.
pub fn bridged(dispatch: &Dispatch) -> u64 {
    let bridges = dispatch.bindings.iter().filter(|binding| binding.storage == BRIDGE);
    bridges.map(|binding| binding.range.end - binding.range.start).max().unwrap_or(0)
}

impl Plan<'_> {
    /// Plans `launch`, some of whose bindings in `dispatch` cross a seam.
    pub(super) fn bridge(&mut self, launch: &Launch, dispatch: &Dispatch) -> Planned {
        require(!self.fusing, "an operand crosses a seam")?;
        let (mut moved, mut used, mut copies) = (launch.clone(), 0, Vec::new());
        for (index, binding) in dispatch.bindings.iter().enumerate() {
            let Range { start, end } = binding.range;
            if !crosses(&binding.range, self.caps) {
                continue;
            }
            let to = clear_of_seams(used, end - start, self.caps);
            used = (to + end - start).next_multiple_of(ALIGNMENT);
            let mut is_written = false;
            for (operand, _) in
                moved.operands.iter_mut().zip(&dispatch.key.operands).filter(|(_, key)| key.binding == index)
            {
                (operand.tensor.storage, operand.tensor.offset) = (BRIDGE, operand.tensor.offset - start + to);
                is_written |= operand.written;
            }
            for part in by_page(start..end, self.caps.max_buffer) {
                let ends = [(binding.storage, part.start), (BRIDGE, part.start - start + to)];
                copies.push((ends, part.end - part.start, is_written));
            }
        }
        copies.iter().try_for_each(|&([home, bridge], size, _)| self.copy_bytes(home, bridge, size))?;
        self.dispatches.push(binding::bind(&moved, self.caps)?);
        copies.retain(|&(.., is_written)| is_written);
        copies.into_iter().try_for_each(|([home, bridge], size, _)| self.copy_bytes(bridge, home, size))
    }
}
