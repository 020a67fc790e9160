// IQ2_S: f16 scale | the low bytes of 32 grid indices, 256 signs, the indices' upper bit pairs, 16 4-bit scales.
#extends "lib/quad_units.wgsl"
{% block signed %}true{% endblock %}
#block load
    let words = block.body + vec4(part * 4, 32 + part * 4, 64 + (part & 4), 72 + (part & 4));
    raw.head.x = {{ n }}_word(block.extra);
    raw.tail = vec4({% for i in range(4) %}{{ n }}_body_word(words[{{ i }}]), {% endfor %});
#endblock
#block quads
    let upper = (raw.tail.zz >> (part % 4 * 8 + eights * 2)) & vec2(3u);
    let indices = ((raw.tail.xx >> (eights * 8)) & vec2(0xffu)) + upper * 256;
    return with_signs(wide_grid({{ o.codebook }}, indices, quad), raw.tail.yy >> (eights * 8), quad);
#endblock
#block factors
    let steps = (raw.tail.ww >> (part % 4 * 8 + vec2(0u, 4u))) & vec2(15u);
    let scale = half_in(raw.head.x, raw.phase.extra) * (vec2<f32>(steps) + 0.5) * 0.25;
#endblock
