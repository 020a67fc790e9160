// Normalises rows, then optionally multiplies by `weight` and adds `bias`, whose rows repeat.
#from "lib/team.wgsl" import team_reduction
#include "lib/rows.wgsl"
{{ team_reduction("row_sum", "f32", lanes) }}

fn run(group: u32, thread: u32) {
    let row = team_row(group, thread);
    let count = p.shape.x;
    let source = src_offset(row.index);
    var mean = 0.0;
#if kind == "layer"
    for (var column = row.start; column < count; column += LANES * 4) {
        mean += sum_of(src_quad(source, column, count));
    }
    mean = row_sum(mean, thread) / f32(count);
#endif
    var squares = 0.0;
    for (var column = row.start; column < count; column += LANES * 4) {
        let centred = select(vec4(0.0), src_quad(source, column, count) - mean, within_row(column));
        squares += dot(centred, centred);
    }
    squares = row_sum(squares, thread);
#if kind == "l2"
    let scale = 1.0 / max(sqrt(squares), p.epsilon);
#else
    let scale = inverseSqrt(squares / f32(count) + p.epsilon);
#endif
    for (var column = row.start; column < count; column += LANES * 4) {
        var values = (src_quad(source, column, count) - mean) * scale;
#for n, operator in [("weight", "*"), ("bias", "+")] if n in operands
        values {{ operator }}= {{ n }}_quad({{ n }}_offset(row.index % p.{{ n }}_shape), column, count);
#endfor
        dst_set_quad(dst_offset(row.index), column, count, values);
    }
}
