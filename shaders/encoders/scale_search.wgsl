// Least-squares scales for groups of values with no minimum, each value weighted by its square.
// The includer defines GROUP, and `nearest_multiple(x)`: what is stored for `x` scales.

// The scale is the first of these sums over the second.
fn moments_of(x: f32, multiple: f32) -> vec2<f32> {
    let weight = rounded(x * x);
    let weighted = rounded(weight * multiple);
    // The order of the factors is ggml's.
    return vec2(rounded({{ "weighted * x" if dst.codebook is not none else "rounded(weight * x) * multiple" }}), rounded(weighted * multiple));
}

fn moments(first: u32, inverse: f32) -> vec2<f32> {
    var sums = vec2(0.0);
    for (var i = first; i < first + GROUP; i++) {
        sums += moments_of(block_values[i], nearest_multiple(rounded(inverse * block_values[i])));
    }
    return sums;
}

// `gain` is by how much the scale lowers the error.
struct Fit { scale: f32, gain: f32 }

fn fit_of(sums: vec2<f32>) -> Fit {
    let scale = quotient_or_zero(sums.x, sums.y);
    return Fit(scale, rounded(scale * sums.x));
}

fn better_fit(best: Fit, first: u32, inverse: f32) -> Fit {
    let sums = moments(first, inverse);
    if sums.y > 0.0 && rounded(sums.x * sums.x) > rounded(best.gain * sums.y) { return fit_of(sums); }
    return best;
}
