// IQ3_S: f16 scale, the low bytes of 64 grid indices, their ninth bits, 256 signs, a 4-bit scale for each part.
#extends "lib/quad_units.wgsl"
{% block signed %}true{% endblock %}
#block load
    let head = block.extra + vec4(0, 106 + part / 2, 74 + part * 4, 76 + part * 4);
    let tail = block.extra + vec4(part * 8 + vec3(2u, 6u, 8u), 66 + part);
#for words in ["head", "tail"]
    raw.{{ words }} = vec4({% for i in range(4) %}{{ n }}_word({{ words }}[{{ i }}]), {% endfor %});
#endfor
#endblock
#block quads
    let at = raw.phase.extra + 2;
    let lower = vec2(word_in(raw.tail.x, raw.tail.y, at), word_in(raw.tail.y, raw.tail.z, at)) >> vec2(quad * 8);
    let ninth = vec2(byte_in(raw.tail.w, at + part)) >> (quad + vec2(0u, 4u));
    let magnitudes = narrow_grid({{ o.codebook }}, (lower & vec2(0xffu)) + (ninth & vec2(1u)) * 256);
    return with_signs(magnitudes, vec2(word_in(raw.head.z, raw.head.w, at)) >> (eights * 8), quad);
#endblock
#block factors
    let steps = (byte_in(raw.head.y, raw.phase.extra + 106 + part / 2) >> (part % 2 * 4)) & 15;
    let scale = vec2(half_in(raw.head.x, raw.phase.extra) * f32(2 * steps + 1));
#endblock
