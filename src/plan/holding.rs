//! The dispatch that finishes a product can wait for the next launch, which may do its work on the way.

use super::{Dispatch, Launch, Plan, Planned};
use crate::graph::Tensor;
use crate::ops::product::Unfinished;

#[derive(Clone)]
pub(super) struct Held {
    dispatches: Vec<Dispatch>,
    work: Unfinished,
}

/// A state that a plan can go back to.
pub(super) struct Mark {
    pub dispatches: usize,
    held: Option<Held>,
}

impl Plan<'_> {
    /// Plans `launch`, which does `work`. It comes before the next launch, unless that takes the work over.
    pub(crate) fn hold_back(&mut self, launch: &Launch, work: Unfinished) -> Planned {
        self.release();
        let before = self.dispatches.len();
        self.launch(launch)?;
        if self.fusing {
            self.held = Some(Held { dispatches: self.dispatches.split_off(before), work });
        }
        Ok(())
    }

    /// The work that is held back, if it makes `tensor`. The caller's next launch must then do it.
    pub(crate) fn take_over(&mut self, tensor: &Tensor) -> Option<Unfinished> {
        // Only a group has a simpler plan to fall back on, should the launch have too many operands.
        self.held.take_if(|held| self.fusing && held.work.dst == *tensor).map(|held| held.work)
    }

    pub(super) fn release(&mut self) {
        self.dispatches.extend(self.held.take().into_iter().flat_map(|held| held.dispatches));
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { dispatches: self.dispatches.len(), held: self.held.clone() }
    }

    pub(super) fn rewind(&mut self, mark: Mark) {
        self.dispatches.truncate(mark.dispatches);
        self.held = mark.held;
    }
}
