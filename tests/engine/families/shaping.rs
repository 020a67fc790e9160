use crate::builder::Builder;

pub fn add(_b: &mut Builder) {}
