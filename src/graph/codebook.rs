//! The tables that some formats index. They are the host's, and kernels read them from one buffer.

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Codebook {
    /// As `ggml-common.h` has it.
    name: &'static str,
    /// Its size in the buffer.
    bytes: u64,
}

/// Sixteen signed bytes on the host. The buffer has a word for each pair of nibbles, which halves the look-ups.
pub const IQ4: &Codebook = &Codebook { name: "kvalues_iq4nl", bytes: 256 * 4 };
pub const IQ3_XXS: &Codebook = &Codebook { name: "iq3xxs_grid", bytes: 256 * 4 };
pub const IQ3_S: &Codebook = &Codebook { name: "iq3s_grid", bytes: 512 * 4 };
pub const IQ2_XXS: &Codebook = &Codebook { name: "iq2xxs_grid", bytes: 256 * 8 };
pub const IQ2_XS: &Codebook = &Codebook { name: "iq2xs_grid", bytes: 512 * 8 };
pub const IQ2_S: &Codebook = &Codebook { name: "iq2s_grid", bytes: 1024 * 8 };
pub const IQ1: &Codebook = &Codebook { name: "iq1s_grid", bytes: 2048 * 8 };

/// In the order of the buffer.
const ALL: [&Codebook; 7] = [IQ4, IQ3_XXS, IQ3_S, IQ2_XXS, IQ2_XS, IQ2_S, IQ1];

impl Codebook {
    pub fn offset(&self) -> u64 {
        ALL.iter().take_while(|other| other.name != self.name).map(|other| other.bytes).sum()
    }
}

pub fn buffer_bytes() -> u64 {
    ALL.iter().map(|codebook| codebook.bytes).sum()
}

/// Lays the buffer out from the host's tables. `None` if one of them has another size than the kernels expect.
pub fn buffer_contents<'a>(table_named: impl Fn(&str) -> &'a [u8]) -> Option<Vec<u8>> {
    let tables = ALL.into_iter().map(|codebook| {
        let table = table_named(codebook.name);
        let entries: Vec<u8> = match codebook == IQ4 {
            true => table.iter().flat_map(|&high| table.iter().flat_map(move |&low| [low, 0, high, 0])).collect(),
            false => table.to_vec(),
        };
        (entries.len() as u64 == codebook.bytes).then_some(entries)
    });
    Some(tables.collect::<Option<Vec<_>>>()?.concat())
}
