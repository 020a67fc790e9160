// For formats that are decoded four values at a time. In place of `unpack`, such a format says:
//   quads    the bytes of one `quad` of the first run, and of the second. `eights` numbers, within the part, the two
//            groups of eight values that they lie in
//   factors  the `scale` of both runs
//   offset   their offsets, if any
#extends "lib/quant_units.wgsl"
#block helpers
fn {{ n }}_quad_of(run: Run, quad: u32) -> u32 { return run{{ "[quad]" if run_quads > 1 else "" }}; }

fn {{ n }}_quads(raw: Raw, part: u32, quad: u32) -> vec2<u32> {
    let eights = quad / 2 + vec2(0u, 2u);
#block quads
#endblock
}
#endblock
#block unpack
#for i in range(run_quads)
    let quads{{ i }} = {{ n }}_quads(raw, part, skip / 4 + {{ i }});
#endfor
#block factors
    let scale = vec2(half_in(raw.head.x, raw.phase.extra));
#endblock
    return Quants(
#for side in ["x", "y"]
        Run({% for i in range(run_quads) %}quads{{ i }}.{{ side }}, {% endfor %}),
#endfor
        scale,
        {% block offset %}vec2(0.0){% endblock %},
    );
#endblock
