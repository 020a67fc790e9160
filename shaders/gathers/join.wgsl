// src, and after it `second`, along `p.axis`.
fn value(at: vec4<u32>) -> f32 {
    if all(at < p.src_shape) { return src_get(src_offset(at)); }
    return second_get(second_offset(at - select(vec4(0u), p.src_shape, vec4(0u, 1u, 2u, 3u) == vec4(p.axis))));
}
