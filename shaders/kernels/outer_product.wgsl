// dst[m, n] = the sum over k of left[m, k] * right[n, k], in f32 and in tiles.
// For a convolution there is no `left`: its rows are the patches of `image`, read as they are needed.
#set convolves = "image" in operands
#if convolves
#include "lib/patches.wgsl"
#endif
#set down = tile_rows // row_lanes
#set across = tile_columns * row_lanes // threads
#set left_turns = tile_rows * 4 // threads
#set right_turns = (tile_columns * 4 + threads - 1) // threads
const ROWS = {{ tile_rows }}u;
const COLUMNS = {{ tile_columns }}u;
const ROW_LANES = {{ row_lanes }}u;
const COLUMN_LANES = THREADS / ROW_LANES;
// The depth that is staged at a time, as four quads.
const STEP = 16u;

var<workgroup> left_tile: array<vec4<f32>, 4 * ROWS>;
var<workgroup> right_tile: array<vec4<f32>, 4 * COLUMNS>;

#if convolves
var<workgroup> members: array<Spot, STEP>;

fn left_row(row: u32, batch: vec2<u32>) -> Spot { return patch_start(coordinates(row, p.stops).xyz, batch.x); }

fn left_value(row: Spot, k: u32) -> f32 {
    if k >= p.depth { return 0.0; }
    return image_value(row + members[k % STEP]);
}
#else
fn left_row(row: u32, batch: vec2<u32>) -> u32 { return left_offset(vec4(row, 0, batch / p.sharing)); }

fn left_value(row: u32, k: u32) -> f32 {
    if k >= p.depth { return 0.0; }
    return left_get(row + k * p.left_stride1);
}
#endif

fn right_value(column: u32, k: u32) -> f32 {
    if k >= p.depth { return 0.0; }
    return right_get(column + k * p.right_stride1);
}

// The column and quad of a staged item. Neighbouring threads take neighbours in memory.
fn right_item(item: u32) -> vec2<u32> {
    return {{ "vec2(item / 4 % COLUMNS, item % 4)" if 0 in operands.right.strides else "vec2(item % COLUMNS, item / COLUMNS % 4)" }};
}

fn store(index: vec4<u32>, total: f32) {
    if any(index.xy >= p.shape.xy) { return; }
    var earlier = 0.0;
    if p.accumulates != 0 { earlier = dst_get(dst_offset(index)); }
    dst_set(dst_offset(index), earlier + total);
}

fn run(group: u32, thread: u32) {
    let size = vec2(ROWS, COLUMNS);
    let tile = coordinates(group, vec4((p.shape.xy + size - 1) / size, p.shape.zw));
    let first = tile.xy * size;
    // Rows and columns past the end repeat the last one, and are never stored.
    let row = left_row(min(first.x + thread % ROWS, p.shape.x - 1), tile.zw);
#for t in range(left_turns)
    var next_left{{ t }} = vec4(0.0);
#endfor
#for t in range(right_turns)
    let item{{ t }} = right_item(thread + {{ t }} * THREADS);
    let column{{ t }} = right_offset(vec4(min(first.y + item{{ t }}.x, p.shape.y - 1), 0, tile.zw));
    var next_right{{ t }} = vec4(0.0);
#endfor
#for i in range(down)
#for j in range(across)
    var total{{ i }}_{{ j }} = 0.0;
#endfor
#endfor

    // Each round loads one step while it multiplies the step before.
    for (var start = 0u; start < p.depth + STEP; start += STEP) {
        workgroupBarrier();
#for t in range(left_turns)
        left_tile[thread + {{ t }} * THREADS] = next_left{{ t }};
#endfor
#for t in range(right_turns)
        if thread < 4 * COLUMNS { right_tile[item{{ t }}.y * COLUMNS + item{{ t }}.x] = next_right{{ t }}; }
#endfor
#if convolves
        if thread < STEP { members[thread] = patch_member(start + thread); }
#endif
        workgroupBarrier();
#for t in range(left_turns)
        let left_k{{ t }} = start + (thread + {{ t }} * THREADS) / ROWS * 4;
        next_left{{ t }} = vec4({% for i in range(4) %}left_value(row, left_k{{ t }} + {{ i }}), {% endfor %});
#endfor
#for t in range(right_turns)
        next_right{{ t }} = vec4({% for i in range(4) %}right_value(column{{ t }}, start + item{{ t }}.y * 4 + {{ i }}), {% endfor %});
#endfor
        if start == 0 { continue; }
        for (var quad = 0u; quad < 4; quad++) {
#for i in range(down)
            let a{{ i }} = left_tile[quad * ROWS + thread % ROW_LANES + {{ i }} * ROW_LANES];
#endfor
#for j in range(across)
            let b{{ j }} = right_tile[quad * COLUMNS + thread / ROW_LANES + {{ j }} * COLUMN_LANES];
#for i in range(down)
            total{{ i }}_{{ j }} = add_dot(a{{ i }}, b{{ j }}, total{{ i }}_{{ j }});
#endfor
#endfor
        }
    }

    // A loop that moves the totals along, so that few stores are compiled.
    for (var j = 0u; j < {{ across }}; j++) {
        let corner = first + vec2(thread % ROW_LANES, thread / ROW_LANES + j * COLUMN_LANES);
#for i in range(down)
        store(vec4(corner.x + {{ i }} * ROW_LANES, corner.y, tile.zw), total{{ i }}_0);
#for j in range(1, across)
        total{{ i }}_{{ j - 1 }} = total{{ i }}_{{ j }};
#endfor
#endfor
    }
}
