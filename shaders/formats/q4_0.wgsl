// Q4_0: f16 scale | 16 bytes of nibbles.
#extends "lib/quant_units.wgsl"
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.low = {{ n }}_run(block.body + skip);
#endblock
#block unpack
    let scale = vec2(half_in(raw.head.x, raw.phase.extra));
    return nibble_quants(raw.low, scale, 8 * scale);
#endblock
