// Attention for few queries, which is bound by reading the caches. A workgroup takes HEADS heads of one token
// that share their keys and values. A team of LANES threads reads four keys at a time and keeps its own
// running softmax; the teams' results meet at the end.
#from "lib/team.wgsl" import team_reduction
#include "attention/common.wgsl"

const LANES = {{ lanes }}u;
const TEAMS = THREADS / LANES;
const HEADS = {{ heads }}u;
#set key_turns = (key_size + 8 * lanes - 1) // (8 * lanes)
#set value_turns = (value_size + 8 * lanes - 1) // (8 * lanes)

{{ team_reduction("key_sum", "vec4<f32>", lanes) }}
{{ team_reduction("head_max", "f32", threads, "max") }}
var<workgroup> team_sums: array<vec4<f32>, THREADS * 2>;
var<workgroup> team_totals: array<f32, TEAMS>;

// Hidden entries of a cache may hold anything, and zero times NaN is NaN.
fn unless_hidden(raw: Raw, visible: bool) -> Raw {
    return Raw(raw.low, raw.high, select(vec4(0u), raw.head, visible), select(vec4(0u), raw.tail, visible), raw.phase);
}

fn run(group: u32, thread: u32) {
#if x == 1 or x == 4
    if p.keys > 0 { return; }
#endif
    let index = coordinates(group, vec4(p.heads / HEADS, p.splits, p.tokens, 0x7fffffff));
    let query = vec3(index.z, index.x * HEADS, index.w);
    let lane = thread % LANES;
    let team = thread / LANES;
    let start = index.y * p.split_keys;
    let end = min(start + p.split_keys, p.keys);

#for h in range(heads)
    let q_row{{ h }} = q_offset(vec4(0, query + vec3(0, {{ h }}, 0)));
#for t in range(key_turns)
#for i in range(2)
    let q{{ h }}_{{ t }}_{{ i }} = q_quad(q_row{{ h }}, k_columns(lane + {{ t }} * LANES)[{{ i }}], KEY_SIZE);
#endfor
#endfor
    var state{{ h }} = initial_state(query.y + {{ h }}, team == 0 && p.first_split + index.y == 0);
#for t in range(value_turns)
    var sums{{ h }}_{{ t }} = mat2x4<f32>();
#endfor
#endfor

    let mask_start = mask_row(query);
    var next_mask = mask_at(mask_start, start + team * 4, end);
    for (var base = start; base < end; base += TEAMS * 4) {
        let key = base + team * 4;
        let mask = next_mask;
        next_mask = mask_at(mask_start, key + TEAMS * 4, end);
#if lanes <= caps.subgroup
        // The first keys are read without waiting for their mask.
        if base != start && max_of(mask) <= HIDDEN { continue; }
#endif
#for j in range(4)
        let row{{ j }} = cache_row(key + {{ j }}, query.z);
#endfor
#for n, size, turns in [("k", key_size, key_turns), ("v", value_size, value_turns)]
#for j in range(4)
#for t in range(turns)
        let {{ n }}{{ j }}_{{ t }} = {{ n }}_fetch({{ n }}_row(row{{ j }}, query), min(lane + {{ t }} * LANES, {{ (size - 1) // 8 }}), {{ size }});
#endfor
#endfor
#endfor
#for h in range(heads)
        var dots{{ h }} = vec4(0.0);
#endfor
#for j in range(4)
#for t in range(key_turns)
        {
            let values = k_values(k{{ j }}_{{ t }}, lane + {{ t }} * LANES);
#for h in range(heads)
            dots{{ h }}[{{ j }}] += dot(values[0], q{{ h }}_{{ t }}_0) + dot(values[1], q{{ h }}_{{ t }}_1);
#endfor
        }
#endfor
#endfor
#for h in range(heads)
        let scores{{ h }} = scores_of(key_sum(dots{{ h }}, thread), mask, mask_slope(query.y + {{ h }}));
        let most{{ h }} = max(state{{ h }}.x, max_of(scores{{ h }}));
        let decay{{ h }} = exp2(state{{ h }}.x - most{{ h }});
        let weights{{ h }} = weights_of(scores{{ h }}, most{{ h }});
        state{{ h }} = vec2(most{{ h }}, state{{ h }}.y * decay{{ h }} + sum_of(weights{{ h }}));
#for t in range(value_turns)
        sums{{ h }}_{{ t }} *= decay{{ h }};
#endfor
#endfor
#for j in range(4)
#for t in range(value_turns)
        {
            let values = v_values(unless_hidden(v{{ j }}_{{ t }}, mask[{{ j }}] > HIDDEN), lane + {{ t }} * LANES);
#for h in range(heads)
            sums{{ h }}_{{ t }} += mat2x4(values[0], values[1]) * weights{{ h }}[{{ j }}];
#endfor
        }
#endfor
#endfor
    }

#for h in range(heads)
    {
        let most = head_max(state{{ h }}.x, thread);
        let decay = exp2(state{{ h }}.x - most);
#for t in range(value_turns)
#if t
        workgroupBarrier();
#endif
        if lane == 0 { team_totals[team] = state{{ h }}.y * decay; }
        team_sums[team * LANES * 2 + lane] = sums{{ h }}_{{ t }}[0] * decay;
        team_sums[team * LANES * 2 + lane + LANES] = sums{{ h }}_{{ t }}[1] * decay;
        workgroupBarrier();
        combine(query + vec3(0, {{ h }}, 0), index.y, {{ t }}, most, thread);
#endfor
    }
#endfor
}

fn combine(query: vec3<u32>, split: u32, turn: u32, most: f32, thread: u32) {
    let columns = v_columns(thread % LANES + turn * LANES);
    let column = select(columns.x, columns.y, thread >= LANES);
    if thread >= 2 * LANES || column >= VALUE_SIZE { return; }
    var sums = vec4(0.0);
    var total = 0.0;
    for (var team = 0u; team < TEAMS; team += 4) {
#for i in range(4)
        sums += team_sums[(team + {{ i }}) * LANES * 2 + thread];
        total += team_totals[team + {{ i }}];
#endfor
    }
    store_result(query, split, column, sums, vec2(most, total));
}
