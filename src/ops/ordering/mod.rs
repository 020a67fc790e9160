//! Sorting, selection, scans and reductions, which sampling needs.

use super::Op;

pub const OPS: &[Op] = &[("ARGSORT", 1, super::rows::argsort)];
