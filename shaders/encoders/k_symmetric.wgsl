// Quantises to Q3_K or Q6_K, whose groups have a signed scale and no minimum.
const GROUP = 16u;
// Multiples of a group's scale start at -REACH, and steps of the block's at -STEP_REACH.
const REACH = {{ 4 if dst.format == "q3_K" else 32 }}.0;
const STEP_REACH = {{ 32 if dst.format == "q3_K" else 128 }}.0;
#include "encoders/scale_search.wgsl"

fn nearest_multiple(x: f32) -> f32 { return clamp(round(x), -REACH, REACH - 1.0); }

fn group_scale(first: u32) -> f32 {
    let extreme = extreme_of(first, GROUP);
    if abs(extreme) < NEGLIGIBLE { return 0.0; }
    let inverse = quotient(-REACH, extreme);
    var sums = moments(first, inverse);
#if dst.format == "q6_K"
    var best = fit_of(sums);
    for (var nudge = -9; nudge <= 9; nudge += select(1, 2, nudge == -1)) {
        best = better_fit(best, first, quotient(-REACH - rounded(0.1 * f32(nudge)), extreme));
    }
    return best.scale;
#else
    // Five sweeps, in which each value moves to where the scale of the others puts it, if that is a gain.
    var multiples: array<f32, GROUP>;
    for (var turn = 0u; turn < 5 * GROUP; turn++) {
        let x = block_values[first + turn % GROUP];
        if turn < GROUP { multiples[turn] = nearest_multiple(inverse * x); }
        let others = sums - moments_of(x, multiples[turn % GROUP]);
        let moved = nearest_multiple(quotient(x * others.y, others.x));
        let tried = vec2(rounded(others.x), rounded(others.y)) + moments_of(x, moved);
        let gains = rounded(rounded(tried.x * tried.x) * sums.y) > rounded(rounded(sums.x * sums.x) * tried.y);
        if others.x > 0.0 && moved != multiples[turn % GROUP] && tried.y > 0.0 && gains {
            multiples[turn % GROUP] = moved;
            sums = tried;
        }
    }
    return fit_of(sums).scale;
#endif
}

fn encode(at: u32) {
    var scales: array<f32, 16>;
    var extreme = 0.0;
    for (var group = 0u; group < 16; group++) {
        scales[group] = group_scale(group * GROUP);
        extreme = further(extreme, scales[group]);
    }
    let inverse = quotient_or_zero(-STEP_REACH, extreme);
    let step = store_scale(at + {{ dst.bytes - 2 }}, quotient_or_zero(1.0, inverse));
    for (var group = 0u; group < 16; group++) {
        let steps = clamp(round(inverse * scales[group]), -STEP_REACH, STEP_REACH - 1.0);
        levels[STEPS + group] = u32(i32(steps){{ " + 32" if dst.format == "q3_K" }});
        for (var i = group * GROUP; i < (group + 1) * GROUP; i++) {
            levels[i] = u32(nearest_multiple(quotient_or_zero(block_values[i], step * steps)) + REACH);
        }
    }
#if dst.format == "q3_K"
    store_levels(at, 32, 2, 1);
    store_levels(at + 32, 32, 0, 2);
    store_planes(at + 96, 8, STEPS, 0, 4);
    store_planes(at + 104, 4, STEPS, 4, 2);
#else
    store_levels(at, 64, 0, 4);
    store_levels(at + 128, 32, 4, 2);
    store_in_order(at + 192, 16, STEPS, 0, 8);
#endif
}
