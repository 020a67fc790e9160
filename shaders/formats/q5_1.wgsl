// Q5_1: f16 scale, f16 minimum, 32 fifth bits | 16 bytes of nibbles.
#extends "lib/quant_units.wgsl"
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.head.y = {{ n }}_word(block.extra + 4);
    raw.low = {{ n }}_run(block.body + skip);
#endblock
#block unpack
    let range = unpack2x16float(raw.head.x);
    let low = byte_fields(raw.low, 0, 4) | (spread_bits(raw.head.y >> skip) << Run(4));
    let high = byte_fields(raw.low, 4, 4) | (spread_bits(raw.head.y >> (16 + skip)) << Run(4));
    return Quants(low, high, range.xx, -range.yy);
#endblock
