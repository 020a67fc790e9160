//! Lowers single ops to launches. Declining here is what `supports_op` reports.

mod attention;
pub mod copy;
pub mod elementwise;
pub mod product;
pub mod rope;
pub mod rows;

use crate::graph::NodeRef;
use crate::plan::{Declined, Plan, Planned, require};

type Lower = fn(&mut Plan, NodeRef) -> Planned;

/// The function for an op, and how many sources it knows of.
fn lowering(op: &str) -> Option<(Lower, usize)> {
    Some(match op {
        "ADD_ID" => (elementwise::add_id, 3),
        "ARGSORT" => (rows::argsort, 1),
        "CONCAT" => (copy::concat, 2),
        "CONT" | "CPY" | "DUP" => (copy::duplicate, 2),
        "FLASH_ATTN_EXT" => (attention::lower, 6),
        "GET_ROWS" => (copy::get_rows, 2),
        "L2_NORM" | "NORM" | "RMS_NORM" => (rows::norm, 1),
        "MEAN" | "SUM_ROWS" => (rows::sum_rows, 1),
        "MUL_MAT" | "MUL_MAT_ID" => (product::lower, 3),
        "REPEAT" => (copy::repeat, 1),
        "ROPE" | "ROPE_BACK" => (rope::lower, 3),
        "SET_ROWS" => (copy::set_rows, 3),
        "SOFT_MAX" => (rows::soft_max, 3),
        _ if elementwise::Formula::exists(op) => (elementwise::lower, 2),
        _ => return None,
    })
}

pub fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let (lower, sources) = lowering(node.op).ok_or(Declined::Because("the op has no kernel"))?;
    require(node.sources[sources..].iter().all(Option::is_none), "the op has a source that is unknown here")?;
    lower(plan, node)
}
