// IQ1_M: the low bytes of 32 grid indices, and a nibble for each: its upper 3 bits and the sign of its eighth |
// four halfwords, each with four 3-bit scales and a nibble of the f16 scale.
#extends "formats/iq1_s.wgsl"
{% block offset %}vec2(0.0){% endblock %}
#block load
{{ super() }}
    raw.head.y = {{ n }}_word(block.extra + 4);
#endblock
#block bytes
    // Signs change within a run, so bytes count eighths. Their top bits are flipped meanwhile, so that none carries.
    let top = vec2(0x80808080u);
    let biased = ((values << vec2(3u)) & vec2(0xf8f8f8f8u)) ^ top;
    return select(biased + 0x01010101, biased - 0x01010101, (upper & vec2(8u)) != vec2(0u)) ^ top;
#endblock
#block factors
    let nibbles = (raw.head.xxyy >> vec4(12u, 24u, 4u, 16u)) & vec4(0xfu, 0xf0u, 0xf00u, 0xf000u);
    let fields = select(raw.head.x, raw.head.y, part >= 4) >> ((part & 2) * 8 + part % 2 * 6);
    let steps = (vec2(fields) >> vec2(0u, 3u)) & vec2(7u);
    let scale = unpack2x16float(nibbles.x | nibbles.y | nibbles.z | nibbles.w).x / 8 * vec2<f32>(2 * steps + 1);
#endblock
