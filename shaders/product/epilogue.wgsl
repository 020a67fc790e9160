// Turns the sums of a task of segment {{ s }} into results: addends, a gate or a rotation, a chain, and the store.
#set rotated = options["rope" ~ s]
#set chained = options["steps" ~ (2 * s + 1)]
{{ chain(2 * s, 2) if gated else "" }}
{{ chain(2 * s + 1, 3) if chained else "" }}

fn tasks{{ s }}() -> u32 { return {{ "p.rows" ~ s if gated else "(p.rows" ~ s ~ " + 1) / 2" }}; }

fn task_rows{{ s }}(task: u32) -> vec2<u32> {
#if gated
    return vec2(task);
#elif rotated
    let pairs = p.head_size / 2;
    return task / pairs * p.head_size + rope_columns(task % pairs);
#else
    return min(task * 2 + vec2(0u, 1u), vec2(p.rows{{ s }} - 1));
#endif
}

fn extras{{ s }}(task: u32, site: Site) -> Extras {
    let rows = task_rows{{ s }}(task);
    var extras: Extras;
#for slot, side in [("a", "x"), ("b", "y")] if "addend_" ~ slot ~ s in operands
#set n = "addend_" ~ slot ~ s
#set by_expert = options["by_expert_" ~ slot ~ s]
    if {{ "has_matrix(site)" if by_expert else "true" }} {
        let row = {{ n }}_offset({{ "vec4(0, site.matrix, 0)" if by_expert else "vec4(0, site.place)" }});
#if gated
        extras.addend.{{ side }} = {{ n }}_get(row + task);
#else
        extras.addend += vec2({{ n }}_get(row + rows.x), {{ n }}_get(row + rows.y));
#endif
    }
#endfor
#for name in ["operand_a", "operand_b"] if name ~ s in operands
    {
        let row = {{ name ~ s }}_offset(vec4(0, site.place));
        extras.{{ name }} = vec2({{ name ~ s }}_get(row + rows.x), {{ name ~ s }}_get(row + rows.y));
    }
#endfor
#if "gain" ~ s in operands
    extras.gain = vec2(gain{{ s }}_get(rows.x % p.head_size), gain{{ s }}_get(rows.y % p.head_size));
#endif
#if rotated
    extras.rotation = rope_rotation(task % (p.head_size / 2), site.place.x);
#endif
#if "slots" ~ s in operands
    let slot = u32(slots{{ s }}_integer(site.place.x));
    extras.dst_row = dst{{ s }}_offset(vec4(0, slot, 0, 0));
    extras.stored = slot < p.slot_count{{ s }};
#else
    extras.dst_row = dst{{ s }}_offset(vec4(0, site.place));
    extras.stored = true;
#endif
    return extras;
}

#if "gain" ~ s in operands
fn head_gain{{ s }}(squares: f32, extras: Extras) -> vec2<f32> {
    return inverseSqrt(squares / f32(p.head_size) + p.head_epsilon{{ s }}) * extras.gain;
}
#endif

// `values` already hold the addends.
fn store{{ s }}(task: u32, values: vec2<f32>, extras: Extras) {
    if !extras.stored { return; }
    let rows = task_rows{{ s }}(task);
#if gated
    let results = vec2(chain{{ 2 * s }}(values.x, values.y)[0]);
#else
    let results = {{ "rotate(values, extras.rotation)" if rotated else "values" }};
#endif
#for side in ("x" if gated else "xy")
    if {{ "true" if loop.first else "rows.y != rows.x" }} {
#if chained
        let result = chain{{ 2 * s + 1 }}(results.{{ side }}, extras.operand_a.{{ side }}, extras.operand_b.{{ side }})[{{ chained - 1 }}];
#else
        let result = results.{{ side }};
#endif
        dst{{ s }}_set(extras.dst_row + rows.{{ side }}, result);
    }
#endfor
}
