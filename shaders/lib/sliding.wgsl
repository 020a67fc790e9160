// The geometry of a filter of `p.taps` that slides over an image and stops at `p.stops` places.
// Pixels in the padding before the image wrap round to large numbers, so one comparison tests both edges.

fn first_pixel(stop: vec3<u32>) -> vec3<u32> { return stop * p.stride.xyz - p.padding.xyz; }

struct Area { start: vec2<u32>, size: vec2<u32> }

fn area_point(area: Area, i: u32) -> vec2<u32> { return area.start + vec2(i % area.size.x, i / area.size.x); }

fn clipped(start: vec2<i32>, end: vec2<i32>, limit: vec2<u32>) -> Area {
    let first = max(start, vec2(0));
    return Area(vec2<u32>(first), vec2<u32>(max(min(end, vec2<i32>(limit)) - first, vec2(0))));
}

// The pixels of a plane under a filter without dilation.
fn covered(stop: vec2<u32>, plane: vec2<u32>) -> Area {
    let start = vec2<i32>(first_pixel(vec3(stop, 0)).xy);
    return clipped(start, start + vec2<i32>(p.taps.xy), plane);
}

// The stops at which the filter's outline holds a pixel of a plane.
fn covering(pixel: vec2<u32>) -> Area {
    let stride = vec2<i32>(p.stride.xy);
    // One stride is added so that division, which rounds towards zero, is right wherever the result is positive.
    let ahead = vec2<i32>(pixel + p.padding.xy) + stride;
    let reach = vec2<i32>((p.taps.xy - 1) * p.dilation.xy);
    return clipped((ahead - reach - 1) / stride, ahead / stride, p.stops.xy);
}
