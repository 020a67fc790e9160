// Quantises to IQ4_NL or IQ4_XS.
const GROUP = 32u;
#include "encoders/scale_search.wgsl"

fn multiple_of(level: u32) -> f32 { return f32(extractBits(i32(code_word({{ dst.codebook }}, level)), 0, 8)); }

// The multiples ascend.
fn nearest_level(x: f32) -> u32 {
    var level = 0u;
#for step in [8, 4, 2, 1]
    level += select(0u, {{ step }}u, 2.0 * x >= multiple_of(level + {{ step - 1 }}) + multiple_of(level + {{ step }}));
#endfor
    return level;
}

fn nearest_multiple(x: f32) -> f32 { return multiple_of(nearest_level(x)); }

fn set_levels(first: u32, inverse: f32) {
    for (var i = first; i < first + GROUP; i++) {
        levels[i] = nearest_level(rounded(inverse * block_values[i]));
    }
}

#if dst.format == "iq4_nl"
fn encode(at: u32) {
    let extreme = extreme_of(0, GROUP);
    let inverse = select(quotient(1.0, quotient(extreme, multiple_of(0))), 0.0, abs(extreme) < NEGLIGIBLE);
    store_scale(at, fit_of(moments(0, inverse)).scale);
    set_levels(0, inverse);
    store_levels(at + 2, 16, 0, 4);
}
#else
fn group_scale(first: u32) -> f32 {
    let extreme = extreme_of(first, GROUP);
    if abs(extreme) < NEGLIGIBLE { return 0.0; }
    var best = fit_of(moments(first, quotient(1.0, quotient(-extreme, multiple_of(0)))));
    for (var nudge = -7; nudge <= 7; nudge++) {
        best = better_fit(best, first, quotient(multiple_of(0) + f32(nudge), extreme));
    }
    return best.scale;
}

fn encode(at: u32) {
    var scales: array<f32, 8>;
    var extreme = 0.0;
    for (var group = 0u; group < 8; group++) {
        scales[group] = group_scale(group * GROUP);
        extreme = further(extreme, scales[group]);
    }
    let step = rounded(extreme / -32.0);
    store_scale(at, step);
    for (var group = 0u; group < 8; group++) {
        let steps = clamp(round(quotient_or_zero(1.0, step) * scales[group]), -32.0, 31.0);
        levels[STEPS + group] = u32(steps + 32.0);
        set_levels(group * GROUP, quotient_or_zero(1.0, step * steps));
    }
    store_in_order(at + 2, 2, STEPS, 4, 2);
    store_in_order(at + 4, 4, STEPS, 0, 4);
    store_levels(at + 8, 16, 0, 4);
}
#endif
