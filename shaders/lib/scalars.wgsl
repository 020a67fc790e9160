// The values of operand `{{ n }}` as f32, one at a time or in quads: four neighbours in a row.
#set step = "p." ~ n ~ "_stride0" if 0 in o.strides else "1u"
#set piece = {1: "byte", 2: "half", 4: "word", 8: "word"}[o.bytes]

#if bindings[o.binding].element != "f16"
#if o.kind == "integer"
// The low 32 bits, for 64-bit integers.
fn {{ n }}_integer(offset: u32) -> i32 {
    return extractBits(i32({{ n }}_{{ piece }}(offset * {{ o.bytes }})), 0, {{ [o.bytes * 8, 32]|min }});
}
#endif

#if o.format == "f8_e4m3"
// Moved into an f16, the bits are worth 2^-8 of their value. Only all ones carry into the bit that makes a NaN.
fn {{ n }}_from_word(word: u32) -> vec4<f32> {
    let bytes = vec2(word, word >> 8);
    let magnitudes = (bytes & vec2(0x007f007fu)) << vec2(7u);
    let halves = magnitudes | ((magnitudes + 0x00800080) & vec2(0x40004000u)) | ((bytes & vec2(0x00800080u)) << vec2(8u));
    return vec4(unpack2x16float(halves.x), unpack2x16float(halves.y)).xzyw * 256.0;
}
#endif

fn {{ n }}_from_bits(bits: u32) -> f32 {
#if o.format == "f32"
    return bitcast<f32>(bits);
#elif o.format == "f16"
    return unpack2x16float(bits).x;
#elif o.format == "bf16"
    return bitcast<f32>(bits << 16);
#elif o.format == "f8_e4m3"
    return {{ n }}_from_word(bits).x;
#else
    return f32(extractBits(i32(bits), 0, {{ [o.bytes * 8, 32]|min }}));
#endif
}

fn {{ n }}_get(offset: u32) -> f32 { return {{ n }}_from_bits({{ n }}_{{ piece }}(offset * {{ o.bytes }})); }

#if o.bytes == 2
fn {{ n }}_from_words(a: u32, b: u32) -> vec4<f32> {
#if o.format == "f16"
    return vec4(unpack2x16float(a), unpack2x16float(b));
#else
    return vec4({{ n }}_from_bits(a), {{ n }}_from_bits(a >> 16), {{ n }}_from_bits(b), {{ n }}_from_bits(b >> 16));
#endif
}
#endif

#set vectors = o.wide and o.kind == "float"
// A quad that lies wholly within the row. `column` is a multiple of four.
fn {{ n }}_inner_quad(row: u32, column: u32) -> vec4<f32> {
#if vectors and o.bytes == 4
    return bitcast<vec4<f32>>({{ n }}_vector((row + column) * 4));
#elif vectors and o.bytes == 1
    return {{ n }}_from_word({{ n }}_word(row + column));
#elif vectors
    return {{ n }}_from_words({{ n }}_word((row + column) * 2), {{ n }}_word((row + column) * 2 + 4));
#else
    return vec4({% for i in range(4) %}{{ n }}_get(row + (column + {{ i }}) * {{ step }}), {% endfor %});
#endif
}

// Any quad: columns from `count` on read as zero.
fn {{ n }}_quad(row: u32, column: u32, count: u32) -> vec4<f32> {
#if vectors
    // Loading first and selecting after lets the compiler batch the loads of several calls.
    return select(vec4(0.0), {{ n }}_inner_quad(row, min(column, count - 4)), column < count);
#else
    let columns = column + vec4(0u, 1u, 2u, 3u);
    let at = row + min(columns, vec4(count - 1)) * {{ step }};
    let values = vec4({{ n }}_get(at.x), {{ n }}_get(at.y), {{ n }}_get(at.z), {{ n }}_get(at.w));
    return select(vec4(0.0), values, columns < vec4(count));
#endif
}
#endif

#if o.written
fn {{ n }}_to_bits(value: f32) -> u32 {
#if o.format == "f32"
    return bitcast<u32>(value);
#elif o.format == "f16"
    return pack2x16float(vec2(value, 0.0));
#elif o.format == "bf16"
    let bits = bitcast<u32>(value);
    let is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return select((bits + 0x7fff + ((bits >> 16) & 1)) >> 16, (bits >> 16) | 64, is_nan);
#elif o.format == "f8_e4m3"
    // Ties go to even, and whatever is too large becomes 448.
    let bits = bitcast<u32>(value) & 0x7fffffff;
    let normal = min((bits + 0x7ffff + ((bits >> 20) & 1)) >> 20, (120 << 3) + 0x7e) - (120 << 3);
    let magnitude = select(normal, u32(round(min(abs(value), 1.0) * 512.0)), bits < (121 << 23));
    return select(magnitude | ((bitcast<u32>(value) >> 24) & 0x80), 0x7f, bits > 0x7f800000);
#else
    return u32(i32(value));
#endif
}

#if not o.wide
fn {{ n }}_set(offset: u32, value: f32) { {{ n }}_set_{{ piece }}(offset * {{ o.bytes }}, {{ n }}_to_bits(value)); }
#endif

// `column` is a multiple of four below `count`.
fn {{ n }}_set_quad(row: u32, column: u32, count: u32, values: vec4<f32>) {
#if o.wide
    let words = vec4({{ n }}_to_bits(values.x), {{ n }}_to_bits(values.y), {{ n }}_to_bits(values.z), {{ n }}_to_bits(values.w));
#if o.bytes == 4
    {{ n }}_set_vector((row + column) * 4, words);
#elif bindings[o.binding].element != "vec4<u32>"
    {{ n }}_set_word((row + column) * 2, insertBits(words.x, words.y, 16, 16));
    {{ n }}_set_word((row + column) * 2 + 4, insertBits(words.z, words.w, 16, 16));
#endif
#else
#for i in range(4)
    if column + {{ i }} < count { {{ n }}_set(row + (column + {{ i }}) * {{ step }}, values[{{ i }}]); }
#endfor
#endif
}
#endif
