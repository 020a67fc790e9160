//! What a device can do, as far as planning needs to know.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caps {
    pub f16: bool,
    /// The narrowest that a subgroup can be; 1 without subgroups.
    pub subgroup: u64,
    /// The side of a cooperative matrix with f16 operands and f32 sums. Implies f16, and subgroups of one width.
    pub matrix: Option<u64>,
    /// Whether matrices can be loaded only through pointers to scalars, as on Metal.
    pub scalar_tiles: bool,
    pub immediate_bytes: u64,
    pub max_threads: u64,
    pub shared_bytes: u64,
    pub storage_bindings: usize,
    pub max_binding: u64,
    pub max_buffer: u64,
    /// Multiprocessors, or a guess. Only speed depends on it.
    pub cores: u64,
}

impl Caps {
    /// What every WebGPU device offers.
    pub const BASELINE: Self = Self {
        f16: false,
        subgroup: 1,
        matrix: None,
        scalar_tiles: false,
        immediate_bytes: 0,
        max_threads: 256,
        shared_bytes: 16 << 10,
        storage_bindings: 8,
        max_binding: 128 << 20,
        max_buffer: 256 << 20,
        cores: 16,
    };

    /// The optional features, in words.
    pub fn features(&self) -> String {
        let features = [
            self.f16.then(|| "f16".to_owned()),
            (self.subgroup > 1).then(|| format!("subgroups of {}", self.subgroup)),
            self.matrix.map(|side| format!("{side}x{side} matrices")),
        ];
        let features: Vec<_> = features.into_iter().flatten().collect();
        if features.is_empty() { "no optional feature".to_owned() } else { features.join(", ") }
    }
}
