// Products with few columns, which are bound by reading the weights. Workgroups stay resident: a team of LANES
// threads takes one task after another, and keeps DEPTH units of both its rows in flight.
#from "lib/team.wgsl" import team_reduction
#include "product/sites.wgsl"

const LANES = {{ lanes }}u;
const DEPTH = {{ depth }}u;
const COLUMNS = {{ columns }}u;

// Columns past the end repeat the last.
fn column_place(site: Site, column: u32) -> vec3<u32> { return vec3(min(site.place.x + column, p.columns - 1), site.place.yz); }

fn byte_dot(a: vec4<u32>, b: vec4<u32>) -> f32 {
    return f32(dot4I8Packed(a.x, b.x) + dot4I8Packed(a.y, b.y) + dot4I8Packed(a.z, b.z) + dot4I8Packed(a.w, b.w));
}

struct Fetched { a: array<Raw, DEPTH>, b: array<Raw, DEPTH> }
alias Sums = array<vec2<f32>, COLUMNS>;

#include "product/staging.wgsl"
{{ team_reduction("task_sum", "vec2<f32>", lanes) }}
#set segment_body = "product/matvec_segment.wgsl"
#include "product/segments.wgsl"
