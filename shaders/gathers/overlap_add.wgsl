// col2im: each pixel is the sum of its copies in the patches of src.
#include "lib/sliding.wgsl"

fn value(at: vec4<u32>) -> f32 {
    let stops = covering(at.xy);
    var total = 0.0;
    for (var y = stops.start.y; y < stops.start.y + stops.size.y; y++) {
        for (var x = stops.start.x; x < stops.start.x + stops.size.x; x++) {
            var tap = at.xy - first_pixel(vec3(x, y, 0)).xy;
#if dilated
            if any(tap % p.dilation.xy != vec2(0)) { continue; }
            tap /= p.dilation.xy;
#endif
            total += src_get(src_offset(vec4((at.z * p.taps.y + tap.y) * p.taps.x + tap.x, x, y, at.w)));
        }
    }
    return total;
}
