// Turns the sums of a task of segment {{ s }} into results: scales, addends, a gate or ops over heads, a chain, and the store.
#set rotated = options["rope" ~ s]
#set chained = options["steps" ~ (2 * s + 1)]
#set block = operands["dst" ~ s].block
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
#if pair_gap|default(0) and not by_heads
    // With a task's rows this far apart, neighbouring threads store neighbouring values.
    if p.rows{{ s }} % {{ 2 * pair_gap }} == 0 { return task + task / {{ pair_gap }} * {{ pair_gap }} + vec2(0u, {{ pair_gap }}); }
#endif
    return min(task * 2 + vec2(0u, 1u), vec2(p.rows{{ s }} - 1));
#endif
}

fn extras{{ s }}(task: u32, site: Site) -> Extras {
    let rows = task_rows{{ s }}(task);
    var extras: Extras;
    extras.scale = vec2(1.0);
#for slot, side in [("a", ".x" if gated else ""), ("b", ".y")] if "scale_" ~ slot ~ s in operands
    extras.scale{{ side }} *= scale_{{ slot ~ s }}_get({{ "readable(site).matrix.x" if options["scales_experts_" ~ slot ~ s] else "0" }});
#endfor
#for slot, side in [("a", "x"), ("b", "y")] if "addend_" ~ slot ~ s in operands
#set n = "addend_" ~ slot ~ s
#set by_expert = options["by_expert_" ~ slot ~ s]
    if {{ "has_matrix(site)" if by_expert else "true" }} {
        let row = {{ n }}_offset({{ "vec4(0, site.matrix, 0)" if by_expert else "vec4(0, site.place)" }});
#if gated
        extras.addend.{{ side }} = {{ n }}_get(row + task);
#else
        extras.{{ "expert_" if by_expert and "mixture" in operands }}addend += vec2({{ n }}_get(row + rows.x), {{ n }}_get(row + rows.y));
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
#if "kept" ~ s in operands
    extras.kept_row = kept{{ s }}_offset(vec4(0, site.place));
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

#if block > 1
fn starts_block{{ s }}(task: u32) -> bool { return 2 * task % {{ block }} == 0; }
#endif

#if by_heads
// The whole workgroup must make the call. The task is number `rank` of its tasks, and one thread `holds` the sums.
fn through_head{{ s }}(task: u32, sums: vec2<f32>, extras: Extras, rank: u32, holds: bool, thread: u32) -> vec2<f32> {
    var values = sums;
#if options["head_norm" ~ s]
    let squares = head_sum(select(0.0, dot(values, values), holds), thread);
    values *= inverseSqrt(squares / f32(p.head_size) + p.head_epsilon{{ s }}){{ " * extras.gain" if "gain" ~ s in operands }};
#endif
#if rotated
    values = rotate(values, extras.rotation);
#endif
#if options["hadamard" ~ s]
    let places = task_rows{{ s }}(task) + 2 * (rank - task);
    workgroupBarrier();
    if holds {
        hadamard_values[places.x] = values.x;
        hadamard_values[places.y] = values.y;
    }
    hadamard_runs({{ options["hadamard" ~ s] }}, thread);
    let scale = inverseSqrt({{ options["hadamard" ~ s] }}.0);
    values = vec2(hadamard_values[places.x], hadamard_values[places.y]) * scale;
#if block > 1
    if holds && starts_block{{ s }}(task) {
        for (var i = 0u; i < {{ block }}; i++) { block_values[i] = rounded(hadamard_values[2 * rank + i] * scale); }
    }
#endif
#endif
    return values;
}
#endif

// `values` have been through `adjusted`, and through their head.
fn store{{ s }}(task: u32, values: vec2<f32>, extras: Extras) {
    if !extras.stored { return; }
#if block > 1
    encoding_segment = {{ s }};
    if starts_block{{ s }}(task) { encode((extras.dst_row + 2 * task / {{ block }}) * {{ operands["dst" ~ s].bytes }}); }
#else
    let rows = task_rows{{ s }}(task);
#if gated
    let results = vec2(chain{{ 2 * s }}(values.x, values.y)[0]);
#else
    let results = {{ "rotate(values, extras.rotation)" if rotated and not by_heads else "values" }};
#endif
#for side in ("x" if gated else "xy")
    if {{ "true" if loop.first else "p.rows" ~ s ~ " % 2 == 0 || rows.y != rows.x" }} {
#if chained
        let steps = chain{{ 2 * s + 1 }}(results.{{ side }}, extras.operand_a.{{ side }}, extras.operand_b.{{ side }});
#endif
#if "kept" ~ s in operands
#set kept_steps = options["kept_steps" ~ s]
        kept{{ s }}_set(extras.kept_row + rows.{{ side }}, {{ "steps[" ~ (kept_steps - 1) ~ "]" if kept_steps else "results." ~ side }});
#endif
        let result = {{ "steps[" ~ (chained - 1) ~ "]" if chained else "results." ~ side }};
#if options["copied" ~ s]
        let size = p.copies{{ s }}.x;
        let first = extras.dst_row + rows.{{ side }} / size * size * p.copies{{ s }}.y + rows.{{ side }} % size;
        for (var copy = 0u; copy < p.copies{{ s }}.y; copy++) { dst{{ s }}_set(first + copy * size, result); }
#elif options["by_images" ~ s]
        let place = vec4(rows.{{ side }} % p.image_rows{{ s }}, 0, 0, rows.{{ side }} / p.image_rows{{ s }});
        dst{{ s }}_set(extras.dst_row + dst{{ s }}_offset(place), result);
#else
        dst{{ s }}_set(extras.dst_row + rows.{{ side }}, result);
#endif
    }
#endfor
#endif
}
