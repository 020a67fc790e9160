// IQ1_S: f16 scale | the low bytes of 32 grid indices, and a halfword for each part: the upper 3 bits of its indices,
// a 3-bit scale, and the sign of an eighth that is added to its values.
#extends "lib/quad_units.wgsl"
{% block signed %}true{% endblock %}
{% block offset %}scale * select(-0.125, 0.125, (fields & 0x8000) != 0){% endblock %}
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.tail = vec4({{ n }}_body_word(block.body + part * 4), {{ n }}_body_word(block.body + 32 + part / 2 * 4), 0, 0);
#endblock
#block quads
    let upper = raw.tail.yy >> (part % 2 * 16 + eights * {{ 3 if o.format == "iq1_s" else 4 }});
    let values = wide_grid({{ o.codebook }}, ((raw.tail.xx >> (eights * 8)) & vec2(0xffu)) + (upper & vec2(7u)) * 256, quad);
#block bytes
    return values;
#endblock
#endblock
#block factors
    let fields = raw.tail.y >> (part % 2 * 16);
    let scale = vec2(half_in(raw.head.x, raw.phase.extra) * f32(((fields >> 11) & 14) + 1));
#endblock
