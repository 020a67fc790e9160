// Q5_0: f16 scale, 32 fifth bits | 16 bytes of nibbles.
#extends "lib/quant_units.wgsl"
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.head.y = {{ n }}_word(block.extra + 4);
    raw.low = {{ n }}_run(block.body + skip);
#endblock
#block unpack
    let scale = vec2(half_in(raw.head.x, raw.phase.extra));
    let fifth = select(raw.head.y, (raw.head.x >> 16) | (raw.head.y << 16), raw.phase.extra % 4 == 0);
    let low = byte_fields(raw.low, 0, 4) | (spread_bits(fifth >> skip) << Run(4));
    let high = byte_fields(raw.low, 4, 4) | (spread_bits(fifth >> (16 + skip)) << Run(4));
    return Quants(low, high, scale, 16 * scale);
#endblock
