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
    let fields = raw.head.yzw >> vec3(part / 2 % 2 * 16);
    let early = fields.xy & vec2(0x3f3fu);
    let late = (vec2(fields.z, fields.z >> 4) & vec2(0x0f0fu)) | ((fields.xy >> vec2(2u)) & vec2(0x3030u));
    let pairs = select(early, late, part >= 4);
    let scales = unpack2x16float(raw.head.x);
    var q = Quants(
        byte_fields(raw.low, 0, 4),
        byte_fields(raw.low, 4, 4),
        scales.x * vec2<f32>(vec2(pairs.x & 0xff, pairs.x >> 8)),
        scales.y * vec2<f32>(vec2(pairs.y & 0xff, pairs.y >> 8)),
    );
#block add_fifth_bits
#endblock
    return q;
#endblock
