// Q1_0: f16 scale | 128 bits, each set for plus the scale and clear for minus.
#extends "lib/quant_units.wgsl"
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.head.y = {{ n }}_body_word(block.body + part * 4);
#endblock
#block unpack
    let scale = vec2(half_in(raw.head.x, raw.phase.extra));
    return Quants(spread_bits(raw.head.y >> skip), spread_bits(raw.head.y >> (16 + skip)), 2 * scale, scale);
#endblock
