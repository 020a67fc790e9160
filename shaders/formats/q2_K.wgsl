// Q2_K: 16 bytes that each hold a run's scale and minimum, bit pairs as in TQ2_0 | f16 scale, f16 scale of minima.
#extends "formats/tq2_0.wgsl"
#block load_factors
    raw.head.x = {{ n }}_word(block.extra);
    raw.head.y = {{ n }}_body_word(block.body + part / 2 * 4);
#endblock
#block join
    let factors = unpack2x16float(raw.head.x);
    let bytes = vec2(raw.head.y) >> (part % 2 * 8 + vec2(0u, 16u));
    return Quants(low, high, factors.x * vec2<f32>(bytes & vec2(0x0fu)), factors.y / 16 * vec2<f32>(bytes & vec2(0xf0u)));
#endblock
