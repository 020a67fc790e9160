// Products with few columns, which are bound by reading the weights. Workgroups stay resident: a team of LANES
// threads takes one task after another, a unit of both rows for each lane at a time.
#from "lib/team.wgsl" import team_reduction
#include "product/sites.wgsl"

const LANES = {{ lanes }}u;
const TEAMS = THREADS / LANES;
const COLUMNS = {{ columns }}u;
// In a mixture, each column has ROW_LANES of a team's threads to itself, and their sums make one output.
#set mixed = "mixture" in operands
#set outputs = 1 if mixed else columns
const ROW_LANES = {{ row_lanes }}u;
const OUTPUTS = {{ outputs }}u;

// Columns past the end repeat the last.
fn column_place(site: Site, column: u32) -> vec3<u32> { return vec3(min(site.place.x + column, p.columns - 1), site.place.yz); }

fn byte_dot(a: vec4<u32>, b: vec4<u32>) -> f32 {
    return f32(dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w));
}

struct Fetched { a: Raw, b: Raw }
alias Sums = array<vec2<f32>, OUTPUTS>;

#include "product/staging.wgsl"

#set column_lanes = 1 if outputs == 1 else 2 if outputs == 2 else 4 if outputs <= 4 else 8
const COLUMN_LANES = {{ column_lanes }}u;
#if lanes <= caps.subgroup
// Leaves in lane c the team's totals for column c. While several columns are left, each exchange also halves them.
fn column_totals(sums: Sums, thread: u32) -> vec2<f32> {
    var totals = array({% for c in range(column_lanes) %}sums[{{ [c, outputs - 1]|min }}], {% endfor %});
#for distance in [4, 2, 1] if distance < column_lanes
#for c in range(distance)
    {
        let upper = (thread & {{ distance }}) != 0;
        let given = select(totals[{{ c + distance }}], totals[{{ c }}], upper);
        totals[{{ c }}] = select(totals[{{ c }}], totals[{{ c + distance }}], upper) + subgroupShuffleXor(given, {{ distance }}u);
    }
#endfor
#endfor
#for distance in [1, 2, 4, 8, 16, 32] if column_lanes <= distance and distance < lanes
    totals[0] += subgroupShuffleXor(totals[0], {{ distance }}u);
#endfor
    return totals[0];
}
#else
{{ team_reduction("task_sum", "vec2<f32>", lanes) }}

fn column_totals(sums: Sums, thread: u32) -> vec2<f32> {
    var own = task_sum(sums[0], thread);
#for c in range(1, outputs)
    own = select(own, task_sum(sums[{{ c }}], thread), thread % LANES == {{ c }});
#endfor
    return own;
}
#endif

#set group_tasks = threads // lanes
#set segment_body = "product/matvec_segment.wgsl"
#include "product/segments.wgsl"
