// Q4_K: f16 scale, f16 scale of minima, 12 bytes of 6-bit scales and minima, 128 bytes of nibbles.
// Every 32 bytes hold two groups of 32 values: one in the low nibbles, one in the high.
#extends "lib/quant_units.wgsl"
{% block runs %}part / 2 * 4 + part % 2 + vec2(0u, 2u){% endblock %}
#block load
    raw.head = {{ n }}_sixteen(block.body);
    raw.low = {{ n }}_run(block.body + {{ o.bytes - 128 }} + part * 16 + skip);
#block load_fifth_bits
#endblock
#endblock
#block unpack
    // The first four groups have their 6 bits together; the last four have a nibble of the third word, and the
    // top bits of the first four's bytes. Only the shifts depend on the part.
    let late = part / 4;
    let shift = part / 2 % 2 * 16;
    let low = select(raw.head.yz, raw.head.ww, late == 1) >> vec2(shift, shift + 4 * late);
    let high = raw.head.yz >> vec2(shift + 2 * late);
    let pairs = high ^ ((low ^ high) & vec2(0x0f0fu));
    let factors = unpack2x16float(raw.head.x);
    let scale = vec2(factors.x, factors.x / 256) * vec2<f32>(pairs.xx & vec2(0x3fu, 0x3f00u));
    let offset = vec2(factors.y, factors.y / 256) * vec2<f32>(pairs.yy & vec2(0x3fu, 0x3f00u));
#block join
    return nibble_quants(raw.low, scale, offset);
#endblock
#endblock
