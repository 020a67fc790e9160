// Rotary position embedding, a pair of values for each thread.
#include "lib/math.wgsl"
#include "lib/rope.wgsl"

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4(p.shape.x / 2, p.shape.yzw));
    if index.w >= p.shape.w { return; }
    let columns = rope_columns(index.x);
    let first = vec4(columns.x, index.yzw);
    let second = vec4(columns.y, index.yzw);
    let rotation = rope_rotation(index.x, index.z + p.first_token) * vec2(1.0, p.direction);
    let values = rotate(vec2(src_get(src_offset(first)), src_get(src_offset(second))), rotation);
    dst_set(dst_offset(first), values.x);
    dst_set(dst_offset(second), values.y);
}
