//! Tests of the engine through its Rust interface. Those in `execution` need an adapter; the rest need none.

mod browser_shaders;
mod builder;
mod choice;
mod devices;
mod execution;
mod families;
mod layers;
mod layouts;
mod limits;
mod ordering;
mod parted_input;
mod planning;
mod recurrent_layer;
mod shaders;
