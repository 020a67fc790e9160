//! Everything that a kernel's text depends on, besides the device.

use std::fmt;

use crate::graph::Format;

/// An identifier in a shader, with a number if the kernel has several of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub &'static str, pub Option<usize>);

impl From<&'static str> for Name {
    fn from(name: &'static str) -> Self {
        Self(name, None)
    }
}

impl From<(&'static str, usize)> for Name {
    fn from((name, number): (&'static str, usize)) -> Self {
        Self(name, Some(number))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)?;
        self.1.map_or(Ok(()), |number| write!(f, "{number}"))
    }
}

/// A value that a template can branch or loop on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    Flag(bool),
    Number(u64),
    Text(&'static str),
}

impl From<bool> for Choice {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<u64> for Choice {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<&'static str> for Choice {
    fn from(text: &'static str) -> Self {
        Self::Text(text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParamType {
    F32,
    /// A scalar or a vector of this many words.
    U32(usize),
}

impl ParamType {
    pub fn words(self) -> usize {
        match self {
            Self::F32 => 1,
            Self::U32(words) => words,
        }
    }
}

/// What a binding is an array of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Element {
    Vector,
    Word,
    Half,
    /// For writing less than a word without 16-bit storage.
    Atomic,
    /// Pairs of words of the codebooks.
    Codes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BindingKey {
    pub writable: bool,
    pub element: Element,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperandKey {
    pub name: Name,
    pub format: &'static Format,
    pub binding: usize,
    /// The axes whose strides are parameters.
    pub strided: [bool; 4],
    /// Whether it is accessed 16 aligned bytes at a time.
    pub wide: bool,
    pub written: bool,
    pub decodes: bool,
    pub packed: bool,
}

impl OperandKey {
    pub fn strided_axes(&self) -> impl Iterator<Item = usize> {
        (0..4).filter(|&axis| self.strided[axis])
    }
}

/// The parameter block holds `params`, then the group count, then each operand's start and strides.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    /// The template under `shaders/kernels`.
    pub kernel: &'static str,
    pub threads: u64,
    pub options: Vec<(Name, Choice)>,
    pub params: Vec<(Name, ParamType)>,
    pub operands: Vec<OperandKey>,
    pub bindings: Vec<BindingKey>,
    /// Whether the parameters are immediates, and not a uniform buffer.
    pub immediates: bool,
    /// For a specialised kernel, the value of each word of the parameter block that is compiled in.
    pub fixed: Vec<Option<u32>>,
}

impl Key {
    /// The kernel with its formats, for people.
    pub fn label(&self) -> String {
        let mut words = vec![self.kernel];
        for operand in self.operands.iter().filter(|operand| operand.decodes) {
            words.push(operand.format.name);
        }
        words.join(" ")
    }
}
