// Filters each channel along time. A thread slides over TOKENS of one channel, so that it reads each value once
// and its neighbours write next to it. With `initial`, that has the samples before src's, and `next` gets the last.
#from "lib/chain.wgsl" import chain
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#if "initial" in operands
#include "lib/states.wgsl"
#endif
{{ chain(0, 1) if steps0 }}
{{ team_reduction("head_sum", "vec4<f32>", head_size) if norms }}

const TAPS = {{ taps }}u;
const TOKENS = {{ tokens }}u;

fn sample(index: vec4<u32>, wanted: u32) -> f32 {
    var time = min(wanted, p.shape.y + TAPS - 2);
#if "initial" in operands
    if time < TAPS - 1 { return initial_get(initial_offset(vec4(time, index.x, state_of(index.z), 0))); }
    time -= TAPS - 1;
#endif
    return src_get(src_offset(vec4(time, index.x, index.z, 0)));
}

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4(p.shape.x, (p.shape.y + TOKENS - 1) / TOKENS, p.shape.zw));
    let first = index.y * TOKENS;
    var sums: array<f32, TOKENS>;
    var window: array<f32, TOKENS>;
#for i in range(tokens - 1)
    window[{{ i + 1 }}] = sample(index, first + {{ i }});
#endfor
    for (var tap = 0u; tap < TAPS; tap++) {
        let weight = weights_get(weights_offset(vec4(tap, index.x, 0, 0)));
#for i in range(tokens)
        window[{{ i }}] = {{ "sample(index, first + tap + TOKENS - 1)" if loop.last else "window[" ~ (i + 1) ~ "]" }};
        sums[{{ i }}] += weight * window[{{ i }}];
#endfor
    }
#if "next" in operands
    if index.y == 0 && index.w == 0 {
#for i in range(taps - 1)
        let last{{ i }} = sample(index, p.shape.y + {{ i }});
#endfor
#for i in range(taps - 1)
        next_set(next_offset(vec4({{ i }}, index.x, index.z, 0)), last{{ i }});
#endfor
    }
#endif
    let bias = {{ "bias_get(bias_offset(vec4(index.x, 0, 0, 0)))" if "bias" in operands else "0.0" }};
#for quad in range(tokens // 4)
    {
        let results = vec4({% for i in range(4 * quad, 4 * quad + 4) %}{{ "chain0" if steps0 }}(sums[{{ i }}] + bias){{ "[0]" if steps0 }}, {% endfor %});
#if norms
        let means = head_sum(results * results, thread) / {{ head_size }}.0;
#endif
#for i in range(4)
        // Threads past the end are there for the barriers.
        if first + {{ 4 * quad + i }} < p.shape.y && index.w == 0 {
            let place = vec4(index.x, first + {{ 4 * quad + i }}, index.z, 0);
            dst_set(dst_offset(place), results[{{ i }}]);
#for n in range(norms)
            if place.x - p.range{{ n }}.x < p.range{{ n }}.y {
                let normed = results[{{ i }}] * inverseSqrt(means[{{ i }}] + p.epsilon{{ n }}) * p.factor{{ n }};
                normed{{ n }}_set(normed{{ n }}_offset(place - vec4(p.range{{ n }}.x, 0, 0, 0)), normed);
            }
#endfor
        }
#endfor
    }
#endfor
}
