//! A ggml backend over WebGPU.
//!
//! Data flows one way: `ffi` turns the host's tensors into a [`graph`]; [`plan`] turns that into dispatches, with
//! the help of `ops` and [`fusion`]; [`kernels`] writes their WGSL; and [`gpu`] runs them.

pub mod caps;
pub mod error;
#[cfg(feature = "glue")]
mod ffi;
pub mod fusion;
pub mod gpu;
pub mod graph;
pub mod kernels;
mod ops;
pub mod plan;
pub mod settings;
#[cfg(target_family = "wasm")]
mod web;
