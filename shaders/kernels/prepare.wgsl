// Converts a product's input once for all its workgroups. A workgroup takes a column, and leaves in `factors`
// what its sums must be multiplied by.
//   bytes   pieces of 16 signed bytes, with their `scales`
//   halves  f16, scaled into range, in the order of the tiles' columns. With `sums`, it first makes the input.
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#include "product/sites.wgsl"
#include "product/input.wgsl"
{{ team_reduction("column_sum", "f32", threads) }}

#if form == "bytes"
fn run(column: u32, thread: u32) {
    let row = input_row(coordinates(column, vec4(p.columns, p.batches, 1)).xyz);
    let count = p.depth / 16;
    var squares = 0.0;
    for (var index = thread; index < count; index += THREADS) {
        let share = load_share(row, index);
        let quantised = quantise(share_values(share), thread);
        let at = column * count + index;
        pieces_set_vector(at * 16, vec4(quantised.words[0], quantised.words[1], quantised.words[2], quantised.words[3]));
        scales_set(at * 2, quantised.scales.x);
        scales_set(at * 2 + 1, quantised.scales.y);
        squares += share_squares(share);
    }
#if "norm_weight" in operands
    squares = column_sum(squares, thread);
#endif
    if thread == 0 { factors_set(column, norm_factor(squares)); }
}
#else
#include "product/tile_columns.wgsl"
{{ team_reduction("column_max", "f32", threads, "max") }}

fn pack_halves(a: vec4<f32>, b: vec4<f32>) -> vec4<u32> {
    return vec4(pack2x16float(a.xz), pack2x16float(a.yw), pack2x16float(b.xz), pack2x16float(b.yw));
}

#if "sums" in operands
#from "product/splits.wgsl" import add_splits
// Finishes the product whose result is the input.
fn finish_share(place: vec3<u32>, index: u32) -> Quads {
    var values: Quads;
    let first = index * SHARE * 4;
#for i in range(share)
{{ add_splits("values[" ~ i ~ "]", "place", "sums_quad(row, first + " ~ 4 * i ~ ", p.depth)") }}
#endfor
#for n in ["addend_a", "addend_b"] if n in operands
#for i in range(share)
    values[{{ i }}] += {{ n }}_quad({{ n }}_offset(vec4(0, place)), first + {{ 4 * i }}, p.depth);
#endfor
#endfor
#for i in range(share)
    if first + {{ 4 * i }} < p.depth { x_set_quad(input_row(place), first + {{ 4 * i }}, p.depth, values[{{ i }}]); }
#endfor
    return values;
}
#endif

fn run(position: u32, thread: u32) {
    let tile = position / TILE_COLUMNS;
    let column = tile_column(tile, position % TILE_COLUMNS);
    // Columns are independent, so what a tile's unused ones hold does not matter.
    let count = select(0, p.padded_depth / (4 * SHARE), column.exists);
    let row = input_row(column.place);
    var squares = 0.0;
    var most = 0.0;
    var values: Quads;
    var index = thread;
    for (; index < count; index += THREADS) {
        var share = load_share(row, index);
#if "sums" in operands
        share.x = finish_share(column.place, index);
#endif
        values = share_values(share);
        squares += share_squares(share);
        most = max(most, largest_magnitude(values));
    }
    let scale = half_range_scale(column_max(most, thread));
    // Backwards, as the last share is still in registers.
    while index > thread {
        index -= THREADS;
#for i in range(0, share, 2)
        pieces_set_vector(((position * count + index) * SHARE + {{ i }}) * 8, pack_halves(values[{{ i }}] * scale, values[{{ i + 1 }}] * scale));
#endfor
        if index > thread { values = share_values(load_share(row, index - THREADS)); }
    }
#if "norm_weight" in operands
    squares = column_sum(squares, thread);
#endif
    if thread == 0 { factors_set(position, norm_factor(squares) / scale); }
}
#endif
