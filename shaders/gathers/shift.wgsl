// src, moved by `p.shift`. Beyond its edges lie zeros, or src again, wrapped or mirrored.
fn value(at: vec4<u32>) -> f32 {
    var index = vec4<i32>(at - p.shift);
    let size = vec4<i32>(p.src_shape);
#if edges == "wrapped"
    // The shift is within one period here, so only a result longer than src needs the division.
    index += select(vec4(0), size, index < vec4(0));
    if any(index >= size) { index = vec4<i32>(vec4<u32>(index) % p.src_shape); }
#elif edges == "mirrored"
    index = size - 1 - abs(size - 1 - abs(index));
#endif
    if any(vec4<u32>(index) >= p.src_shape) { return 0.0; }
    return src_get(src_offset(vec4<u32>(index)));
}
