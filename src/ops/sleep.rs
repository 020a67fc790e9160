//! The op that only takes time, with which hosts test their scheduling.

use std::time::Duration;

use super::Op;
use crate::graph::NodeRef;
use crate::plan::{Declined, Plan, Planned};

pub(super) const OPS: &[Op] = &[("SLEEP", 1, lower)];

/// WGSL has no clock, so this is a pause between submissions. The result is a view of the source.
fn lower(plan: &mut Plan, node: NodeRef) -> Planned {
    let microseconds = node.params[0].try_into().map_err(|_| Declined::Because("the duration is negative"))?;
    plan.pause(Duration::from_micros(microseconds));
    Ok(())
}
