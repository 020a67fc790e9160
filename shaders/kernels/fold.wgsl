// Each value of dst is the sum, mean or maximum of some terms, which a team of threads shares.
// A snippet of folds/ defines `term_count(at)` and `term(at, i)`. A mean is over `p.divisor`, or else that count.
#from "lib/team.wgsl" import team_reduction
#include "folds/" ~ snippet ~ ".wgsl"
{{ team_reduction("join", "f32", lanes, "max" if operation == "max" else "sum") }}
const LANES = {{ lanes }}u;

fn run(group: u32, thread: u32) {
    let index = coordinates(group * (THREADS / LANES) + thread / LANES, p.shape);
    let exists = index.w < p.shape.w;
    let at = p.origin + index;
    let count = select(0, term_count(at), exists);
    // The maximum of nothing is the lowest finite f32, as in ggml.
    var total = {{ "-0x1.fffffep+127f" if operation == "max" else "0.0" }};
    for (var i = thread % LANES; i < count; i += LANES) {
        total = join_pair(total, term(at, i));
    }
    total = join(total, thread);
#if operation == "mean"
    total /= f32(select(p.divisor, max(count, 1), p.divisor == 0));
#endif
    if exists && thread % LANES == 0 { dst_set(dst_offset(index), total); }
}
