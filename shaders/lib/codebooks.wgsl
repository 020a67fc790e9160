// Look-ups in the host's tables. `table` is an operand's `codebook`: where its table starts, in bytes.
// Grid functions serve the same quad of both runs of a unit; see quad_units.wgsl.

fn code_word(table: u32, index: u32) -> u32 { return memory{{ codebooks }}[table / 8 + index / 2][index % 2]; }

// From a grid with four values in an entry.
fn narrow_grid(table: u32, indices: vec2<u32>) -> vec2<u32> {
    return vec2(code_word(table, indices.x), code_word(table, indices.y));
}

// From a grid with eight. Whole entries are loaded, so that neighbouring quads share the load.
fn wide_grid(table: u32, indices: vec2<u32>, quad: u32) -> vec2<u32> {
    let low = memory{{ codebooks }}[table / 8 + indices.x];
    let high = memory{{ codebooks }}[table / 8 + indices.y];
    return select(vec2(low.x, high.x), vec2(low.y, high.y), quad % 2 == 1);
}

// Negates the bytes whose bit is set, out of eight `signs` that two quads share. No grid has a zero, so none carries.
fn with_signs(magnitudes: vec2<u32>, signs: vec2<u32>, quad: u32) -> vec2<u32> {
    let negative = (((signs >> vec2(quad % 2 * 4)) & vec2(15u)) * 0x00204081) & vec2(0x01010101u);
    return (magnitudes ^ (negative * 255)) + negative;
}

// Seven stored signs, and an eighth that makes their count even.
fn even_signs(bits: vec2<u32>) -> vec2<u32> {
    let stored = bits & vec2(0x7fu);
    return stored | (countOneBits(stored) << vec2(7u));
}

// The IQ4 levels of a word's four low nibbles, and of its high ones.
fn nibble_levels(table: u32, word: u32) -> vec2<u32> {
    let first = code_word(table, word & 0xff) | (code_word(table, (word >> 8) & 0xff) << 8);
    let second = code_word(table, (word >> 16) & 0xff) | (code_word(table, word >> 24) << 8);
    return vec2((first & 0xffff) | (second << 16), (first >> 16) | (second & 0xffff0000));
}
