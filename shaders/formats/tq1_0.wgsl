// TQ1_0: 48 bytes of five base-3 digits | 4 bytes of four, f16 scale. Digits count from -1.
// A byte is a fraction of 256. The bytes come in groups of 32, 16 and 4, and a group's first digits come first.
#extends "lib/quad_units.wgsl"
{% block offset %}scale{% endblock %}
#block load
    raw.low = {{ n }}_run(block.body + select(32u, 0u, part < 5) + skip);
    raw.high = {{ n }}_run(block.body + select(32u, 16u, part < 5) + skip);
    raw.head = vec4({{ n }}_word(block.extra + 4), {{ n }}_word(block.extra), 0, 0);
#endblock
#block quads
    let last = word_in(raw.head.y, raw.head.x, raw.phase.extra);
    let bytes = vec2({{ n }}_quad_of(raw.low, quad), select({{ n }}_quad_of(raw.high, quad), last, part == 7));
    let digits = select(vec2(part * 2 - 10, select(part * 2 - 9, quad, part == 7)), vec2(part), part < 5);
    // A power of three shifts the earlier digits out of the byte, and one more three lifts the next.
    let powers = select((vec2(0x1b090301u) >> (digits % 4 * 8)) & vec2(0xffu), vec2(81u), digits == vec2(4u));
    let mask = vec2(0x00ff00ffu);
    let even = (((bytes & mask) * powers) & mask) * 3;
    let odd = ((((bytes >> vec2(8u)) & mask) * powers) & mask) * 3;
    return ((even >> vec2(8u)) & mask) | (odd & ~mask);
#endblock
