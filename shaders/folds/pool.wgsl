// The pixels of src that one placement of the filter covers.
#include "lib/sliding.wgsl"

fn term_count(at: vec4<u32>) -> u32 {
    let size = covered(at.xy, p.src_shape.xy).size;
    return size.x * size.y;
}

fn term(at: vec4<u32>, i: u32) -> f32 {
    let area = covered(at.xy, p.src_shape.xy);
    return src_get(src_offset(vec4(area_point(area, i), at.zw)));
}
