// Each workgroup sums its share of `src`, or counts where it equals `other`, into one value of `dst`.
// With the operation "max" it finds the largest finite magnitude.
#from "lib/team.wgsl" import team_reduction
#set counts = operands.src.kind == "integer"
alias Total = {{ "u32" if counts else "f32" }};
{{ team_reduction("joined", "Total", threads, operation) }}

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
    return sum_of(values);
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
    total = joined_pair(total, bitcast<Total>(dst_word(group * 4)));
#endif
#if not counts
    dst_set(group, total);
#elif operands.dst.bytes == 4
    dst_set_word(group * 4, total);
#else
    dst_set_word(0, total);
    dst_set_word(4, 0);
#endif
}
