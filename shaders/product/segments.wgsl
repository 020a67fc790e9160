// A product has one segment for each matrix, or gated pair of matrices, that meets the same input.
// Its unit of work is a task: two rows, whose sums the epilogue turns into results.
// A kernel includes this file, having set `segment_body` to a template that defines `run<s>(group, thread)`.
#from "lib/chain.wgsl" import chain
#include "lib/math.wgsl"
#if "positions" in operands
#include "lib/rope.wgsl"
#endif

// What the epilogue reads from memory, so that the loads can be issued before the sums are known.
struct Extras {
    addend: vec2<f32>, gain: vec2<f32>, rotation: vec2<f32>, operand_a: vec2<f32>, operand_b: vec2<f32>,
    dst_row: u32, stored: bool,
}

#for s in range(segments)
#set gated = options["steps" ~ 2 * s] > 0
#set first = "first" ~ s
#set second = "second" ~ s if gated else first
#include "product/epilogue.wgsl"
#if first in operands
#set weights = operands[first]
// The offsets of a task's rows. Tasks past the end repeat the last.
fn weight_rows{{ s }}(task: u32, site: Site) -> vec2<u32> {
    let rows = task_rows{{ s }}(min(task, tasks{{ s }}() - 1));
    return vec2({{ first }}_offset(vec4(0, rows.x, site.matrix)), {{ second }}_offset(vec4(0, rows.y, site.matrix)));
}
#endif
#include segment_body
#endfor

fn run(group: u32, thread: u32) {
#for s in range(segments)
    {{ "} else " if s else "" }}if group < p.end{{ s }} {
        run{{ s }}(group{{ " - p.end" ~ (s - 1) if s else "" }}, thread);
#endfor
#if "normed" in operands
    } else {
        store_normed(thread);
#endif
    }
}
