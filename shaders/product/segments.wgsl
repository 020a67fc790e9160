// A product has one segment for each matrix, or gated pair of matrices, that meets the same input.
// Its unit of work is a task: two rows, whose sums the epilogue turns into results.
// A kernel includes this file, having set `segment_body` to a template that defines `run<s>(group, thread)`.
#from "lib/chain.wgsl" import chain
#include "lib/math.wgsl"
#if "positions" in operands
#include "lib/rope.wgsl"
#endif
#if head_lanes|default(0)
// `head_lanes` threads share a head, and a workgroup takes `group_tasks` neighbouring tasks at a time.
#from "lib/team.wgsl" import team_reduction
#from "lib/hadamard.wgsl" import hadamard
{{ team_reduction("head_sum", "f32", head_lanes) }}
{{ hadamard("f32", 2 * group_tasks) }}
#endif
#if encoder|default(false)
#include "product/encoding.wgsl"
#endif
#if "logits" in operands
#include "lib/routing.wgsl"
var<workgroup> chosen_expert: u32;

// Every workgroup routes its token, which is quicker than waiting for a dispatch that does. One `stores` the results.
fn routed_site(place: vec3<u32>, thread: u32, stores: bool) -> Site {
    // Keys that are NaN leave some ranks empty.
    if thread == 0 { chosen_expert = NO_MATRIX; }
    if route(place.y, thread, stores) == place.x { chosen_expert = thread; }
    workgroupBarrier();
    return Site(place, vec2(chosen_expert, 0));
}
#endif

// What the epilogue reads from memory, so that the loads can be issued before the sums are known.
struct Extras {
    scale: vec2<f32>, addend: vec2<f32>, expert_addend: vec2<f32>, gain: vec2<f32>, rotation: vec2<f32>,
    operand_a: vec2<f32>, operand_b: vec2<f32>, dst_row: u32, kept_row: u32, stored: bool,
}

fn adjusted(sums: vec2<f32>, extras: Extras) -> vec2<f32> { return sums * extras.scale + extras.addend; }

#for s in range(segments)
#set gated = options["steps" ~ 2 * s] > 0
#set by_heads = options["head_norm" ~ s] or options["hadamard" ~ s]
#set first = "first" ~ s
#set second = "second" ~ s if gated else first
#include "product/epilogue.wgsl"
#if first in operands
#set weights = operands[first]
// The offsets of a task's rows. Tasks past the end repeat the last.
fn weight_rows{{ s }}(task: u32, site: Site) -> vec2<u32> {
    let rows = task_rows{{ s }}(min(task, tasks{{ s }}() - 1));
#if in_patches
    return vec2(dot(coordinates(rows.x, p.stops), p.stop_steps), dot(coordinates(rows.y, p.stops), p.stop_steps));
#else
    return vec2({{ first }}_offset(vec4(0, rows.x, site.matrix)), {{ second }}_offset(vec4(0, rows.y, site.matrix)));
#endif
}
#endif
#include segment_body
#endfor

fn run(group: u32, thread: u32) {
#for s in range(segments)
    {{ "} else " if s else "" }}if group < p.end{{ s }} {
#if several_inputs|default(false)
        input_start = p.input_start{{ s }};
#endif
        run{{ s }}(group{{ " - p.end" ~ (s - 1) if s else "" }}, thread);
#endfor
#if keeps_input|default(false)
    } else {
        store_input(thread);
#endif
    }
}
