// What the attention kernels share. Scores are kept in base 2. A query is named by (token, head, sequence).
#include "lib/math.wgsl"

fn mask_row(query: vec3<u32>) -> u32 {
    return {{ "mask_offset(vec4(0, query.x, query.yz % p.mask_batches))" if "mask" in operands else "0" }};
}

fn mask_slope(head: u32) -> f32 { return LOG2_E * alibi_slope(head + p.first_head, p.max_bias, p.alibi_powers); }

// The mask at four neighbouring keys. Keys from `end` on are hidden.
fn mask_at(row: u32, key: u32, end: u32) -> vec4<f32> {
    let mask = {{ "mask_quad(row, key, p.keys)" if "mask" in operands else "vec4(0.0)" }};
    return select(vec4(LOWEST), mask, key + vec4(0u, 1u, 2u, 3u) < vec4(end));
}

fn plain_scores(dots: vec4<f32>) -> vec4<f32> {
#if soft_cap
    return tanh(clamp(dots * p.scale, vec4(-15.0), vec4(15.0))) * (p.soft_cap * LOG2_E);
#else
    return dots * (p.scale * LOG2_E);
#endif
}

fn scores_of(dots: vec4<f32>, mask: vec4<f32>, slope: f32) -> vec4<f32> {
    return select(vec4(LOWEST), fma(mask, vec4(slope), plain_scores(dots)), mask > vec4(HIDDEN));
}

fn weights_of(scores: vec4<f32>, most: f32) -> vec4<f32> { return exp2(scores - max(most, -1e30)); }

// Where a key lies in the caches. Keys past the end repeat the last.
fn cache_row(key: u32, sequence: u32) -> u32 {
#if "key_rows" in operands
    return min(u32(max(key_rows_integer(key_rows_offset(vec4(min(key, p.keys - 1), sequence, 0, 0))), 0)), p.last_row);
#else
    return min(key, p.keys - 1);
#endif
}

#for n in ["k", "v"]
fn {{ n }}_row(row: u32, query: vec3<u32>) -> u32 { return {{ n }}_offset(vec4(0, row, query.yz / p.{{ n }}_sharing)); }
#endfor

// The running maximum and sum before any key. A sink is a key with no value.
fn initial_state(head: u32, takes_sink: bool) -> vec2<f32> {
#if "sinks" in operands
    if takes_sink { return vec2(sinks_get(head) * LOG2_E, 1.0); }
#endif
    return vec2(LOWEST, 0.0);
}

// Stores a quad of a query's weighted sum of values. When the keys are split, the `attention_merge` kernel
// divides by the total.
fn store_result(query: vec3<u32>, split: u32, column: u32, sums: vec4<f32>, state: vec2<f32>) {
#if "partial" in operands
    let row = partial_offset(vec4(0, query.y, query.x, query.z * p.all_splits + p.first_split + split));
    partial_set_quad(row, column, VALUE_SIZE, sums);
    if column == 0 { partial_set_quad(row, (VALUE_SIZE + 3) / 4 * 4, VALUE_SIZE + 8, vec4(state, 0, 0)); }
#else
    dst_set_quad(dst_offset(vec4(0, query.yxz)), column, VALUE_SIZE, sums * select(0.0, 1.0 / state.y, state.y != 0));
#endif
}

const KEY_SIZE = {{ key_size }}u;
const VALUE_SIZE = {{ value_size }}u;
