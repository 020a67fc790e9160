// A tiled product in f32, for devices without cooperative matrices and for values that f16 would spoil.
// The threads form a square; each keeps the sums of a few tasks and columns in registers.
#include "product/tiles.wgsl"

const EDGE = 16u;
#set down = tile_rows // 32
#set across = tile_columns // 16

var<workgroup> weight_tile: array<vec4<f32>, STEP / 4 * TILE_ROWS>;
var<workgroup> input_tile: array<vec4<f32>, STEP / 4 * TILE_COLUMNS>;

// The rotation keeps threads that store different quads of one row in different memory banks.
fn tile_at(quad: u32, row: u32, rows: u32) -> u32 { return quad * rows + (row ^ (quad * 2 % 8)); }

fn stage_weight_quad(item: vec2<u32>, quad: u32, values: vec4<f32>) {
    weight_tile[tile_at(quad, item.y * (TILE_ROWS / 2) + item.x, TILE_ROWS)] = values;
}

// A thread's task and column in the square. Wide reads of workgroup memory go faster when neighbours share them.
fn square_place(thread: u32) -> vec2<u32> { return vec2(thread / 2 % EDGE, thread / (2 * EDGE) * 2 + thread % 2); }

#set segment_body = "product/registers_segment.wgsl"
#include "product/segments.wgsl"
