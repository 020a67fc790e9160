// IQ4_NL: f16 scale | 16 bytes of nibbles, each of which names one of 16 levels.
#extends "lib/quad_units.wgsl"
{% block signed %}true{% endblock %}
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.low = {{ n }}_run(block.body + part * 16 + skip);
#endblock
#block quads
    return nibble_levels({{ o.codebook }}, {{ n }}_quad_of(raw.low, quad));
#endblock
