#include "product/tile_weights.wgsl"
#set slices = step_depth // caps.matrix
#set input_items = tile_columns * step_depth // 8
#set input_turns = 0 if direct_input else (input_items + threads - 1) // threads

#if not direct_input
// Item i is eight values: its column, and its first quad within the step.
fn input_item{{ s }}(item: u32) -> vec2<u32> { return vec2(item / 2 % TILE_COLUMNS, item / (2 * TILE_COLUMNS) * 4 + item % 2 * 2); }
#endif

#macro fetch(step)
fetch_weights{{ s }}(&loader, {{ step }}, thread);
#for t in range(input_turns)
        if {{ "true" if (t + 1) * threads <= input_items else "thread < " ~ (input_items - t * threads) }} {
            let item = input_item{{ s }}(thread + {{ t }} * THREADS);
            input{{ t }} = pieces_vector(prepared_at(tile, item.x, input_column{{ s }}({{ step }}, item.y)));
        }
#endfor
#endmacro

#macro stage(step)
stage_weights{{ s }}(&loader, {{ step }}, thread);
#for t in range(input_turns)
        if {{ "true" if (t + 1) * threads <= input_items else "thread < " ~ (input_items - t * threads) }} {
            let item = input_item{{ s }}(thread + {{ t }} * THREADS);
            let at = (({{ step }}) % 2 * TILE_COLUMNS + item.x) * PITCH + item.y;
            input_tiles[at] = bitcast<vec4<f16>>(input{{ t }}.xy);
            input_tiles[at + 1] = bitcast<vec4<f16>>(input{{ t }}.zw);
        }
#endfor
#endmacro

#macro load_direct(step, k)
#for j in range(across)
        {
            let at = (p.pieces_at + prepared_at(tile, first_column + {{ j }} * SIDE, input_column{{ s }}({{ step }}, {{ k }} * SIDE / 4))) / 8;
            right{{ k % ahead }}_{{ j }} = coopLoad<Right>(&memory{{ operands.pieces.binding }}[at], 4u);
        }
#endfor
#endmacro

fn run{{ s }}(group: u32, thread: u32) {
    let tile = tile_of(group);
    if !is_ours(tile.site) { return; }
    let subgroup = thread / SUBGROUP;
    let first_row = subgroup / {{ column_subgroups }} * {{ down }} * SIDE;
    let first_column = subgroup % {{ column_subgroups }} * {{ across }} * SIDE;
#for i in range(down)
#for j in range(across)
    var sums{{ i }}_{{ j }} = Accumulator();
#endfor
#endfor

    if tile.first_step < tile.end_step {
        var loader = loader{{ s }}(tile, thread);
#for t in range(input_turns)
        var input{{ t }}: vec4<u32>;
#endfor
        {{ fetch("tile.first_step") }}
#if direct_input
#for k in range(ahead)
#for j in range(across)
        var right{{ k }}_{{ j }}: Right;
#endfor
        {{ load_direct("tile.first_step", k) }}
#endfor
#endif
        for (var step = tile.first_step; step < tile.end_step; step++) {
#if x < 6
            {{ stage("step") }}
#endif
            let next = min(step + 1, tile.end_step - 1);
#if x < 5
            {{ fetch("next") }}
#endif
#if x < 7
            workgroupBarrier();
#endif
#for k in range(slices)
            {
#for j in range(across)
#if direct_input
                let right{{ j }} = right{{ k % ahead }}_{{ j }};
#else
                let right{{ j }} = coopLoad<Right>(&input_tiles[(step % 2 * TILE_COLUMNS + first_column + {{ j }} * SIDE) * PITCH + {{ k }} * SIDE / 4], PITCH);
#endif
#endfor
#for i in range(down)
                let left{{ i }} = coopLoadT<Left>(&weight_tiles[(step % 2 * TILE_ROWS + first_row + {{ i }} * SIDE) * PITCH + {{ k }} * SIDE / 4], PITCH);
#for j in range(across)
                sums{{ i }}_{{ j }} = coopMultiplyAdd(left{{ i }}, right{{ j }}, sums{{ i }}_{{ j }});
#endfor
#endfor
#if direct_input
                {{ load_direct("step" if k + ahead < slices else "next", (k + ahead) % slices) }}
#endif
            }
#endfor
        }
    }

    // A matrix's elements can be reached only through memory.
    let own = subgroup * SIDE * SIDE;
#set per_lane = caps.matrix * caps.matrix // 2 // caps.subgroup
    let lane = thread % SUBGROUP;
    for (var index = 0u; index < {{ down * across }}; index++) {
        let task = tile.first_task + (first_row + index % {{ down }} * SIDE) / 2 + lane % (SIDE / 2);
        let lane_column = first_column + index / {{ down }} * SIDE + lane / (SIDE / 2);
#for e in range(per_lane)
        let column{{ e }} = tile_column(tile.columns, lane_column + {{ e }} * SUBGROUP / (SIDE / 2));
        let factor{{ e }} = factors_get(tile.columns * TILE_COLUMNS + lane_column + {{ e }} * SUBGROUP / (SIDE / 2));
        let extras_{{ e }} = extras{{ s }}(min(task, tasks{{ s }}() - 1), result_site(tile, column{{ e }}));
#endfor
        let destination = &results[own];
        let stride = SIDE;
        subgroupBarrier();
        switch index {
#for j in range(across)
#for i in range(down)
            {{ "case " ~ (j * down + i) ~ "u" if i or j else "default" }} { let sums = sums{{ i }}_{{ j }}; coopStore(sums, destination, stride); }
#endfor
#endfor
        }
        subgroupBarrier();
#for e in range(per_lane)
        if column{{ e }}.exists && task < tasks{{ s }}() {
            let at = own + (lane + {{ e }} * SUBGROUP) / (SIDE / 2) * SIDE + lane % (SIDE / 2);
            store{{ s }}(task, vec2(results[at], results[at + SIDE / 2]) * factor{{ e }} + extras_{{ e }}.addend, extras_{{ e }});
        }
#endfor
    }
}
