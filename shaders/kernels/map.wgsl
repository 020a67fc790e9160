// Applies a chain of formulas, a quad for each thread.
#include "lib/map.wgsl"

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4((p.shape.x + 3) / 4, p.shape.yzw));
    if index.w < p.shape.w { map_quad(vec4(index.x * 4, index.yzw)); }
}
