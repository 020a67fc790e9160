// IQ4_XS: f16 scale, the upper bit pairs of eight 6-bit scales, their low nibbles | eight bodies of IQ4_NL.
#extends "formats/iq4_nl.wgsl"
#block load
{{ super() }}
    raw.head.y = {{ n }}_word(block.extra + 4);
#endblock
#block factors
    let steps = ((raw.head.y >> (part * 4)) & 15) | (((raw.head.x >> (16 + part * 2)) & 3) << 4);
    let scale = vec2(unpack2x16float(raw.head.x).x * (f32(steps) - 32));
#endblock
