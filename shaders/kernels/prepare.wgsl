// Converts a product's input once for all its workgroups. A workgroup takes a column, and leaves in `factors`
// what its sums must be multiplied by.
//   bytes   pieces of 16 signed bytes, with their `scales`
//   halves  f16, scaled into range, in the order of the tiles' columns
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#include "product/sites.wgsl"
#set share = 4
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

fn run(position: u32, thread: u32) {
    let tile = position / TILE_COLUMNS;
    let column = tile_column(tile, position % TILE_COLUMNS);
    // Columns are independent, so what a tile's unused ones hold does not matter.
    let count = select(0, p.padded_depth / 16, column.exists);
    let row = input_row(column.place);
    var squares = 0.0;
    var most = 0.0;
    for (var index = thread; index < count; index += THREADS) {
        let share = load_share(row, index);
        squares += share_squares(share);
        most = max(most, largest_magnitude(share_values(share)));
    }
    let scale = half_range_scale(column_max(most, thread));
    for (var index = thread; index < count; index += THREADS) {
        let values = share_values(load_share(row, index));
        let at = (position * count + index) * 32;
        pieces_set_vector(at, pack_halves(values[0] * scale, values[1] * scale));
        pieces_set_vector(at + 16, pack_halves(values[2] * scale, values[3] * scale));
    }
#if "norm_weight" in operands
    squares = column_sum(squares, thread);
#endif
    if thread == 0 { factors_set(position, norm_factor(squares) / scale); }
}
#endif
