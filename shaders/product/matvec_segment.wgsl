#set quads = run_quads if weights.kind == "quant" else 1
#set parts = [weights.block // 32, 1]|max

// Adds a unit of both rows. All but `start` is the same at every step, so the compiler works it out once.
fn accumulate{{ s }}(sums: ptr<function, Sums>, site: Site, slot: u32, start: u32, unit: u32, fetched: Fetched) {
#if form == "bytes"
    let pieces = {{ first }}_columns(unit) / 16;
    let a = {{ first }}_quants(fetched.a, unit);
    let b = {{ second }}_quants(fetched.b, unit);
#for c in range(outputs)
#for run, side in [("low", "x"), ("high", "y")]
    {
        let bytes = input_bytes(site, slot + {{ c }}, start * 2, pieces.{{ side }});
        let scales = input_scales(site, slot + {{ c }}, start * 2, pieces.{{ side }});
        let dots = vec2(byte_dot(a.{{ run }}, bytes), byte_dot(b.{{ run }}, bytes)) * scales.x;
        (*sums)[{{ c }}] = fma(dots, vec2(a.scale.{{ side }}, b.scale.{{ side }}), (*sums)[{{ c }}]);
        (*sums)[{{ c }}] = fma(vec2(-scales.y), vec2(a.offset.{{ side }}, b.offset.{{ side }}), (*sums)[{{ c }}]);
    }
#endfor
#endfor
#else
    let starts = {{ first }}_columns(unit) / 4;
    let a = {{ first }}_values(fetched.a, unit);
    let b = {{ second }}_values(fetched.b, unit);
#for c in range(outputs)
#for i in range(2 * quads)
    {
        let x = input_quad(site, slot + {{ c }}, start * {{ 2 * quads }}, starts[{{ i // quads }}] + {{ i % quads }});
        (*sums)[{{ c }}] = vec2(add_dot(a[{{ i }}], x, (*sums)[{{ c }}].x), add_dot(b[{{ i }}], x, (*sums)[{{ c }}].y));
    }
#endfor
#endfor
#endif
}

// Units past the end of the row come from its last block.
fn fetch{{ s }}(rows: vec2<u32>, start: u32, lane: u32) -> Fetched {
    let block = min(start / {{ parts }} + lane / {{ parts }}, (p.depth - 1) / {{ 8 * quads * parts }});
#if weights.kind == "quant"
    return Fetched({{ first }}_fetch(rows.x + block, lane % {{ parts }}, p.depth), {{ second }}_fetch(rows.y + block, lane % {{ parts }}, p.depth));
#else
    return Fetched({{ first }}_fetch(rows.x, block, p.depth), {{ second }}_fetch(rows.y, block, p.depth));
#endif
}

fn run{{ s }}(group: u32, thread: u32) {
    // The tasks of each block of columns are dealt round `spread` workgroups: singly, or a head at a time.
    let spread = p.spread{{ s }};
#if batched or column_blocks
    let blocks = vec4((p.columns + COLUMNS - 1) / COLUMNS, p.batches, 1);
    let place = coordinates(group / spread, blocks).xyz * vec3(COLUMNS, 1, 1);
    var turn = group % spread{{ " * TEAMS" if by_heads }};
#else
    let place = vec3(0u);
    var turn = group{{ " * TEAMS" if by_heads }};
#endif
#if "logits" in operands
    let early = begin_staging(Site(place, vec2(0u)), thread);
    let site = routed_site(place, thread, {{ "place.x == 0 && turn == 0" if s == 0 else "false" }});
#else
    let site = site_at(place);
#endif
    let lane = thread % ROW_LANES;
    let slot = thread % LANES / ROW_LANES;
    let column = min(lane % COLUMN_LANES, OUTPUTS - 1);
    let source = {{ "site_at(column_place(site, slot))" if mixed else "site" }};
    let tasks = tasks{{ s }}();
    let units = (p.depth + {{ 8 * quads - 1 }}) / {{ 8 * quads }};
    let team_offset = thread / LANES{{ "" if by_heads else " * spread" }};
    let turn_stride = spread * TEAMS;

#if staged_pieces and "logits" not in operands
    let early = begin_staging(site, thread);
#endif
#if mixed
    let portion = mixture_get(mixture_offset(vec4(0, source.place)));
#endif
    var rows = weight_rows{{ s }}(turn + team_offset, readable(source));
    var fetched = fetch{{ s }}(rows, 0, lane);
    let factor = {{ "finish_staging(site, thread, early, column)" if staged_pieces else "input_factor(site, column)" }};

    // A sum over more than a subgroup has barriers, so all teams take as many turns as the first.
    for (; turn{{ "" if lanes > caps.subgroup or by_heads else " + team_offset" }} < tasks; turn += turn_stride) {
        let task = turn + team_offset;
        let extras = extras{{ s }}(min(task, tasks - 1), Site(column_place(site, column), source.matrix));
        // After its last task a team fetches that one's start again, which is in the cache.
        let next_rows = weight_rows{{ s }}(select(task, task + turn_stride, task + turn_stride < tasks), readable(source));
        var sums = Sums();
        var start = 0u;
        loop {
            if {{ "true" if whole_steps else "start + lane < units" }} { accumulate{{ s }}(&sums, site, min(slot, COLUMNS - 1), start, lane, fetched); }
            let is_last = start + ROW_LANES >= units;
            rows = select(rows, next_rows, is_last);
            fetched = fetch{{ s }}(rows, select(start + ROW_LANES, 0, is_last), lane);
            if is_last { break; }
            start += ROW_LANES;
        }
#if mixed
        sums[0] *= extras.scale;
        if lane == 0 { sums[0] += extras.expert_addend; }
        sums[0] = select(vec2(0.0), sums[0] * portion, slot < COLUMNS && has_matrix(source));
        let values = column_totals(sums, thread) + extras.addend;
        if thread % LANES == 0 && task < tasks { store{{ s }}(task, values, extras); }
#else
        var values = adjusted(select(vec2(0.0), column_totals(sums, thread) * factor, has_matrix(site)), extras);
#if by_heads
        values = through_head{{ s }}(task, values, extras, thread / LANES, lane == 0, thread);
#endif
        if lane < COLUMNS && site.place.x + lane < p.columns && task < tasks && is_ours(site) { store{{ s }}(task, values, extras); }
#endif
    }
}
