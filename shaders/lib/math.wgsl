// Scalar functions that WGSL lacks, or leaves too loose to match C's.

// Where the exponential would overflow the result is zero, so that multiplying it by `x` leaves zero too.
fn sigmoid(x: f32) -> f32 { return select(1.0 / (1.0 + exp(min(-x, 87.0))), 0.0, x < -87.0); }

// Some drivers' tanh overflows to NaN on large arguments, and loses every digit of small ones.
fn safe_tanh(x: f32) -> f32 {
    return select(tanh(clamp(x, -15.0, 15.0)), x * (1.0 - x * x * (1.0 / 3.0 - x * x * 2.0 / 15.0)), abs(x) < 0.1);
}

fn silu(x: f32) -> f32 { return x * sigmoid(x); }
fn gelu(x: f32) -> f32 { return x * sigmoid(1.5957691216057308 * x * (1.0 + 0.044715 * x * x)); }
fn gelu_quick(x: f32) -> f32 { return x * sigmoid(1.702 * x); }
fn gelu_erf(x: f32) -> f32 { return 0.5 * x * (1.0 + erf(x * 0.7071067811865476)); }
fn hard_sigmoid(x: f32) -> f32 { return saturate((x + 3.0) / 6.0); }

// Abramowitz and Stegun 7.1.26: within 1.5e-7.
fn erf(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.3275911 * abs(x));
    let series = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    return sign(x) * (1.0 - series * exp(-x * x));
}

fn exp_minus_one(x: f32) -> f32 {
    return select(exp(x) - 1.0, x * (1.0 + x * (0.5 + x / 6.0)), abs(x) < 0.02);
}

fn softplus(x: f32) -> f32 {
    let e = exp(min(x, 20.0));
    let logarithm = select(log(1.0 + e), e * (1.0 - e * (0.5 - e / 3.0)), e < 0.02);
    return select(logarithm, x, x > 20.0);
}

// Halves round away from zero, where WGSL's round takes them to even.
fn round_away(x: f32) -> f32 {
    let whole = trunc(x);
    return select(whole, whole + sign(x), abs(x - whole) >= 0.5);
}

// ALiBi's slope of one head; `powers` is the largest power of two within the number of heads.
fn alibi_slope(head: u32, max_bias: f32, powers: u32) -> f32 {
    let rank = select(f32(head - powers) + 0.5, f32(head + 1), head < powers);
    return exp2(-max_bias * rank / f32(powers));
}

// The power of two that brings `most` near 2^10: far from both ends of f16's range.
fn half_range_scale(most: f32) -> f32 {
    let exponent = clamp(bitcast<u32>(most) >> 23, 32u, 254u);
    return bitcast<f32>((264 - exponent) << 23);
}

// WGSL promises sines only within one turn. Two terms of 2 pi keep the reduction exact.
fn within_turn(angle: f32) -> f32 {
    let turns = round(angle * 0.15915494309189535);
    return fma(turns, 1.7484555e-7, fma(turns, -6.2831854820251465, angle));
}

// Mask values below this hide a key.
const HIDDEN = -1e30;

// Keeps the compiler from joining the product that made `value` to a later sum. That would skip a rounding that ggml's
// CPU backend makes: ties would fall the other way, and a value less itself would not be zero.
fn rounded(value: f32) -> f32 { return bitcast<f32>(opaque(bitcast<u32>(value))); }
