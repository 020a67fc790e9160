// Moves values between layouts and formats, `width` of them for each thread.
// The threads cover `p.shape`. `mapping` says where a position lies in src and dst:
//   same     at those coordinates in both
//   repeat   at those coordinates in dst, which is tiled with src
//   reshape  at the same flat index of a dst with another shape
//   gather   in the row of src that `rows` names
//   scatter  in the row of dst that `rows` names
#set src = operands.src
#set dst = operands.dst

#if method == "encode"
#include "lib/math.wgsl"
#include "encoders/common.wgsl"
#include "encoders/" ~ encoder ~ ".wgsl"
#endif

fn transfer(source: vec4<u32>, destination: vec4<u32>) {
    let src_row = src_offset(vec4(0u, source.yzw));
    let dst_row = dst_offset(vec4(0u, destination.yzw));
    let from_block = src_offset(vec4(source.x / {{ src.block }}, source.yzw));
    let to_block = dst_offset(vec4(destination.x / {{ dst.block }}, destination.yzw));
#if method == "bits"
#set size = 16 if dst.wide else 4 if src.bytes % 4 == 0 else 2 if src.bytes % 2 == 0 else 1
#set piece = {1: "byte", 2: "half", 4: "word", 16: "vector"}[size]
    for (var at = 0u; at < {{ width // src.block * src.bytes }}; at += {{ size }}) {
        dst_set_{{ piece }}(to_block * {{ src.bytes }} + at, src_{{ piece }}(from_block * {{ src.bytes }} + at));
    }
#elif method == "convert" and width == 4
    dst_set_quad(dst_row, destination.x, destination.x + 4, src_inner_quad(src_row, source.x));
#elif method == "convert"
    dst_set(to_block, src_get(from_block));
#elif method == "decode"
    let unit = source.x / 8;
    let values = src_values(src_fetch(src_row, unit, p.shape.x), unit);
    let columns = src_columns(unit) + destination.x - source.x;
    dst_set_quad(dst_row, columns.x, columns.x + 4, values[0]);
    dst_set_quad(dst_row, columns.y, columns.y + 4, values[1]);
#else
    for (var i = 0u; i < {{ dst.block }}; i++) {
        block_values[i] = src_get(src_offset(vec4(source.x + i, source.yzw)));
    }
    encode(to_block * {{ dst.bytes }});
#endif
}

#if tile
// src's neighbours lie along y, and dst's along x. Neighbouring threads cover a square, so that both the loads and
// the stores fill whole sectors of memory.
const TILE = {{ tile }}u;

fn run(group: u32, thread: u32) {
    let items = vec2(p.shape.x / {{ width }}, p.shape.y);
    let corner = coordinates(group, vec4((items + TILE - 1) / TILE, p.shape.zw));
    let x = corner.x * TILE + thread / 64 * 8 + thread % 8;
#for turn in range(tile // 8)
    {
        let index = vec4(x * {{ width }}, corner.y * TILE + {{ turn * 8 }} + thread / 8 % 8, corner.zw);
        if all(index.xy < p.shape.xy) { transfer(index, index); }
    }
#endfor
}
#else
fn run(group: u32, thread: u32) {
    let item = group * THREADS + thread;
    var index = coordinates(item, vec4(p.shape.x / {{ width }}, p.shape.yzw));
    if index.w >= p.shape.w { return; }
    index.x *= {{ width }};
#if mapping == "same"
    transfer(index, index);
#elif mapping == "repeat"
    transfer(index % p.src_shape, index);
#elif mapping == "reshape"
    transfer(index, coordinates(item * {{ width }}, p.dst_shape));
#else
    // Rows outside this window belong to another dispatch.
    let row = u32(rows_integer(rows_offset(vec4(index.yzw % p.rows_shape.xyz, 0)))) - p.first_row;
    if row >= p.row_count { return; }
    let indirect = vec4(index.x, row, index.zw);
    transfer({{ "indirect, index" if mapping == "gather" else "index, indirect" }});
#endif
}
#endif
