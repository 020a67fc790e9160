// Quantises to Q2_K, Q4_K or Q5_K, whose groups have a scale and a minimum. A `line` is those two.
#set small = dst.format == "q2_K"
const GROUP = {{ 16 if small else 32 }}u;
const GROUPS = STEPS / GROUP;
const TOP_LEVEL = {{ {"q2_K": 3, "q4_K": 15, "q5_K": 31}[dst.format] }}.0;
const TOP_STEP = {{ 15 if small else 63 }}.0;
// The search spreads a group's range over this many levels too few or too many, in tenths.
const STRETCH = {{ "1.0" if dst.format == "q4_K" else "0.5" }};
const TRIES = {{ 21 if dst.format == "q4_K" else 16 }}u;

// As `quotient`, for a root.
fn root(x: f32) -> f32 {
    let shift = 24 - exponent(x) % 2;
    let under = u32(sqrt(f32(significand(x)) * f32(1u << shift))) - 16;
    var nearest = under;
    while nearest < under + 32 && i32((significand(x) << shift) - nearest * nearest) > i32(nearest) { nearest++; }
    return select(ldexp(f32(nearest), (i32(exponent(x) - shift) - 150) / 2), 0.0, exponent(x) == 0);
}

// A way to give a group's values levels, and what a value's error counts for beyond its magnitude.
struct Trial { first: u32, inverse: f32, origin: f32, base_weight: f32 }

fn level_in(trial: Trial, x: f32) -> f32 { return clamp(round(trial.inverse * rounded(x - trial.origin)), 0.0, TOP_LEVEL); }
fn weight_in(trial: Trial, x: f32) -> f32 { return rounded(trial.base_weight + abs(x)); }

fn error_of(trial: Trial, line: vec2<f32>) -> f32 {
    var total = 0.0;
    for (var i = trial.first; i < trial.first + GROUP; i++) {
        let x = block_values[i];
        let miss = rounded(rounded(rounded(line.x * level_in(trial, x)) + line.y) - x);
        total += rounded(weight_in(trial, x) * {{ "abs(miss)" if small else "rounded(miss * miss)" }});
    }
    return total;
}

fn cross_difference(a: f32, b: f32, c: f32, d: f32) -> f32 { return rounded(a * b) - rounded(c * d); }

// The weighted least-squares line whose minimum is not above zero, and whether there is one.
fn regression(trial: Trial) -> vec3<f32> {
    // Weighted sums of 1 and x; and of level, its square and its product with x.
    var plain = vec2(0.0);
    var sums = vec3(0.0);
    for (var i = trial.first; i < trial.first + GROUP; i++) {
        let x = block_values[i];
        let weighted = rounded(weight_in(trial, x) * level_in(trial, x));
        plain += vec2(weight_in(trial, x), rounded(weight_in(trial, x) * x));
        sums += vec3(weighted, rounded(weighted * level_in(trial, x)), rounded(weighted * x));
    }
    let determinant = cross_difference(plain.x, sums.y, sums.x, sums.x);
    let scale = quotient(cross_difference(plain.x, sums.z, plain.y, sums.x), determinant);
    let least = quotient(cross_difference(sums.y, plain.y, sums.x, sums.z), determinant);
    return vec3(select(vec2(scale, least), vec2(quotient(sums.z, sums.y), 0.0), least > 0.0), f32(determinant > 0.0));
}

fn group_line(first: u32) -> vec2<f32> {
    let range = range_of(first, GROUP);
    var best = vec2(0.0, min(range.x, 0.0));
    if range.y == best.y { return best; }
    var squares = 0.0;
#if not small
    for (var i = first; i < first + GROUP; i++) {
        squares += rounded(block_values[i] * block_values[i]);
    }
#endif
    var trial = Trial(first, quotient(TOP_LEVEL, range.y - best.y), best.y, root(squares / f32(GROUP)));
    best.x = quotient(1.0, trial.inverse);
    var least_error = error_of(trial, best);
    for (var turn = 0u; turn < TRIES; turn++) {
        trial.origin = best.y;
        trial.inverse = quotient(rounded(rounded(0.1 * f32(turn)) - STRETCH) + TOP_LEVEL, range.y - best.y);
        let line = regression(trial);
        let error = error_of(trial, line.xy);
        if line.z != 0.0 && error < least_error {
            best = line.xy;
            least_error = error;
        }
    }
    return best;
}

fn encode(at: u32) {
    var lines: array<vec2<f32>, GROUPS>;
    var most = vec2(0.0);
    for (var group = 0u; group < GROUPS; group++) {
        lines[group] = group_line(group * GROUP) * vec2(1.0, -1.0);
        most = max(most, lines[group]);
    }
    let factors = at + {{ 80 if small else 0 }};
    let step = vec2(store_scale(factors, quotient(most.x, TOP_STEP)), store_scale(factors + 2, quotient(most.y, TOP_STEP)));
    let inverse = vec2(quotient_or_zero(TOP_STEP, most.x), quotient_or_zero(TOP_STEP, most.y));
    for (var group = 0u; group < GROUPS; group++) {
        let steps = clamp(round(inverse * lines[group]), vec2(0.0), vec2(TOP_STEP));
        levels[STEPS + group] = u32(steps.x);
        levels[STEPS + GROUPS + group] = u32(steps.y);
        let line = step * steps;
        for (var i = group * GROUP; i < (group + 1) * GROUP; i++) {
            levels[i] = u32(clamp(round(quotient_or_zero(block_values[i] + line.y, line.x)), 0.0, TOP_LEVEL));
        }
    }
#if small
    store_planes(at, 16, STEPS, 0, 4);
    store_levels(at + 16, 32, 0, 2);
#else
    for (var group = 0u; group < 4; group++) {
        let early = vec2(levels[STEPS + group], levels[STEPS + GROUPS + group]);
        let late = vec2(levels[STEPS + group + 4], levels[STEPS + GROUPS + group + 4]);
        let bytes = early + late / 16 * 64;
        dst_set_byte(at + 4 + group, bytes.x);
        dst_set_byte(at + 8 + group, bytes.y);
        dst_set_byte(at + 12 + group, dot(late % 16, vec2(1u, 16u)));
    }
#if dst.format == "q5_K"
    store_levels(at + 16, 32, 4, 1);
#endif
    store_levels(at + {{ dst.bytes - 128 }}, 32, 0, 4);
#endif
}
