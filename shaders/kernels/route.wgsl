// Expert routing for one token: activation, bias, order, and the weights of the first `p.used` experts.
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#set descending = true
#include "lib/order.wgsl"
{{ team_reduction("token_max", "f32", threads, "max") }}
{{ team_reduction("token_sum", "f32", threads) }}

var<workgroup> keys: array<f32, THREADS>;

// Softmax over the threads that are `included`.
fn soft_max(value: f32, included: bool, thread: u32) -> f32 {
    let most = token_max(select(LOWEST, value, included), thread);
    let power = select(0.0, exp(value - most), included);
    return power / token_sum(power, thread);
}

fn run(token: u32, expert: u32) {
    let exists = expert < p.experts;
    let a = logits_get(logits_offset(vec4(min(expert, p.experts - 1), token, 0, 0)));
    var weight = {{ "soft_max(a, exists, expert)" if activation == "soft_max" else activation }};
    var key = weight;
#if "bias" in operands
    key += bias_get(min(expert, p.experts - 1));
#endif
    keys[expert] = select(LOWEST, key, exists);
    workgroupBarrier();
    var rank = 0u;
    for (var other = 0u; other < THREADS; other += 8) {
#for i in range(8)
        rank += u32(precedes(keys[other + {{ i }}], other + {{ i }}, key, expert));
#endfor
    }
    let chosen = exists && rank < p.used;
#if late_soft_max
    weight = soft_max(weight, chosen, expert);
#endif
#if normalise
    weight /= clamp(token_sum(select(0.0, weight, chosen), expert) + p.sum_shift, p.least_sum, p.most_sum);
#endif
    if exists { order_set_word(order_offset(vec4(rank, token, 0, 0)) * 4, expert); }
    if chosen { weights_set(token * p.used + rank, weight * p.scale + p.shift); }
}
