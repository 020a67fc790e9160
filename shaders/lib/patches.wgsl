// Reads `image` in patches: all that one placement of a filter covers, tap by tap and then channel by channel.
#include "lib/sliding.wgsl"

// A pixel and its offset, or the distance between two. Splitting them so leaves one addition for each value.
alias Spot = vec4<u32>;

fn spot(pixel: vec3<u32>, offset: u32) -> Spot { return Spot(pixel, dot(pixel, p.image_steps.xyz) + offset); }

fn patch_start(stop: vec3<u32>, batch: u32) -> Spot { return spot(first_pixel(stop), batch * p.image_batch_step); }

fn patch_member(member: u32) -> Spot {
    let tap = coordinates(member, p.taps);
    return spot(tap.xyz * p.dilation.xyz, tap.w * p.image_steps.w);
}

fn image_value(at: Spot) -> f32 {
    if all(at.xyz < p.image_shape.xyz) { return image_get(at.w); }
    return 0.0;
}
