// Expert routing for one token: activation, bias, order, and the shares of the first `p.used` experts.
// The whole workgroup makes the call, and its first ROUTE_LANES threads take an expert each. Needs lib/math.wgsl.
#from "lib/team.wgsl" import team_reduction
#set descending = true
#include "lib/order.wgsl"
{{ team_reduction("token_max", "f32", route_lanes, "max") }}
{{ team_reduction("token_sum", "f32", route_lanes) }}
const ROUTE_LANES = {{ route_lanes }}u;

var<workgroup> expert_keys: array<f32, ROUTE_LANES>;

// Softmax over the threads that are `included`.
fn soft_max(value: f32, included: bool, thread: u32) -> f32 {
    let most = token_max(select(LOWEST, value, included), thread);
    let power = select(0.0, exp(value - most), included);
    return power / token_sum(power, thread);
}

// Returns the rank of this thread's expert, which is past all others if it has none.
fn route(token: u32, expert: u32, stores: bool) -> u32 {
    let exists = expert < p.candidates;
    let a = logits_get(logits_offset(vec4(min(expert, p.candidates - 1), token, 0, 0)));
    var share = {{ "soft_max(a, exists, expert)" if activation == "soft_max" else activation }};
    var key = share;
#if "bias" in operands
    key = rounded(key) + bias_get(min(expert, p.candidates - 1));
#endif
    if expert < ROUTE_LANES { expert_keys[expert] = select(LOWEST, key, exists); }
    workgroupBarrier();
    var rank = select(ROUTE_LANES, 0, exists);
    for (var other = 0u; other < ROUTE_LANES && exists; other += 8) {
#for i in range(8)
        rank += u32(precedes(expert_keys[other + {{ i }}], other + {{ i }}, key, expert));
#endfor
    }
    if stores {
        let chosen = rank < p.used;
#if late_soft_max
        share = soft_max(share, chosen, expert);
#endif
#if normalise
        share /= clamp(token_sum(select(0.0, share, chosen), expert) + p.sum_shift, p.least_sum, p.most_sum);
#endif
        if exists { order_set_word(order_offset(vec4(rank, token, 0, 0)) * 4, expert); }
        if chosen { shares_set(token * p.used + rank, share * p.share_scale + p.share_shift); }
    }
    return rank;
}
