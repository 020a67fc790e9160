//! Sorting, selection, scans and reductions, which sampling needs.

mod mask;
mod sort;
mod sums;

use super::Op;
pub use sums::largest_magnitude;

pub const OPS: &[Op] = &[
    ("ARGMAX", 1, sort::argmax),
    ("ARGSORT", 1, sort::argsort),
    ("COUNT_EQUAL", 2, sums::count_equal),
    ("CUMSUM", 1, sums::running_sums),
    ("SUM", 1, sums::sum),
    ("TOP_K", 1, sort::top_k),
    ("TOP_K_MASK", 5, mask::lower),
];
