//! Made-up devices, one for each tier that the planner tells apart.

use ggml_wgpu::caps::Caps;

pub const DISCRETE: Caps = Caps {
    f16: true,
    subgroup: 32,
    matrix: Some(16),
    scalar_tiles: false,
    immediate_bytes: 256,
    max_threads: 1024,
    shared_bytes: 48 << 10,
    storage_bindings: 1 << 20,
    max_binding: (1 << 31) - 4,
    max_buffer: 1 << 32,
    cores: 132,
};

/// Subgroups whose width is not known in advance, and so no matrices.
pub const INTEGRATED: Caps =
    Caps { subgroup: 4, matrix: None, shared_bytes: 32 << 10, storage_bindings: 31, cores: 24, ..DISCRETE };

pub const SOFTWARE: Caps = Caps { subgroup: 8, matrix: Some(8), max_binding: 128 << 20, cores: 4, ..INTEGRATED };

pub const APPLE: Caps = Caps { subgroup: 32, matrix: Some(8), scalar_tiles: true, ..INTEGRATED };

pub const ALL: [Caps; 5] = [DISCRETE, INTEGRATED, APPLE, SOFTWARE, Caps::BASELINE];
