// dst = value(coordinates), where a snippet of gathers/ defines `value`. A thread takes a few neighbouring rows.
#include "gathers/" ~ snippet ~ ".wgsl"

fn run(group: u32, thread: u32) {
    let runs = vec4(p.shape.x, (p.shape.y + p.rows_per_thread - 1) / p.rows_per_thread, p.shape.zw);
    // Neighbouring threads take neighbours in memory.
#if channels_first
    let first = coordinates(group * THREADS + thread, runs.zxyw).yzxw;
#else
    let first = coordinates(group * THREADS + thread, runs);
#endif
    if first.w >= p.shape.w { return; }
    let end = min((first.y + 1) * p.rows_per_thread, p.shape.y);
    for (var y = first.y * p.rows_per_thread; y < end; y++) {
        let index = vec4(first.x, y, first.zw);
        dst_set(dst_offset(index), value(p.origin + index));
    }
}
