// Joins the results of attention over shares of the keys. Each row of `partial` ends in its maximum and sum.
// A team takes a quad of one query; `at` holds the first share's row and the quad's column.
fn part_state(at: vec2<u32>, split: u32) -> vec2<f32> { return part_sums(vec2(at.x, (p.shape.x + 3) / 4 * 4), split).xy; }
fn part_sums(at: vec2<u32>, split: u32) -> vec4<f32> { return partial_inner_quad(at.x + partial_offset(vec4(0, 0, 0, split)), at.y); }
#include "attention/join.wgsl"

fn run(group: u32, thread: u32) {
    let index = coordinates((group * THREADS + thread) / JOINERS, vec4((p.shape.x + 3) / 4, p.shape.yzw));
    let exists = index.w < p.shape.w;
    let row = partial_offset(vec4(0, index.yz, index.w * p.all_splits));
    let joined = join(vec2(row, index.x * 4), select(0, p.all_splits, exists), thread);
    if exists && thread % JOINERS == 0 {
        let scale = select(0.0, 1.0 / joined.state.y, joined.state.y != 0);
        dst_set_quad(dst_offset(vec4(0, index.yzw)), index.x * 4, p.shape.x, joined.sums * scale);
    }
}
