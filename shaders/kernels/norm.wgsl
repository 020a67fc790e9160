// Applies a chain of formulas whose first step normalises the rows of src0.
#from "lib/team.wgsl" import team_reduction
#include "lib/map.wgsl"
#include "lib/rows.wgsl"
{{ team_reduction("row_sum", "f32", lanes) }}

var<private> row_mean: f32;
var<private> row_scale: f32;

fn run(group: u32, thread: u32) {
    let row = team_row(group, thread);
    let count = p.shape.x;
    let source = src0_offset(row.index);
#if kind == "layer"
    var total = 0.0;
    for (var column = row.start; column < count; column += LANES * 4) {
        total += sum_of(src0_quad(source, column, count));
    }
    row_mean = row_sum(total, thread) / f32(count);
#endif
    var squares = 0.0;
    for (var column = row.start; column < count; column += LANES * 4) {
        let centred = select(vec4(0.0), src0_quad(source, column, count) - row_mean, within_row(column));
        squares += dot(centred, centred);
    }
    squares = row_sum(squares, thread);
#if kind == "l2"
    row_scale = 1.0 / max(sqrt(squares), p.epsilon);
#else
    row_scale = inverseSqrt(squares / f32(count) + p.epsilon);
#endif
    for (var column = row.start; column < count; column += LANES * 4) {
        map_quad(vec4(column, row.index.yzw));
    }
}
