// Q6_K: 128 bytes of nibbles, 64 bytes of upper bit pairs, 16 signed scales | f16 scale.
// Each half of the block keeps values 0..64 in low nibbles and 64..128 in high ones.
#extends "lib/quant_units.wgsl"
{% block runs %}part / 4 * 8 + part % 4 + vec2(0u, 4u){% endblock %}
#block load
    raw.low = {{ n }}_run(block.body + part * 16 + skip);
    raw.high = {{ n }}_run(block.body + 128 + part / 4 * 32 + part % 2 * 16 + skip);
    let scales = block.body + 192 + part / 4 * 8 + part % 4;
    raw.head = vec4({{ n }}_word(block.extra), {{ n }}_word(scales), {{ n }}_word(scales + 4), 0);
#endblock
#block unpack
    let upper = raw.high >> Run(part & 2);
    let low = byte_fields(raw.low, 0, 4) | ((upper << Run(4)) & Run(0x30303030));
    let high = byte_fields(raw.low, 4, 4) | (upper & Run(0x30303030));
    let scales = vec2<i32>(raw.head.yz << vec2(24 - (raw.phase.body + part) % 4 * 8)) >> vec2(24u);
    let scale = half_in(raw.head.x, raw.phase.extra) * vec2<f32>(scales);
    return Quants(low, high, scale, 32 * scale);
#endblock
