// Softmax of scaled rows, with an optional mask (times the head's ALiBi slope) and an optional sink.
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#include "lib/rows.wgsl"
{{ team_reduction("row_max", "f32", lanes, "max") }}
{{ team_reduction("row_sum", "f32", lanes) }}

fn logits(index: vec4<u32>, column: u32) -> vec4<f32> {
    var values = src_quad(src_offset(index), column, p.shape.x) * p.scale;
#if "mask" in operands
    let slope = alibi_slope(index.z + p.first_head, p.max_bias, p.alibi_powers);
    values += slope * mask_quad(mask_offset(index % p.mask_shape), column, p.shape.x);
#endif
    return select(vec4(LOWEST), max(values, vec4(LOWEST)), within_row(column));
}

fn run(group: u32, thread: u32) {
    let row = team_row(group, thread);
    var most = LOWEST;
    var total = 0.0;
#if "sinks" in operands
    if row.start == 0 {
        most = sinks_get(row.index.z + p.first_head);
        total = 1.0;
    }
#endif
    for (var column = row.start; column < p.shape.x; column += LANES * 4) {
        let values = logits(row.index, column);
        let raised = max(most, max_of(values));
        total = total * exp(most - raised) + sum_of(exp(values - raised));
        most = raised;
    }
    let row_most = row_max(most, thread);
    let scale = 1.0 / row_sum(total * exp(most - row_most), thread);
    for (var column = row.start; column < p.shape.x; column += LANES * 4) {
        dst_set_quad(dst_offset(row.index), column, p.shape.x, exp(logits(row.index, column) - row_most) * scale);
    }
}
