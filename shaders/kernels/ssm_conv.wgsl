// Filters each channel along time. A thread slides over TOKENS of one channel, so that it reads each value once
// and its neighbours write next to it.
#from "lib/chain.wgsl" import chain
#include "lib/math.wgsl"
{{ chain(0, 1) if steps0 }}

const TAPS = {{ taps }}u;
const TOKENS = {{ tokens }}u;

fn sample(index: vec4<u32>, time: u32) -> f32 {
    return src_get(src_offset(vec4(min(time, p.shape.y + TAPS - 2), index.x, index.z, 0)));
}

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4(p.shape.x, (p.shape.y + TOKENS - 1) / TOKENS, p.shape.zw));
    if index.w > 0 { return; }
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
    let bias = {{ "bias_get(bias_offset(vec4(index.x, 0, 0, 0)))" if "bias" in operands else "0.0" }};
#for i in range(tokens)
    if first + {{ i }} < p.shape.y {
        let sum = sums[{{ i }}] + bias;
        dst_set(dst_offset(vec4(index.x, first + {{ i }}, index.zw)), {{ "chain0(sum)[0]" if steps0 else "sum" }});
    }
#endfor
}
