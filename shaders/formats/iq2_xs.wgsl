// IQ2_XS: f16 scale, 32 halfwords of a 9-bit grid index and 7 signs, a 4-bit scale for each run.
#extends "lib/quad_units.wgsl"
{% block signed %}true{% endblock %}
#block load
    let codes = block.extra + 2 + part * 8;
    raw.head = vec4({{ n }}_word(block.extra), {{ n }}_word(block.extra + 66 + part), 0, 0);
    raw.tail = vec4({{ n }}_word(codes), {{ n }}_word(codes + 4), {{ n }}_word(codes + 6), 0);
#endblock
#block quads
    let at = raw.phase.extra + 2;
    let codes = vec2(word_in(raw.tail.x, raw.tail.y, at), word_in(raw.tail.y, raw.tail.z, at)) >> vec2(quad / 2 * 16);
    return with_signs(wide_grid({{ o.codebook }}, codes & vec2(0x1ffu), quad), even_signs(codes >> vec2(9u)), quad);
#endblock
#block factors
    let steps = (vec2(byte_in(raw.head.y, raw.phase.extra + 66 + part)) >> vec2(0u, 4u)) & vec2(15u);
    let scale = half_in(raw.head.x, raw.phase.extra) * (vec2<f32>(steps) + 0.5) * 0.25;
#endblock
