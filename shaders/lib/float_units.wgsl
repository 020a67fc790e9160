// Units of the float operand `{{ n }}`; see units.wgsl.
#set paired = o.wide and o.bytes == 2
fn {{ n }}_columns(unit: u32) -> vec2<u32> { return unit * 8 + vec2(0u, 4u); }

fn {{ n }}_fetch(row: u32, unit: u32, count: u32) -> Raw {
    var raw: Raw;
#if o.wide and o.bytes == 1
    raw.head = vec4({{ n }}_word(row + unit * 8), {{ n }}_word(row + unit * 8 + 4), 0, 0);
#elif o.wide
    raw.head = {{ n }}_vector((row + unit * 8) * {{ o.bytes }});
#if not paired
    raw.tail = {{ n }}_vector((row + unit * 8 + 4) * 4);
#endif
#else
    raw.head = bitcast<vec4<u32>>({{ n }}_quad(row, unit * 8, count));
    raw.tail = bitcast<vec4<u32>>({{ n }}_quad(row, unit * 8 + 4, count));
#endif
    return raw;
}

fn {{ n }}_values(raw: Raw, unit: u32) -> array<vec4<f32>, 2> {
#if paired
    return array({{ n }}_from_words(raw.head.x, raw.head.y), {{ n }}_from_words(raw.head.z, raw.head.w));
#elif o.wide and o.bytes == 1
    return array({{ n }}_from_word(raw.head.x), {{ n }}_from_word(raw.head.y));
#else
    return array(bitcast<vec4<f32>>(raw.head), bitcast<vec4<f32>>(raw.tail));
#endif
}

#if uses_matrices
fn {{ n }}_halves(raw: Raw, unit: u32) -> array<vec4<f16>, 2> {
#if paired and o.format == "f16"
    return array(bitcast<vec4<f16>>(raw.head.xy).xzyw, bitcast<vec4<f16>>(raw.head.zw).xzyw);
#else
    let values = {{ n }}_values(raw, unit);
    return array(vec4<f16>(values[0].xzyw), vec4<f16>(values[1].xzyw));
#endif
}
#endif
