//! How values are stored. The bit layout of each quantised format is in `shaders/formats`.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Float,
    Integer,
    Quant,
    Unknown,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// As `ggml_type_name` has it.
    pub name: &'static str,
    pub kind: Kind,
    /// Values in a block.
    pub block: u64,
    /// Bytes in a block.
    pub bytes: u64,
    /// The bytes of a block that are read 16 at a time. The rest lie wholly before or after them.
    pub body: Range<u64>,
    /// The shader under `shaders/encoders` that writes this format.
    pub encoder: Option<&'static str>,
}

/// Packing gathers the bodies of this many blocks, which aligns them all to 16 bytes.
pub const BUNDLE_BLOCKS: u64 = 16;

const fn scalar(name: &'static str, kind: Kind, bytes: u64) -> Format {
    Format { name, kind, block: 1, bytes, body: 0..bytes, encoder: None }
}

const fn quant(name: &'static str, block: u64, bytes: u64, body: Range<u64>, encoder: Option<&'static str>) -> Format {
    Format { name, kind: Kind::Quant, block, bytes, body, encoder }
}

pub const F32: &Format = &scalar("f32", Kind::Float, 4);
pub const F16: &Format = &scalar("f16", Kind::Float, 2);
pub const BF16: &Format = &scalar("bf16", Kind::Float, 2);
pub const I8: &Format = &scalar("i8", Kind::Integer, 1);
pub const I32: &Format = &scalar("i32", Kind::Integer, 4);
pub const I64: &Format = &scalar("i64", Kind::Integer, 8);
const UNKNOWN: &Format = &scalar("unknown", Kind::Unknown, 1);

pub const FORMATS: &[&Format] = &[
    F32,
    F16,
    BF16,
    I8,
    &scalar("i16", Kind::Integer, 2),
    I32,
    I64,
    &quant("q4_0", 32, 18, 2..18, Some("nibbles")),
    &quant("q4_1", 32, 20, 4..20, Some("nibbles")),
    &quant("q5_0", 32, 22, 6..22, Some("nibbles")),
    &quant("q5_1", 32, 24, 8..24, Some("nibbles")),
    &quant("q8_0", 32, 34, 2..34, Some("q8_0")),
    &quant("q4_K", 256, 144, 0..144, None),
    &quant("q5_K", 256, 176, 0..176, None),
    &quant("q6_K", 256, 210, 0..208, None),
];

impl Format {
    /// The host's sizes must agree too, so that a format that has changed is declined and not misread.
    pub fn find(name: &str, block: u64, bytes: u64) -> &'static Self {
        let known = FORMATS.iter().find(|format| (format.name, format.block, format.bytes) == (name, block, bytes));
        known.unwrap_or(&UNKNOWN)
    }

    pub fn is_float(&self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_quant(&self) -> bool {
        self.kind == Kind::Quant
    }

    /// Whether kernels can read it in units of real values.
    pub fn is_decodable(&self) -> bool {
        self.is_float() || self.is_quant()
    }

    pub fn gains_from_packing(&self) -> bool {
        self.is_quant() && !self.bytes.is_multiple_of(16)
    }

    pub fn row_bytes(&self, values: u64) -> u64 {
        values / self.block * self.bytes
    }
}
