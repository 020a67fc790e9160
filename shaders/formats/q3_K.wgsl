// Q3_K: 32 bytes of third bits as Q5_K's fifth, bit pairs as in TQ2_0 | 12 bytes of 6-bit scales, f16 scale.
// The scales have their low nibbles in 8 bytes, and their upper bit pairs in 4.
#extends "formats/tq2_0.wgsl"
#block load_factors
    raw.high = {{ n }}_run(block.body + part % 2 * 16 + skip);
    let upper = block.extra + 8 + part % 2;
    let lower = block.extra + (part & 2) * 2 + part % 2;
    raw.head.x = {{ n }}_word(block.extra + 12);
    raw.tail = vec4({{ n }}_word(lower), {{ n }}_word(lower + 2), {{ n }}_word(upper), {{ n }}_word(upper + 2));
#endblock
#block join
    let shifts = (raw.phase.extra + part % 2 + vec2(0u, 2u)) % 4 * 8;
    let lower = (raw.tail.xy >> (shifts + (part & 4))) & vec2(15u);
    let upper = (raw.tail.zw >> (shifts + (part & 6))) & vec2(3u);
    let scale = half_in(raw.head.x, raw.phase.extra) * (vec2<f32>(lower + upper * 16) - 32);
    let third = raw.high >> Run(part & 6);
    return Quants(low | ((third << Run(2)) & Run(0x04040404)), high | ((third << Run(1)) & Run(0x04040404)), scale, 4 * scale);
#endblock
