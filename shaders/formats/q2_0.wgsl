// Q2_0: f16 scale | 64 pairs of bits, in order, which count from -1.
#extends "lib/quad_units.wgsl"
{% block offset %}scale{% endblock %}
#block load
    let pairs = block.body + part * 8;
    raw.head = vec4({{ n }}_word(block.extra), {{ n }}_body_word(pairs), {{ n }}_body_word(pairs + 4), 0);
#endblock
#block quads
    let halves = (((raw.head.yz >> vec2(quad * 8)) & vec2(0xffu)) * 0x1001) & vec2(0x000f000fu);
    return (halves * 0x41) & vec2(0x03030303u);
#endblock
