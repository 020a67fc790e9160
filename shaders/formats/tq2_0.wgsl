// TQ2_0: 64 bytes of bit pairs, which count from -1 | f16 scale.
// Every 32 bytes hold four groups of 32 values, the first in the lowest bits.
#extends "lib/quant_units.wgsl"
{% block runs %}part / 2 * 4 + part % 2 + vec2(0u, 2u){% endblock %}
#block load
    raw.low = {{ n }}_run(block.body + {{ o.body_bytes - 64 }} + part / 4 * 32 + part % 2 * 16 + skip);
#block load_factors
    raw.head.x = {{ n }}_word(block.extra);
#endblock
#endblock
#block unpack
    let low = byte_fields(raw.low, (part & 2) * 2, 2);
    let high = byte_fields(raw.low, (part & 2) * 2 + 2, 2);
#block join
    let scale = vec2(half_in(raw.head.x, raw.phase.extra));
    return Quants(low, high, scale, scale);
#endblock
#endblock
