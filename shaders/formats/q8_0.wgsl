// Q8_0: f16 scale | 32 signed bytes.
#extends "lib/quant_units.wgsl"
{% block signed %}true{% endblock %}
#block load
    raw.head.x = {{ n }}_word(block.extra);
    raw.low = {{ n }}_run(block.body + skip);
    raw.high = {{ n }}_run(block.body + 16 + skip);
#endblock
#block unpack
    return Quants(raw.low, raw.high, vec2(half_in(raw.head.x, raw.phase.extra)), vec2(0.0));
#endblock
