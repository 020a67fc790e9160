// Running sums along rows. A team takes a piece of a row, two quads to a lane. Rows of several pieces need a first
// pass, without `dst`, that writes the total of each piece.
#from "lib/team.wgsl" import team_reduction, team_scan
{{ team_scan("sum_before", "f32", lanes) }}
#if "totals" in operands
{{ team_reduction("piece_sum", "f32", lanes) }}
#endif

const LANES = {{ lanes }}u;

fn within_quad(v: vec4<f32>) -> vec4<f32> { return vec4(v.x, v.x + v.y, v.x + v.y + v.z, v.x + v.y + v.z + v.w); }

fn run(group: u32, thread: u32) {
    let piece = coordinates(group * (THREADS / LANES) + thread / LANES, p.pieces);
    let exists = piece.w < p.pieces.w;
    let row = select(vec4(0u), vec4(0, piece.yzw), exists);
    let lane = thread % LANES;
    let column = (piece.x * LANES + lane) * 8;
    let low = within_quad(src_quad(src_offset(row), column, p.length));
    let high = within_quad(src_quad(src_offset(row), column + 4, p.length)) + low.w;
#if "dst" in operands
    var before = sum_before(high.w, thread);
#if "totals" in operands
    var earlier = 0.0;
    for (var i = lane; i < piece.x; i += LANES) { earlier += totals_get(totals_offset(vec4(i, row.yzw))); }
    before += piece_sum(earlier, thread);
#endif
    if exists && column < p.length { dst_set_quad(dst_offset(row), column, p.length, low + before); }
    if exists && column + 4 < p.length { dst_set_quad(dst_offset(row), column + 4, p.length, high + before); }
#else
    let total = piece_sum(high.w, thread);
    if exists && lane == 0 { totals_set(totals_offset(piece), total); }
#endif
}
