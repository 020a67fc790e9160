#include "product/tile_weights.wgsl"
#set slices = step_depth // caps.matrix // depth_subgroups
#set input_items = tile_columns * step_depth // 8
#set input_turns = 0 if direct_input else (input_items + threads - 1) // threads

#if not direct_input
// An item of the input is eight values: its column, and its first quad within the step.
fn input_item{{ s }}(thread: u32, turn: u32) -> vec2<u32> {
    let item = thread / 2 + turn * (THREADS / 2);
    return vec2(item % TILE_COLUMNS, item / TILE_COLUMNS * 4 + thread % 2 * 2);
}

fn input_at{{ s }}(tile: Tile, step: u32, item: vec2<u32>) -> u32 {
#if weights.kind == "quant"
    return prepared_at(tile, item.x, input_column{{ s }}(step, item.y / 4 * 4)) + item.y % 4 * 8;
#else
    return prepared_at(tile, item.x, step * STEP + item.y * 4);
#endif
}
#endif

#macro fetch(step, first=true)
#if x != 5 or first
        fetch_weights{{ s }}(&loader, {{ step }}, thread);
#endif
#for t in range(input_turns) if x != 6 or first
        if {{ "true" if (t + 1) * threads <= input_items else "thread < " ~ (input_items - t * threads) }} {
            input{{ t }} = pieces_vector(input_at{{ s }}(tile, {{ step }}, input_item{{ s }}(thread, {{ t }})));
        }
#endfor
#endmacro

#macro load_direct(step, k)
#for j in range(across)
        {
            let at = (p.pieces_at + prepared_at(tile, first_column + {{ j }} * SIDE, input_column{{ s }}({{ step }}, first_quad + {{ k }} * SIDE / 4))) / 8;
            right{{ k % ahead }}_{{ j }} = coopLoad<Right>(&memory{{ operands.pieces.binding }}[at], 4u);
        }
#endfor
#endmacro

fn run{{ s }}(group: u32, thread: u32) {
    let tile = tile_of(group);
    if !is_ours(tile.site) { return; }
    let subgroup = thread / SUBGROUP;
    let first_row = subgroup % COVER / {{ column_subgroups }} * {{ down }} * SIDE;
    let first_column = subgroup % {{ column_subgroups }} * {{ across }} * SIDE;
    let first_quad = {{ "subgroup / COVER * " ~ slices ~ " * SIDE / 4" if depth_subgroups > 1 else "0u" }};
#for i in range(down)
#for j in range(across)
    var sums{{ i }}_{{ j }} = Accumulator();
#endfor
#endfor

    var loader = loader{{ s }}(tile, thread);
#for t in range(input_turns)
    var input{{ t }}: vec4<u32>;
#endfor
#if direct_input
#for k in range(ahead)
#for j in range(across)
    var right{{ k }}_{{ j }}: Right;
#endfor
#endfor
#endif
    if tile.first_step < tile.end_step {
{{ fetch("tile.first_step") }}
#for k in range(ahead) if direct_input
{{ load_direct("tile.first_step", k) }}
#endfor
    }
    // Unrolled, the loop would run out of registers.
    for (var step = tile.first_step; step < tile.end_step; step += {{ "opaque(1)" if rolled else "1" }}) {
        let decoded = decode_weights{{ s }}(&loader, step, thread);
#if buffers == 1
        workgroupBarrier();
#endif
        stage_weights{{ s }}(decoded, step, thread);
#for t in range(input_turns)
        if {{ "true" if (t + 1) * threads <= input_items else "thread < " ~ (input_items - t * threads) }} {
            let item = input_item{{ s }}(thread, {{ t }});
            let at = (step % BUFFERS * TILE_COLUMNS + item.x) * PITCH + item.y;
            input_tiles[at] = bitcast<vec4<f16>>(input{{ t }}.xy);
            input_tiles[at + 1] = bitcast<vec4<f16>>(input{{ t }}.zw);
        }
#endfor
        if step + 1 < tile.end_step {
{{ fetch("step + 1", false) }}
        }
        workgroupBarrier();
#for k in range(slices)
        {
            let quad = first_quad + {{ k }} * SIDE / 4;
#for j in range(across)
#if direct_input
            let right{{ j }} = right{{ k % ahead }}_{{ j }};
#else
            let right{{ j }} = coopLoad<Right>(&input_tiles[(step % BUFFERS * TILE_COLUMNS + first_column + {{ j }} * SIDE) * PITCH + quad], PITCH);
#endif
#endfor
#for i in range(down)
            let left{{ i }} = coopLoadT<Left>(&weight_tiles[(step % BUFFERS * TILE_ROWS + first_row + {{ i }} * SIDE) * PITCH + quad], PITCH);
#for j in range(across)
            sums{{ i }}_{{ j }} = coopMultiplyAdd(left{{ i }}, right{{ j }}, sums{{ i }}_{{ j }});
#endfor
#endfor
#if direct_input
{{ load_direct("step" if k + ahead < slices else "min(step + 1, tile.end_step - 1)", (k + ahead) % slices) }}
#endif
        }
#endfor
    }

    // A matrix's elements can be reached only through memory.
#set per_lane = caps.matrix * caps.matrix // 2 // caps.subgroup
#set barrier = "workgroupBarrier();" if depth_subgroups > 1 else "subgroupBarrier();"
    let own = subgroup * SIDE * SIDE;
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
        {{ barrier }}
        switch index {
#for j in range(across)
#for i in range(down)
            {{ "case " ~ (j * down + i) ~ "u" if i or j else "default" }} { let sums = sums{{ i }}_{{ j }}; coopStore(sums, destination, stride); }
#endfor
#endfor
        }
        {{ barrier }}
#for e in range(per_lane)
        if column{{ e }}.exists && task < tasks{{ s }}() && subgroup < COVER {
            var sums = vec2(0.0);
#for k in range(depth_subgroups)
            {
                let at = own + ({{ k }} * COVER * SIDE + (lane + {{ e }} * SUBGROUP) / (SIDE / 2)) * SIDE + lane % (SIDE / 2);
                sums += vec2(results[at], results[at + SIDE / 2]);
            }
#endfor
            store{{ s }}(task, sums * factor{{ e }} + extras_{{ e }}.addend, extras_{{ e }});
        }
#endfor
    }
}
