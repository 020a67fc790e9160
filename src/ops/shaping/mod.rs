//! Ops that build or rearrange tensors.

use super::Op;

pub const OPS: &[Op] = &[];
