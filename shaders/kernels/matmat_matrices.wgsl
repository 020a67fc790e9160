// A tiled product on cooperative matrices: f16 tiles, f32 sums. The `prepare` kernel has converted the input.
// The next step is loaded into registers while this one is multiplied.
#include "product/tiles.wgsl"
#include "lib/matrices.wgsl"

#set across = tile_columns // column_subgroups // caps.matrix
#set down = tile_rows // (threads // caps.subgroup // column_subgroups // depth_subgroups) // caps.matrix
// Quads in a row of a tile. The padding staggers rows over the memory banks.
const PITCH = STEP / 4 + 2;
const BUFFERS = {{ buffers }}u;
// Subgroups that between them cover the tile. Further sets of them take other slices of each step.
const COVER = THREADS / SUBGROUP / {{ depth_subgroups }};

var<workgroup> weight_tiles: array<vec4<f16>, BUFFERS * TILE_ROWS * PITCH>;
#if not direct_input
var<workgroup> input_tiles: array<vec4<f16>, BUFFERS * TILE_COLUMNS * PITCH>;
#endif
var<workgroup> results: array<f32, THREADS / SUBGROUP * SIDE * SIDE>;

// Half of each matrix's rows are first rows, and half the second rows of the same tasks.
fn stage_weight_quad(step: u32, task: u32, side: u32, quad: u32, values: vec4<f16>) {
    let row = task / (SIDE / 2) * SIDE + side * (SIDE / 2) + task % (SIDE / 2);
    weight_tiles[(step % BUFFERS * TILE_ROWS + row) * PITCH + quad] = values;
}

// The byte offset, in `pieces`, of one value of one column.
fn prepared_at(tile: Tile, column: u32, at: u32) -> u32 {
    return ((tile.columns * (p.padded_depth / 16) + at / 16) * TILE_COLUMNS + column) * 32 + at % 16 * 2;
}

#set segment_body = "product/matrices_segment.wgsl"
#include "product/segments.wgsl"
