//! Lowers single ops to launches. Declining here is what `supports_op` reports.

mod attention;
pub mod copy;
pub mod elementwise;
pub mod formula;
mod image;
mod known;
mod ordering;
pub mod product;
pub mod recurrent;
pub mod rope;
pub mod routing;
pub mod rows;
mod shaping;
mod sleep;
mod training;

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::graph::{MAX_PARAMS, NodeRef};
use crate::plan::{Declined, Plan, Planned, require};

/// An op's name, how many sources it may have, and the function that accepts and plans it.
type Op = (&'static str, usize, fn(&mut Plan, NodeRef) -> Planned);

const TRANSFORMER_OPS: &[Op] = &[
    ("ADD_ID", 3, elementwise::add_id),
    ("CONCAT", 2, copy::concat),
    ("CONT", 1, copy::duplicate),
    ("CPY", 2, copy::duplicate),
    ("DUP", 1, copy::duplicate),
    ("FLASH_ATTN_EXT", 6, attention::lower),
    ("GET_ROWS", 2, copy::get_rows),
    ("L2_NORM", 1, rows::norm),
    ("MEAN", 1, rows::sum_rows),
    ("MUL_MAT", 2, product::lower),
    ("MUL_MAT_ID", 3, product::lower),
    ("NORM", 1, rows::norm),
    ("REPEAT", 1, copy::repeat),
    ("RMS_NORM", 1, rows::norm),
    ("ROPE", 3, rope::lower),
    ("ROPE_BACK", 3, rope::lower),
    ("SET_ROWS", 3, copy::set_rows),
    ("SOFT_MAX", 3, rows::soft_max),
    ("SUM_ROWS", 1, rows::sum_rows),
];

static OPS: LazyLock<HashMap<&str, Op>> = LazyLock::new(|| {
    let families =
        [TRANSFORMER_OPS, image::OPS, ordering::OPS, recurrent::OPS, shaping::OPS, sleep::OPS, training::OPS];
    let elementwise =
        formula::elementwise_ops().map(|name| -> Op { (name, formula::source_count(name), elementwise::lower) });
    families.into_iter().flatten().copied().chain(elementwise).map(|op| (op.0, op)).collect()
});

/// Declines an op, a source or a parameter that is newer than this code, which would otherwise be passed over.
pub fn require_known(node: NodeRef) -> Planned {
    let &(_, sources, _) = OPS.get(node.op).ok_or(Declined::Because("the op has no kernel"))?;
    require(node.sources[sources..].iter().all(Option::is_none), "the op has a source that is unknown here")?;
    let mut set = (0..MAX_PARAMS).filter(|&index| node.params[index] != 0);
    require(set.all(|index| known::is_known_param(node.op, index)), "the op has a parameter that is unknown here")
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    require_known(node)?;
    OPS[node.op].2(plan, node)
}
