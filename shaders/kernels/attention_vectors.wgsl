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

// The teams' sums meet in rounds of SLOTS slots; a slot is one head's turn through a value.
#set slots = [heads * value_turns, most_slots]|min
const SLOTS = {{ slots }}u;
var<workgroup> team_sums: array<vec4<f32>, SLOTS * THREADS * 2>;
var<workgroup> team_states: array<vec2<f32>, HEADS * TEAMS>;

fn part_state(at: vec2<u32>, team: u32) -> vec2<f32> { return team_states[at.x * TEAMS + team]; }
fn part_sums(at: vec2<u32>, team: u32) -> vec4<f32> { return team_sums[at.y + team * LANES * 2]; }
#set joiners = [[threads // (2 * lanes * slots), caps.subgroup, 8]|min, 1]|max
#set joiners = 8 if joiners >= 8 else 4 if joiners >= 4 else 2 if joiners >= 2 else 1
#include "attention/join.wgsl"

// Hidden entries of a cache may hold anything, and zero times NaN is NaN.
fn unless_hidden(raw: Raw, visible: bool) -> Raw {
    return Raw(raw.low, raw.high, select(vec4(0u), raw.head, visible), select(vec4(0u), raw.tail, visible), raw.phase);
}

fn run(group: u32, thread: u32) {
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
            dots{{ h }}[{{ j }}] = add_dot(values[1], q{{ h }}_{{ t }}_1, add_dot(values[0], q{{ h }}_{{ t }}_0, dots{{ h }}[{{ j }}]));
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
    if lane == 0 { team_states[{{ h }} * TEAMS + team] = state{{ h }}; }
#endfor
    for (var first = 0u; first < {{ heads * value_turns }}; first += SLOTS) {
#for slot in range(heads * value_turns)
        if first == {{ slot // slots * slots }} {
#for i in range(2)
            team_sums[({{ slot % slots }} * TEAMS + team) * LANES * 2 + {{ i }} * LANES + lane] = sums{{ slot // value_turns }}_{{ slot % value_turns }}[{{ i }}];
#endfor
        }
#endfor
        workgroupBarrier();
        for (var item = thread / JOINERS; item < min(SLOTS, {{ heads * value_turns }} - first) * LANES * 2; item += THREADS / JOINERS) {
            let slot = item / (LANES * 2);
            let head = (first + slot) / {{ value_turns }};
            let joined = join(vec2(head, slot * THREADS * 2 + item % (LANES * 2)), TEAMS, thread);
            let columns = v_columns((first + slot) % {{ value_turns }} * LANES + item % LANES);
            let column = select(columns.x, columns.y, item % (LANES * 2) >= LANES);
            if thread % JOINERS == 0 && column < VALUE_SIZE {
                store_result(query + vec3(0, head, 0), index.y, column, joined.sums, joined.state);
            }
        }
#if slots < heads * value_turns
        workgroupBarrier();
#endif
    }
}
