// The cross entropy of each row of logits in src with its `labels`; or, given the `gradient` of their mean, the logits'.
#from "lib/team.wgsl" import team_reduction
#include "lib/rows.wgsl"
{{ team_reduction("row_max", "f32", lanes, "max") }}
{{ team_reduction("row_sum", "f32", lanes) }}

fn logits(row: Row, column: u32) -> vec4<f32> {
    return select(vec4(LOWEST), max(src_quad(src_offset(row.index), column, p.shape.x), vec4(LOWEST)), within_row(column));
}

fn run(group: u32, thread: u32) {
    let row = team_row(group, thread);
    var most = LOWEST;
    for (var column = row.start; column < p.shape.x; column += LANES * 4) {
        most = max(most, max_of(logits(row, column)));
    }
    most = row_max(most, thread);
    var total = 0.0;
    for (var column = row.start; column < p.shape.x; column += LANES * 4) {
        total += sum_of(exp(logits(row, column) - most));
    }
    total = row_sum(total, thread);
    var loss = 0.0;
    for (var column = row.start; column < p.shape.x; column += LANES * 4) {
        let lowered = logits(row, column) - most;
        let wanted = labels_quad(labels_offset(row.index), column, p.shape.x);
#if "gradient" in operands
        dst_set_quad(dst_offset(row.index), column, p.shape.x, (exp(lowered) / total - wanted) * gradient_get(0) * p.scale);
#else
        loss += dot(log(total) - lowered, wanted);
#endif
    }
#if "gradient" not in operands
    loss = row_sum(loss, thread);
    if row.start == 0 { dst_set(dst_offset(row.index), loss); }
#endif
}
