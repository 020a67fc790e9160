// Joins the results of attention over shares of the keys. Each row of `partial` ends in its maximum and sum.
// A team takes a quad of one query, and its lanes take the shares in turn.
#from "lib/team.wgsl" import team_reduction
const LANES = {{ lanes }}u;
{{ team_reduction("share_max", "f32", lanes, "max") }}
{{ team_reduction("share_total", "f32", lanes) }}
{{ team_reduction("share_sum", "vec4<f32>", lanes) }}

fn run(group: u32, thread: u32) {
    let index = coordinates((group * THREADS + thread) / LANES, vec4(p.shape.x / 4, p.shape.yzw));
    let splits = select(0, p.all_splits, index.w < p.shape.w);
    var most = LOWEST;
    var total = 0.0;
    var sums = vec4(0.0);
    for (var split = thread % LANES; split < splits; split += LANES) {
        let row = partial_offset(vec4(0, index.yz, index.w * p.all_splits + split));
        let state = partial_inner_quad(row, p.shape.x).xy;
        let raised = max(most, state.x);
        let decays = exp2(vec2(most, state.x) - raised);
        sums = sums * decays.x + partial_inner_quad(row, index.x * 4) * decays.y;
        total = total * decays.x + state.y * decays.y;
        most = raised;
    }
    let decay = exp2(most - share_max(most, thread));
    total = share_total(total * decay, thread);
    sums = share_sum(sums * decay, thread);
    if splits != 0 && thread % LANES == 0 {
        dst_set_quad(dst_offset(vec4(0, index.yzw)), index.x * 4, p.shape.x, sums * select(0.0, 1.0 / total, total != 0));
    }
}
