//! Recurrent and sparse-attention ops.

use super::Op;

pub const OPS: &[Op] = &[];
