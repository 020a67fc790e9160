//! An op's request to run a kernel, in terms of tensors.

use super::tuning;
use crate::graph::{Shape, Tensor};
use crate::kernels::{Choice, Name, ParamType};

/// How a kernel reaches an operand, which decides the accessors that it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// One value at a time.
    Values,
    /// Four neighbouring values at a time.
    Quads,
    /// Decoded, as in `shaders/lib/units.wgsl`.
    Units,
    /// Raw aligned words.
    Words,
    /// Raw 16-byte vectors, which the op has checked are aligned.
    Vectors,
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub name: Name,
    pub tensor: Tensor,
    pub access: Access,
    pub written: bool,
    /// Whether a result may lie exactly on top of it, or of one of its matrices: each value is read only by the thread
    /// that replaces it.
    pub replaceable: bool,
    /// The last axis that the kernel indexes.
    pub last_axis: usize,
}

impl Operand {
    pub fn gives_way_to(&self, result: &Tensor) -> bool {
        let tensor = &self.tensor;
        let matrices = (0..tensor.shape[2]).map(|index| tensor.slice(2, index..index + 1));
        self.replaceable && [*tensor].into_iter().chain(matrices).any(|part| part.coincides_with(result))
    }

    pub fn is_wide(&self) -> bool {
        let (tensor, format) = (&self.tensor, self.tensor.format);
        let in_vectors = |values: u64| {
            tensor.has_contiguous_rows() && tensor.rows_align_to(16) && tensor.shape[0].is_multiple_of(values)
        };
        match self.access {
            Access::Values | Access::Words => false,
            Access::Vectors => true,
            Access::Units if format.is_quant() => tensor.packed || (!format.gains_from_packing() && in_vectors(1)),
            Access::Units => in_vectors(8),
            Access::Quads if self.written => {
                (format.bytes == 4 || (format.bytes == 2 && format.is_float())) && in_vectors(4)
            }
            Access::Quads => format.is_float() && in_vectors(4),
        }
    }

    /// A quad of 16-bit values is only half a vector.
    pub fn fills_vectors(&self) -> bool {
        self.is_wide() && !(self.written && self.access == Access::Quads && self.tensor.format.bytes == 2)
    }

    pub fn needs_codebook(&self) -> bool {
        self.tensor.format.codebook.is_some() && (self.written || self.access == Access::Units)
    }

    pub fn writes_part_of_a_word(&self) -> bool {
        let in_words = self.access == Access::Words || self.is_wide();
        self.written && !in_words && (self.tensor.format.is_quant() || self.tensor.format.bytes < 4)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    pub kind: ParamType,
    pub words: [u64; 4],
    /// Whether it stays a parameter in a specialised kernel.
    pub varies: bool,
}

impl Param {
    fn new(kind: ParamType, words: [u64; 4]) -> Self {
        Self { kind, words, varies: false }
    }
}

impl From<u64> for Param {
    fn from(value: u64) -> Self {
        Self::new(ParamType::U32(1), [value, 0, 0, 0])
    }
}

impl From<f32> for Param {
    fn from(value: f32) -> Self {
        Self::new(ParamType::F32, [value.to_bits().into(), 0, 0, 0])
    }
}

impl From<[u64; 2]> for Param {
    fn from([x, y]: [u64; 2]) -> Self {
        Self::new(ParamType::U32(2), [x, y, 0, 0])
    }
}

impl From<Shape> for Param {
    fn from(words: Shape) -> Self {
        Self::new(ParamType::U32(4), words)
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: &'static str,
    pub threads: u64,
    pub groups: u64,
    pub work: u64,
    pub options: Vec<(Name, Choice)>,
    pub params: Vec<(Name, Param)>,
    pub operands: Vec<Operand>,
    /// See [`Launch::specialise`].
    pub varying: Option<&'static [&'static str]>,
    last_axis: usize,
}

impl Launch {
    pub fn new(kernel: &'static str, threads: u64) -> Self {
        // Room for most launches: growing these was a good part of planning.
        let (options, params, operands) = (Vec::with_capacity(16), Vec::with_capacity(12), Vec::with_capacity(6));
        Self { kernel, threads, groups: 1, work: 0, options, params, operands, varying: None, last_axis: 3 }
    }

    pub fn groups(&mut self, groups: u64) -> &mut Self {
        self.groups = groups;
        self
    }

    /// For a kernel that may run for long on few bytes: its multiply-adds. Call it after choosing the options.
    pub fn work(&mut self, multiply_adds: u64) -> &mut Self {
        let on_matrices = self.options.contains(&("uses_matrices".into(), true.into()));
        self.work = multiply_adds / if on_matrices { tuning::MATRIX_SPEEDUP } else { 1 };
        self
    }

    /// Enough workgroups for this many threads.
    pub fn items(&mut self, items: u64) -> &mut Self {
        self.groups(items.div_ceil(self.threads))
    }

    /// A value that is compiled into the kernel. Each new one costs a compilation.
    pub fn option(&mut self, name: impl Into<Name>, choice: impl Into<Choice>) -> &mut Self {
        self.options.push((name.into(), choice.into()));
        self
    }

    /// A value that the kernel reads as `p.<name>`.
    pub fn param(&mut self, name: impl Into<Name>, value: impl Into<Param>) -> &mut Self {
        self.params.push((name.into(), value.into()));
        self
    }

    /// A parameter that is never compiled in.
    pub fn varying_param(&mut self, name: impl Into<Name>, value: impl Into<Param>) -> &mut Self {
        self.param(name, Param { varies: true, ..value.into() })
    }

    /// Compiles in every parameter and stride but those of the named parameters and operands. For launches that
    /// recur with the same values, and are so short that working out addresses is a good part of them.
    pub fn specialise(&mut self, varying: &'static [&'static str]) -> &mut Self {
        self.varying = Some(varying);
        self
    }

    /// Spares the operands that follow their strides beyond this axis.
    pub fn last_axis(&mut self, axis: usize) -> &mut Self {
        self.last_axis = axis;
        self
    }

    fn operand(&mut self, name: Name, tensor: &Tensor, access: Access, written: bool) -> &mut Operand {
        let last_axis = self.last_axis;
        self.operands.push(Operand { name, tensor: *tensor, access, written, replaceable: false, last_axis });
        self.operands.last_mut().expect("one was just added")
    }

    pub fn reads(&mut self, name: impl Into<Name>, tensor: &Tensor, access: Access) -> &mut Self {
        self.operand(name.into(), tensor, access, false);
        self
    }

    /// Reads a tensor that a result may replace; see [`Operand::replaceable`].
    pub fn consumes(&mut self, name: impl Into<Name>, tensor: &Tensor, access: Access) -> &mut Self {
        self.operand(name.into(), tensor, access, false).replaceable = true;
        self
    }

    /// Reads a tensor of one row.
    pub fn reads_list(&mut self, name: impl Into<Name>, tensor: &Tensor, access: Access) -> &mut Self {
        self.operand(name.into(), tensor, access, false).last_axis = 0;
        self
    }

    pub fn writes(&mut self, name: impl Into<Name>, tensor: &Tensor, access: Access) -> &mut Self {
        self.operand(name.into(), tensor, access, true);
        self
    }
}
