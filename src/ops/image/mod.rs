//! Images and audio: convolutions, pooling, resampling and padding.

use super::Op;

pub const OPS: &[Op] = &[];
