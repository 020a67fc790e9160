// A row for each time in src: cosines, then sines, then a zero if the width is odd.
#include "lib/math.wgsl"

fn value(at: vec4<u32>) -> f32 {
    if at.x >= 2 * p.frequencies { return 0.0; }
    let frequency = exp2(f32(at.x % p.frequencies) * p.log2_step);
    let angle = within_turn(src_get(src_offset(vec4(at.y, 0, 0, 0))) * frequency);
    return select(sin(angle), cos(angle), at.x < p.frequencies);
}
