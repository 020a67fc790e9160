// The sum of each row, times `p.scale`.
#from "lib/team.wgsl" import team_reduction
#include "lib/rows.wgsl"
{{ team_reduction("row_sum", "f32", lanes) }}

fn run(group: u32, thread: u32) {
    let row = team_row(group, thread);
    var sums = vec4(0.0);
    for (var column = row.start; column < p.shape.x; column += LANES * 4) {
        sums += src_quad(src_offset(row.index), column, p.shape.x);
    }
    let total = row_sum(sum_of(sums), thread);
    if row.start == 0 { dst_set(dst_offset(row.index), total * p.scale); }
}
