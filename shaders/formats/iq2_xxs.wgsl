// IQ2_XXS: f16 scale | for each part, four 8-bit grid indices, and a word of four times 7 signs and a 4-bit scale.
#extends "lib/quad_units.wgsl"
{% block signed %}true{% endblock %}
#block load
    let words = block.body + part * 8;
    raw.head = vec4({{ n }}_word(block.extra), {{ n }}_body_word(words), {{ n }}_body_word(words + 4), 0);
#endblock
#block quads
    let magnitudes = wide_grid({{ o.codebook }}, (raw.head.yy >> (eights * 8)) & vec2(0xffu), quad);
    return with_signs(magnitudes, even_signs(raw.head.zz >> (eights * 7)), quad);
#endblock
#block factors
    let scale = vec2(half_in(raw.head.x, raw.phase.extra) * (f32(raw.head.z >> 28) + 0.5) * 0.25);
#endblock
