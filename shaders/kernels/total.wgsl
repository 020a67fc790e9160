// Each workgroup sums its share of `src`, or counts where it equals `other`, into one value of `dst`.
// With the operation "max" it finds the largest finite magnitude.
#from "lib/team.wgsl" import team_reduction
#include "lib/math.wgsl"
#set counts = operands.src.kind == "integer"
#set compensates = operation == "sum" and not counts
alias Total = {{ "u32" if counts else "vec2<f32>" if compensates else "f32" }};

#if compensates
// ggml's CPU backend sums in doubles. To match it, a total is a sum and what rounding has taken from it: Knuth's TwoSum.
fn compensated_sum(a: Total, b: Total) -> Total {
    let sum = rounded(a.x + b.x);
    let taken = rounded(sum - a.x);
    let lost = rounded(a.x - rounded(sum - taken)) + rounded(b.x - taken);
    return vec2(sum, lost + (a.y + b.y));
}
#endif
{{ team_reduction("joined", "Total", threads, "compensated_sum" if compensates else operation) }}

// The values in a term.
const WIDTH = {{ 1 if counts else 4 }}u;

fn term(index: vec4<u32>) -> Total {
#if "other" in operands
    return u32(src_integer(src_offset(index)) == other_integer(other_offset(index)));
#elif counts
    return u32(src_integer(src_offset(index)));
#else
    let values = src_quad(src_offset(vec4(0, index.yzw)), index.x * WIDTH, p.shape.x);
#if operation == "max"
    let magnitudes = bitcast<vec4<u32>>(values) & vec4(0x7fffffffu);
    return max_of(bitcast<vec4<f32>>(select(vec4(0u), magnitudes, magnitudes < vec4(0x7f800000u))));
#else
    let pair = compensated_sum(vec2(values.x, 0.0), vec2(values.y, 0.0));
    return compensated_sum(pair, compensated_sum(vec2(values.z, 0.0), vec2(values.w, 0.0)));
#endif
#endif
}

fn run(group: u32, thread: u32) {
    let terms = vec4((p.shape.x + WIDTH - 1) / WIDTH, p.shape.yzw);
    var total = Total();
    for (var i = group * THREADS + thread; i < terms.x * terms.y * terms.z * terms.w; i += p.groups * THREADS) {
        total = joined_pair(total, term(coordinates(i, terms)));
    }
    total = joined(total, thread);
    if thread > 0 { return; }
#if adds
    total = joined_pair(total, {{ "dst_word(group * 4)" if counts else "vec2(dst_get(group), 0.0)" if compensates else "dst_get(group)" }});
#endif
#if compensates
    // What an infinite sum lost is not a number.
    dst_set(group, select(total.x, total.x + total.y, extractBits(bitcast<u32>(total.x), 23, 8) < 255));
#elif not counts
    dst_set(group, total);
#elif operands.dst.bytes == 4
    dst_set_word(group * 4, total);
#else
    dst_set_word(0, total);
    dst_set_word(4, 0);
#endif
}
