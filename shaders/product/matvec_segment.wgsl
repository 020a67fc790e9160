#set quads = run_quads if weights.kind == "quant" else 1
#set parts = [weights.block // 32, 1]|max

// Adds a unit of both rows. All but `start` is the same at every step, so the compiler works it out once.
fn accumulate{{ s }}(sums: ptr<function, Sums>, site: Site, start: u32, unit: u32, fetched: Fetched) {
#if form == "bytes"
    let pieces = {{ first }}_columns(unit) / 16;
    let a = {{ first }}_quants(fetched.a, unit);
    let b = {{ second }}_quants(fetched.b, unit);
#for c in range(columns)
#for run, side in [("low", "x"), ("high", "y")]
    {
        let bytes = input_bytes(site, {{ c }}, start * 2, pieces.{{ side }});
        let scales = input_scales(site, {{ c }}, start * 2, pieces.{{ side }});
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
#for c in range(columns)
#for i in range(2 * quads)
    {
        let x = input_quad(site, {{ c }}, start * {{ 2 * quads }}, starts[{{ i // quads }}] + {{ i % quads }});
        (*sums)[{{ c }}] += vec2(dot(a[{{ i }}], x), dot(b[{{ i }}], x));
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
    // The tasks of each block of columns are dealt round `spread` workgroups.
    let spread = p.spread{{ s }};
#if batched or column_blocks
    let blocks = vec4((p.columns + COLUMNS - 1) / COLUMNS, p.batches, 1);
    let site = site_at(coordinates(group / spread, blocks).xyz * vec3(COLUMNS, 1, 1));
    var turn = group % spread;
#else
    let site = site_at(vec3(0u));
    var turn = group;
#endif
    let lane = thread % LANES;
    let column = min(lane % COLUMN_LANES, COLUMNS - 1);
    let tasks = tasks{{ s }}();
    let units = (p.depth + {{ 8 * quads - 1 }}) / {{ 8 * quads }};
    let team_offset = thread / LANES * spread;
    let turn_stride = spread * (THREADS / LANES);

#if staged_pieces
    let early = begin_staging(site, thread);
#endif
    var rows = weight_rows{{ s }}(turn + team_offset, readable(site));
    var fetched = fetch{{ s }}(rows, 0, lane);
    let factor = {{ "finish_staging(site, thread, early, column)" if staged_pieces else "input_factor(site, column)" }};

    // A sum across a team that is wider than a subgroup has barriers, so all teams take as many turns as the first.
    for (; turn{{ "" if lanes > caps.subgroup else " + team_offset" }} < tasks; turn += turn_stride) {
        let task = turn + team_offset;
        let extras = extras{{ s }}(min(task, tasks - 1), Site(column_place(site, column), site.matrix));
        // After its last task a team fetches that one's start again, which is in the cache.
        let next_rows = weight_rows{{ s }}(select(task, task + turn_stride, task + turn_stride < tasks), readable(site));
        var sums = Sums();
        var start = 0u;
        loop {
            if {{ "true" if whole_steps else "start + lane < units" }} { accumulate{{ s }}(&sums, site, start, lane, fetched); }
            let is_last = start + LANES >= units;
            rows = select(rows, next_rows, is_last);
            fetched = fetch{{ s }}(rows, select(start + LANES, 0, is_last), lane);
            if is_last { break; }
            start += LANES;
        }
        let own = column_totals(sums, thread);
        if lane < COLUMNS && site.place.x + lane < p.columns && task < tasks && is_ours(site) {
            store{{ s }}(task, select(vec2(0.0), own * factor, has_matrix(site)) + extras.addend, extras);
        }
    }
}
