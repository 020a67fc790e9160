// The gradient of pooling src: each pixel collects its share from the stops that cover it.
#include "lib/sliding.wgsl"

fn share(at: vec4<u32>, stop: vec2<u32>) -> f32 {
#if operation == "mean"
    return 1.0 / f32(p.taps.x * p.taps.y);
#else
    // Of equal pixels, the first takes it all.
    let area = covered(stop, p.src_shape.xy);
    var most = -0x1.fffffep+127f;
    var is_chosen = false;
    for (var i = 0u; i < area.size.x * area.size.y; i++) {
        let pixel = area_point(area, i);
        let rival = src_get(src_offset(vec4(pixel, at.zw)));
        if rival > most {
            most = rival;
            is_chosen = all(pixel == at.xy);
        }
    }
    return f32(is_chosen);
#endif
}

fn value(at: vec4<u32>) -> f32 {
    let stops = covering(at.xy);
    var total = 0.0;
    for (var i = 0u; i < stops.size.x * stops.size.y; i++) {
        let stop = area_point(stops, i);
        total += share(at, stop) * gradient_get(gradient_offset(vec4(stop, at.zw)));
    }
    return total;
}
