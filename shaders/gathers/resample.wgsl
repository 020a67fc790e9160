// Scales src by `p.factors`, which holds the bits of four f32. Only the first two axes are interpolated.

// trunc(at / factor) as IEEE division gives it. WGSL's is less exact, and would pick other pixels.
fn nearest(at: vec4<u32>) -> vec4<u32> {
    let whole = round(vec4<f32>(at) / bitcast<vec4<f32>>(p.factors));
    // at - whole * factor, in units of the factor's last place. It is small, so overflow on the way does no harm.
    let mantissa = (p.factors & vec4(0x7fffff)) | vec4(0x800000);
    let places = 150 - (p.factors >> vec4(23));
    let excess = vec4<i32>(select(vec4(0), at << places, places < vec4(32)) - vec4<u32>(whole) * mantissa);
    // A quotient that falls short of `whole` by less than half the gap between floats rounds up to it.
    let gap = whole - bitcast<vec4<f32>>(bitcast<vec4<u32>>(max(whole, vec4(1.0))) - 1);
    let falls_short = vec4<f32>(-excess) > 0.5 * abs(gap) * vec4<f32>(mantissa);
    return min(vec4<u32>(whole) - vec4<u32>(falls_short), p.src_shape - 1);
}

fn weight(distance: f32) -> f32 {
    let x = abs(distance);
#if filter == "cubic"
    // Keys' cubic with a = -0.75.
    return select(-0.75 * (x - 1.0) * (x - 2.0) * (x - 2.0), (1.25 * x - 2.25) * x * x + 1.0, x <= 1.0);
#else
    return max(1.0 - x, 0.0);
#endif
}

fn value(at: vec4<u32>) -> f32 {
    let index = nearest(at);
#if filter == "nearest"
    return src_get(src_offset(index));
#else
    let factors = bitcast<vec2<f32>>(p.factors.xy);
    let size = vec2<i32>(p.src_shape.xy);
    let centre = (vec2<f32>(at.xy) + p.pixel_centre) / factors - p.pixel_centre;
#if filter == "antialiased"
    // The filter widens as the image shrinks, and leaves out what lies beyond the edges.
    let narrowing = min(factors, vec2(1.0));
    let first = max(vec2<i32>(centre + 2.0 * p.pixel_centre - 1.0 / narrowing), vec2(0));
    let end = min(vec2<i32>(centre + 2.0 * p.pixel_centre + 1.0 / narrowing), size);
#else
    const RADIUS = {{ 2 if filter == "cubic" else 1 }};
    let narrowing = vec2(1.0);
    let first = vec2<i32>(floor(centre)) + 1 - RADIUS;
    let end = first + 2 * RADIUS;
#endif
    var total = 0.0;
    var weights = 0.0;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            let distance = (vec2(f32(x), f32(y)) - centre) * narrowing;
            let share = weight(distance.x) * weight(distance.y);
            total += share * src_get(src_offset(vec4(vec2<u32>(clamp(vec2(x, y), vec2(0), size - 1)), index.zw)));
            weights += share;
        }
    }
    return select(0.0, total / weights, weights > 0.0);
#endif
}
