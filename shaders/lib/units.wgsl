// Kernels read rows of any format in units: two runs of neighbouring values that one thread can load cheaply.
// A run of a quantised format holds {{ run_quads * 4 }} values here; a run of floats always holds four.
// For each decoded operand `n` there are:
//   n_fetch(row, unit, count) -> Raw   the loads alone, so that they can be issued early
//   n_columns(unit) -> vec2<u32>       where in the row the two runs start
//   n_values(raw, unit)                the quads of both runs as f32
//   n_halves(raw, unit)                the same as f16, each quad in the order x, z, y, w, which is the cheapest
//   n_quants(raw, unit) -> Quants      quantised formats only

// One byte for each value of a run.
alias Run = {{ "vec4<u32>" if run_quads == 4 else "u32" }};

// Each format uses the fields it needs; the compiler drops the rest. Picking bytes out of a word would wait for
// its load, so that is left to the decoder, and `phase` keeps the addresses that it needs.
struct Raw { low: Run, high: Run, head: vec4<u32>, tail: vec4<u32>, phase: Block }

// value = scale * byte - offset, with one scale and offset for each run. Bytes are signed.
struct Quants { low: Run, high: Run, scale: vec2<f32>, offset: vec2<f32> }

// Byte addresses of the two parts of a block: the part that is a multiple of 16 bytes, and the rest.
struct Block { body: u32, extra: u32 }

// The f16 at address `at`, out of the word that holds it.
fn half_in(word: u32, at: u32) -> f32 { return unpack2x16float(word >> (at * 8 % 32)).x; }

// The same for a byte, and for four bytes at an even address out of the words that hold their ends.
fn byte_in(word: u32, at: u32) -> u32 { return (word >> (at * 8 % 32)) & 0xff; }
fn word_in(first: u32, last: u32, at: u32) -> u32 { return select((first >> 16) | (last << 16), first, at % 4 == 0); }

// The `width` bits of each byte that start at bit `shift`.
fn byte_fields(bytes: Run, shift: u32, width: u32) -> Run {
    return (bytes >> Run(shift)) & Run(0x01010101u * ((1u << width) - 1));
}

// Two runs of nibbles, each worth `scale * nibble - offset`.
fn nibble_quants(bytes: Run, scale: vec2<f32>, offset: vec2<f32>) -> Quants {
#if uses_matrices
    return Quants(byte_fields(bytes, 0, 4), byte_fields(bytes, 4, 4), scale, offset);
#else
    // Left where they are, the high nibbles make signed bytes of 16 * (nibble - 8). That saves the shifts, but
    // a sixteenth of the scale could be too small for f16.
    let high = (bytes & Run(0xf0f0f0f0)) ^ Run(opaque(0x80808080));
    return Quants(byte_fields(bytes, 0, 4), high, scale * vec2(1.0, 0.0625), offset - vec2(0.0, 8.0 * scale.y));
#endif
}

// Moves each low bit of `bits` to the low bit of a byte.
fn spread_bits(bits: u32) -> Run {
    let nibbles = (Run(bits) >> {{ "Run(0, 4, 8, 12)" if run_quads == 4 else "0" }}) & Run(15);
    return (nibbles * Run(0x00204081)) & Run(0x01010101);
}
