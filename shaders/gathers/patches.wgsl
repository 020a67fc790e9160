// im2col: a row for each stop of the filter. The last axis counts the stops in depth, and then the images.
#include "lib/patches.wgsl"

fn value(at: vec4<u32>) -> f32 {
    let start = patch_start(vec3(at.yz, at.w % p.stops.z), at.w / p.stops.z - p.first_batch);
    return image_value(start + patch_member(at.x));
}
