// Q4_1: f16 scale, f16 minimum | 16 bytes of nibbles.
#extends "lib/quant_units.wgsl"
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.low = {{ n }}_run(block.body + skip);
#endblock
#block unpack
    let range = unpack2x16float(raw.head.x);
    return nibble_quants(raw.low, range.xx, -range.yy);
#endblock
