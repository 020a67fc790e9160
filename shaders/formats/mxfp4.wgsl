// MXFP4: 8-bit exponent | 16 bytes of E2M1 nibbles.
#extends "lib/quad_units.wgsl"
{% block offset %}15 * scale{% endblock %}
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.low = {{ n }}_run(block.body + skip);
#endblock
#block quads
#block nibbles
    let nibbles = {{ n }}_quad_of(raw.low, quad);
#endblock
    // Twice a magnitude is its three bits, plus the lower two from 4 on, plus 2 at 7. That still fits a nibble.
    let large = nibbles & (((nibbles >> 2) & 0x11111111) * 3);
    let doubled = (nibbles & 0x77777777) + large + (((large + 0x11111111) >> 1) & 0x22222222);
    // Bytes are 15 more than twice the value.
    let negative = ((nibbles >> 3) & 0x11111111) * 15;
    let mask = vec2(0x0f0f0f0fu);
    return ((vec2(doubled ^ negative) >> vec2(0u, 4u)) & mask) + ((vec2(~negative) >> vec2(0u, 4u)) & mask);
#endblock
#block factors
    // The two least scales would be denormal, and read as zero.
    let scale = vec2(bitcast<f32>((max(byte_in(raw.head.x, raw.phase.extra), 1) - 1) << 23));
#endblock
