// A tiled product on cooperative matrices: f16 tiles, f32 sums. The `prepare` kernel has converted the input.
#include "product/tiles.wgsl"
#include "lib/matrices.wgsl"

#set across = tile_columns // column_subgroups // caps.matrix
#set down = tile_rows // (threads // caps.subgroup // column_subgroups // depth_subgroups) // caps.matrix
// Subgroups that between them cover the tile. Further sets of them take other slices of each round.
const COVER = THREADS / SUBGROUP / {{ depth_subgroups }};
// Quads in a row of a tile. The padding staggers rows over the memory banks.
const WEIGHT_PITCH = ROUND / 4 + 2;
const INPUT_DEPTH = {{ input_depth }}u;
const INPUT_PITCH = INPUT_DEPTH / 4 + 2;

var<workgroup> weight_tile: array<{{ tile_quad("f16") }}, TILE_ROWS * WEIGHT_PITCH>;
var<workgroup> input_tile: array<{{ tile_quad("f16") }}, TILE_COLUMNS * INPUT_PITCH>;
// Each subgroup hands over `batch` matrices of sums at a time.
var<workgroup> results: array<f32, THREADS / SUBGROUP * {{ batch }} * SIDE * SIDE>;

// Half of each matrix's rows are first rows, and half the second rows of the same tasks.
fn stage_weight_quad(item: vec2<u32>, quad: u32, values: vec4<f16>) {
    let row = item.x / (SIDE / 2) * SIDE + item.y * (SIDE / 2) + item.x % (SIDE / 2);
    weight_tile[row * WEIGHT_PITCH + quad] = {{ to_tile("f16", "values") }};
}

fn stage_input(item: vec2<u32>, words: vec4<u32>) {
    input_tile[item.x * INPUT_PITCH + item.y] = {{ to_tile("f16", "bitcast<vec4<f16>>(words.xy)") }};
    input_tile[item.x * INPUT_PITCH + item.y + 1] = {{ to_tile("f16", "bitcast<vec4<f16>>(words.zw)") }};
}

// A task's two sums in one of the first matrices in `results`, with the shares of the other sets of subgroups.
fn result_pair(matrix: u32, column: u32, task: u32) -> vec2<f32> {
    let at = (matrix * SIDE + column) * SIDE + task;
    let set_size = COVER * {{ batch }} * SIDE * SIDE;
    return {% for k in range(depth_subgroups) %}{{ " + " if k }}vec2(results[at + {{ k }} * set_size], results[at + {{ k }} * set_size + SIDE / 2]){% endfor %};
}

#set pair_gap = caps.matrix // 2
#set segment_body = "product/matrices_segment.wgsl"
#include "product/segments.wgsl"
