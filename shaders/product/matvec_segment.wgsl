#set quads = run_quads if weights.kind == "quant" else 1

fn accumulate{{ s }}(sums: ptr<function, Sums>, site: Site, unit: u32, raw_a: Raw, raw_b: Raw) {
#if form == "bytes"
    let pieces = {{ first }}_columns(unit) / 16;
    let a = {{ first }}_quants(raw_a, unit);
    let b = {{ second }}_quants(raw_b, unit);
#for c in range(columns)
#for run, side in [("low", "x"), ("high", "y")]
    {
        let bytes = input_bytes(site, {{ c }}, pieces.{{ side }});
        let scales = input_scales(site, {{ c }}, pieces.{{ side }});
        let dots = vec2(byte_dot(a.{{ run }}, bytes), byte_dot(b.{{ run }}, bytes)) * scales.x;
        (*sums)[{{ c }}] = fma(dots, vec2(a.scale.{{ side }}, b.scale.{{ side }}), (*sums)[{{ c }}]);
        (*sums)[{{ c }}] = fma(vec2(-scales.y), vec2(a.offset.{{ side }}, b.offset.{{ side }}), (*sums)[{{ c }}]);
    }
#endfor
#endfor
#else
    let starts = {{ first }}_columns(unit) / 4;
    let a = {{ first }}_values(raw_a, unit);
    let b = {{ second }}_values(raw_b, unit);
#for c in range(columns)
#for i in range(2 * quads)
    {
        let x = input_quad(site, {{ c }}, starts[{{ i // quads }}] + {{ i % quads }});
        (*sums)[{{ c }}] += vec2(dot(a[{{ i }}], x), dot(b[{{ i }}], x));
    }
#endfor
#endfor
#endif
}

fn run{{ s }}(group: u32, thread: u32) {
    // The tasks of each block of columns are dealt round `spread` workgroups.
    let spread = p.spread{{ s }};
#if batched or column_blocks
    let blocks = vec4((p.columns + COLUMNS - 1) / COLUMNS, p.batches, 1);
    let site = site_at(coordinates(group / spread, blocks).xyz * vec3(COLUMNS, 1, 1));
    let dealt = group % spread;
#else
    let site = site_at(vec3(0u));
    let dealt = group;
#endif
    let lane = thread % LANES;
    let tasks = tasks{{ s }}();
    let units = select(0, (p.depth + {{ 8 * quads - 1 }}) / {{ 8 * quads }}, has_matrix(site));
    let task_stride = spread * (THREADS / LANES);
    var task = thread / LANES * spread + dealt;

#if staged_pieces
    let early = begin_staging(site, thread);
#if stage_first
    finish_staging(site, thread, early);
#endif
#endif
    var rows = weight_rows{{ s }}(task, site);
    var fetched = select(0, units, task < tasks);
#for d in range(depth)
    var a{{ d }}: Raw;
    var b{{ d }}: Raw;
    if lane + {{ d }} * LANES < fetched {
        a{{ d }} = {{ first }}_fetch(rows.x, lane + {{ d }} * LANES, p.depth);
        b{{ d }} = {{ second }}_fetch(rows.y, lane + {{ d }} * LANES, p.depth);
    }
#endfor
#if staged_pieces and not stage_first
    finish_staging(site, thread, early);
#endif

#if lanes > caps.subgroup
    // The sum across a team has barriers, so every team takes as many turns as the first.
    for (var turn = dealt; turn < tasks; turn += task_stride) {
#else
    while task < tasks {
#endif
        let column = min(lane, COLUMNS - 1);
        let extras = extras{{ s }}(min(task, tasks - 1), Site(column_place(site, column), site.matrix));
        let due = fetched;
        var sums: Sums;
#for c in range(columns)
        sums[{{ c }}] = vec2(0.0);
#endfor
        for (var start = 0u; start < due; start += LANES * DEPTH) {
            var next = start + LANES * DEPTH + lane;
            if start + LANES * DEPTH >= due {
                next = lane;
                rows = weight_rows{{ s }}(task + task_stride, site);
                fetched = select(0, units, task + task_stride < tasks);
            }
#for d in range(depth)
            if start + lane + {{ d }} * LANES < due { accumulate{{ s }}(&sums, site, start + lane + {{ d }} * LANES, a{{ d }}, b{{ d }}); }
            if next + {{ d }} * LANES < fetched {
                a{{ d }} = {{ first }}_fetch(rows.x, next + {{ d }} * LANES, p.depth);
                b{{ d }} = {{ second }}_fetch(rows.y, next + {{ d }} * LANES, p.depth);
            }
#endfor
        }
        var own = task_sum(sums[0], thread);
#for c in range(1, columns)
        own = select(own, task_sum(sums[{{ c }}], thread), lane == {{ c }});
#endfor
        if lane < COLUMNS && site.place.x + lane < p.columns && task < tasks && is_ours(site) {
            store{{ s }}(task, own * input_factor(site, column) + extras.addend, extras);
        }
        task += task_stride;
    }
}
