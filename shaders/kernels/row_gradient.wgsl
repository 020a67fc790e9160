// Takes the gradient in src back through an RMS norm, whose input is `forward`, or a softmax, whose result it is.
#from "lib/team.wgsl" import team_reduction
#include "lib/rows.wgsl"
{{ team_reduction("row_sum", "vec2<f32>", lanes) }}

fn run(group: u32, thread: u32) {
    let row = team_row(group, thread);
    let count = p.shape.x;
    var sums = vec2(0.0);
    for (var column = row.start; column < count; column += LANES * 4) {
        let x = forward_quad(forward_offset(row.index), column, count);
        sums += vec2(dot(x, src_quad(src_offset(row.index), column, count)), dot(x, x));
    }
    sums = row_sum(sums, thread);
    for (var column = row.start; column < count; column += LANES * 4) {
        let x = forward_quad(forward_offset(row.index), column, count);
        let gradient = src_quad(src_offset(row.index), column, count);
#if kind == "rms"
        let mean_square = sums.y / f32(count) + p.epsilon;
        let values = (gradient - x * (sums.x / f32(count) / mean_square)) * inverseSqrt(mean_square);
#else
        let values = (gradient - sums.x) * x * p.scale;
#endif
        dst_set_quad(dst_offset(row.index), column, count, values);
    }
}
