//! Nodes that between them need every kernel variant of a family of ops.

mod image;
mod ordering;
mod recurrent;
mod shaping;
mod training;

use crate::builder::Builder;

pub const ALL: [fn(&mut Builder); 5] = [image::add, ordering::add, recurrent::add, shaping::add, training::add];
