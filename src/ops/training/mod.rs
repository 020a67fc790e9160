//! Backward and optimiser ops.

use super::Op;

pub const OPS: &[Op] = &[];
