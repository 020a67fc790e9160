//! What the sequences of a batch start from.

use std::ops::Range;

use crate::graph::Tensor;
use crate::plan::{Access, Launch};

#[derive(Clone, Copy)]
pub struct States {
    /// Contiguous.
    pub table: Tensor,
    /// Which of the table's states each sequence has, if not the one in its own place.
    pub ids: Option<Tensor>,
}

impl States {
    /// The table as a matrix of this shape for each state.
    pub fn matrices(&self, [row, rows]: [u64; 2]) -> Tensor {
        self.table.reshaped([row, rows, self.table.len() / (row * rows), 1])
    }

    /// Adds what `shaders/lib/states.wgsl` reads. The kernel's threads must write a new state only where they have
    /// read the old one, so that a lone sequence's can go back into the table.
    pub fn add_to(&self, launch: &mut Launch, shape: [u64; 2], sequences: Range<u64>, access: Access) {
        let mut table = self.matrices(shape);
        let is_alone = self.ids.map_or(table.shape[2], |ids| ids.len()) == 1;
        match self.ids {
            Some(ids) => _ = launch.reads_list("ids", &ids.slice(0, sequences), Access::Values),
            None => table = table.slice(2, sequences),
        }
        launch.param("initial_states", table.shape[2]);
        (if is_alone { Launch::consumes } else { Launch::reads })(launch, "initial", &table, access);
    }
}
