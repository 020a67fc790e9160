// IQ3_XXS: f16 scale | 64 8-bit grid indices, and for each part a word of four times 7 signs and a 4-bit scale.
#extends "lib/quad_units.wgsl"
{% block signed %}true{% endblock %}
#block load
    let words = block.body + vec3(part * 8, part * 8 + 4, 64 + part * 4);
    raw.head = vec4({{ n }}_word(block.extra), {% for i in range(3) %}{{ n }}_body_word(words[{{ i }}]), {% endfor %});
#endblock
#block quads
    let magnitudes = narrow_grid({{ o.codebook }}, (raw.head.yz >> vec2(quad * 8)) & vec2(0xffu));
    return with_signs(magnitudes, even_signs(raw.head.ww >> (eights * 7)), quad);
#endblock
#block factors
    let scale = vec2(half_in(raw.head.x, raw.phase.extra) * (f32(raw.head.w >> 28) + 0.5) * 0.5);
#endblock
