// Convolves each channel of src with its own plane of `weights`.
#include "lib/sliding.wgsl"

fn value(at: vec4<u32>) -> f32 {
    let first = first_pixel(vec3(at.xy, 0)).xy;
    var total = 0.0;
    for (var y = 0u; y < p.taps.y; y++) {
        for (var x = 0u; x < p.taps.x; x++) {
            let pixel = first + vec2(x, y) * p.dilation.xy;
            if all(pixel < p.src_shape.xy) {
                total += src_get(src_offset(vec4(pixel, at.zw))) * weights_get(weights_offset(vec4(x, y, at.z, 0)));
            }
        }
    }
    return total;
}
