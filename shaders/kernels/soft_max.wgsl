// Softmax of scaled rows, with an optional mask (times the head's ALiBi slope) and an optional sink.
// With `totals`, `p.pieces` workgroups take turns along each row: a first pass writes each one's maximum and sum.
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#include "lib/rows.wgsl"
{{ team_reduction("row_max", "f32", lanes, "max") }}
{{ team_reduction("row_sum", "f32", lanes) }}

fn logits(index: vec4<u32>, column: u32) -> vec4<f32> {
    var values = src_quad(src_offset(index), column, p.shape.x) * p.scale;
    var counts = within_row(column);
#if "mask" in operands
    let mask = mask_quad(mask_offset(index % p.mask_shape), column, p.shape.x);
    values += alibi_slope(index.z + p.first_head, p.max_bias, p.alibi_powers) * mask;
#if hides
    counts &= mask > vec4(HIDDEN);
#endif
#endif
    return select(vec4(LOWEST), max(values, vec4(LOWEST)), counts);
}

fn run(group: u32, thread: u32) {
    let pieces = {{ "p.pieces" if "totals" in operands else "1u" }};
    let row = team_row(group / pieces, thread);
    let start = row.start + group % pieces * LANES * 4;
    var most = LOWEST;
    var total = 0.0;
#if "totals" in operands and not operands.totals.written
    if thread < pieces {
        let at = (group - group % pieces + thread) * 2;
        most = totals_get(at);
        total = totals_get(at + 1);
    }
#else
#if "sinks" in operands
    if start == 0 {
        most = sinks_get(row.index.z);
        total = 1.0;
    }
#endif
    for (var column = start; column < p.shape.x; column += pieces * LANES * 4) {
        let values = logits(row.index, column);
        let raised = max(most, max_of(values));
        total = total * exp(most - raised) + sum_of(exp(values - raised));
        most = raised;
    }
#endif
    let row_most = row_max(most, thread);
    let row_total = row_sum(total * exp(most - row_most), thread);
#if "totals" in operands and operands.totals.written
    if thread < 2 { totals_set(group * 2 + thread, select(row_most, row_total, thread == 1)); }
#else
    let scale = select(1.0 / row_total, 0.0, {{ "row_most < HIDDEN" if hides else "false" }});
    for (var column = start; column < p.shape.x; column += pieces * LANES * 4) {
        dst_set_quad(dst_offset(row.index), column, p.shape.x, exp(logits(row.index, column) - row_most) * scale);
    }
#endif
}
