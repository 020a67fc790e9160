// Sorts short rows by counting, for each value, the values that precede it.
#include "lib/order.wgsl"

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, p.shape);
    if index.w >= p.shape.w { return; }
    let value = src_get(src_offset(index));
    var rank = 0u;
    for (var other = 0u; other < p.shape.x; other++) {
        rank += u32(precedes(src_get(src_offset(vec4(other, index.yzw))), other, value, index.x));
    }
    dst_set_word(dst_offset(vec4(rank, index.yzw)) * 4, index.x);
}
