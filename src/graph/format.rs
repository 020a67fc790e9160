//! How values are stored. The bit layout of each quantised format is in `shaders/formats`.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use super::codebook::{self, Codebook};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Float,
    Integer,
    Quant,
    Unknown,
}

#[derive(Debug, Eq)]
pub struct Format {
    /// As `ggml_type_name` has it.
    pub name: &'static str,
    pub kind: Kind,
    /// Values in a block.
    pub block: u64,
    /// Bytes in a block.
    pub bytes: u64,
    /// The bytes of a block that are read 16 at a time. The rest lie wholly before or after them.
    /// Empty if the fields allow no such cut; then the format is never packed.
    pub body: Range<u64>,
    /// The shader under `shaders/encoders` that writes this format.
    pub encoder: Option<&'static str>,
    pub codebook: Option<&'static Codebook>,
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.name == other.name
    }
}

impl Hash for Format {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// Packing gathers the bodies of this many blocks, which aligns them all to 16 bytes.
pub const BUNDLE_BLOCKS: u64 = 16;

const fn scalar(name: &'static str, kind: Kind, bytes: u64) -> Format {
    Format { name, kind, block: 1, bytes, body: 0..bytes, encoder: None, codebook: None }
}

const fn quant(name: &'static str, block: u64, bytes: u64, body: Range<u64>, encoder: Option<&'static str>) -> Format {
    Format { name, kind: Kind::Quant, block, bytes, body, encoder, codebook: None }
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
    &scalar("f8_e4m3", Kind::Float, 1),
    I8,
    &scalar("i16", Kind::Integer, 2),
    I32,
    I64,
    &quant("q1_0", 128, 18, 2..18, Some("q1_0")),
    &quant("q2_0", 64, 18, 2..18, Some("ternary")),
    &quant("q4_0", 32, 18, 2..18, Some("nibbles")),
    &quant("q4_1", 32, 20, 4..20, Some("nibbles")),
    &quant("q5_0", 32, 22, 6..22, Some("nibbles")),
    &quant("q5_1", 32, 24, 8..24, Some("nibbles")),
    &quant("q8_0", 32, 34, 2..34, Some("q8_0")),
    &quant("q2_K", 256, 84, 0..80, Some("k_affine")),
    &quant("q3_K", 256, 110, 0..96, Some("k_symmetric")),
    &quant("q4_K", 256, 144, 0..144, Some("k_affine")),
    &quant("q5_K", 256, 176, 0..176, Some("k_affine")),
    &quant("q6_K", 256, 210, 0..208, Some("k_symmetric")),
    &quant("tq1_0", 256, 54, 0..48, Some("ternary")),
    &quant("tq2_0", 256, 66, 0..64, Some("ternary")),
    &quant("mxfp4", 32, 17, 1..17, Some("fp4")),
    &quant("nvfp4", 64, 36, 4..36, Some("fp4")),
    &quant("iq1_s", 256, 50, 2..50, None).indexing(codebook::IQ1),
    &quant("iq1_m", 256, 56, 0..48, None).indexing(codebook::IQ1),
    &quant("iq2_xxs", 256, 66, 2..66, None).indexing(codebook::IQ2_XXS),
    &quant("iq2_xs", 256, 74, 0..0, None).indexing(codebook::IQ2_XS),
    &quant("iq2_s", 256, 82, 2..82, None).indexing(codebook::IQ2_S),
    &quant("iq3_xxs", 256, 98, 2..98, None).indexing(codebook::IQ3_XXS),
    &quant("iq3_s", 256, 110, 0..0, None).indexing(codebook::IQ3_S),
    &quant("iq4_nl", 32, 18, 2..18, Some("iq4")).indexing(codebook::IQ4),
    &quant("iq4_xs", 256, 136, 8..136, Some("iq4")).indexing(codebook::IQ4),
];

impl Format {
    const fn indexing(self, codebook: &'static Codebook) -> Self {
        Self { codebook: Some(codebook), ..self }
    }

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
        self.is_quant() && !self.body.is_empty() && !self.bytes.is_multiple_of(16)
    }

    pub fn row_bytes(&self, values: u64) -> u64 {
        values / self.block * self.bytes
    }
}
