#include "product/tile_weights.wgsl"
#set input_turns = (tile_columns * input_depth // 8 + threads - 1) // threads

// An item of the input is eight values: its column, and its first quad within what is staged.
fn input_item{{ s }}(thread: u32, turn: u32) -> vec2<u32> {
    let column = thread / (INPUT_DEPTH / 8) + turn * (THREADS * 8 / INPUT_DEPTH);
    return vec2(column % TILE_COLUMNS, thread % (INPUT_DEPTH / 8) * 2);
}

fn fetch_input{{ s }}(tile: Tile, step: u32, first_quad: u32, thread: u32) -> array<vec4<u32>, {{ input_turns }}> {
    var input: array<vec4<u32>, {{ input_turns }}>;
#for t in range(input_turns)
    {
        let item = input_item{{ s }}(thread, {{ t }});
        let at = (tile.columns * TILE_COLUMNS + item.x) * p.padded_depth + input_column{{ s }}(step, first_quad + item.y);
        input[{{ t }}] = pieces_vector(at * 2);
    }
#endfor
    return input;
}

fn run{{ s }}(group: u32, thread: u32) {
    let tile = tile_of(group);
    if !is_ours(tile.site) { return; }
    let subgroup = thread / SUBGROUP;
    let first_row = subgroup % COVER / {{ column_subgroups }} * {{ down }} * SIDE;
    let first_column = subgroup % {{ column_subgroups }} * {{ across }} * SIDE;
    let first_quad = subgroup / COVER % {{ depth_subgroups }} * (ROUND / 4 / {{ depth_subgroups }});
#for i in range(down)
#for j in range(across)
    var sums{{ i }}_{{ j }} = Accumulator();
#endfor
#endfor

    let rows = item_rows{{ s }}(tile, thread);
#if loads_ahead
    var fetched = fetch_weights{{ s }}(rows, tile.first_step, thread);
    var input0 = fetch_input{{ s }}(tile, tile.first_step, 0, thread);
#endif
    for (var step = tile.first_step; step < tile.end_step; step++) {
#if not loads_ahead
        let fetched = fetch_weights{{ s }}(rows, step, thread);
#endif
#for r in range(rounds)
#set input_offset = r * round_depth % input_depth
#if input_offset == 0 and not (loads_ahead and loop.first)
        let input{{ r }} = fetch_input{{ s }}(tile, step, {{ r * round_depth // 4 }}, thread);
#endif
        let decoded{{ r }} = decode_weights{{ s }}(fetched[{{ r }}], step, {{ r }}, thread);
        workgroupBarrier();
        stage_weights{{ s }}(decoded{{ r }}, thread);
#for t in range(input_turns) if input_offset == 0
        stage_input(input_item{{ s }}(thread, {{ t }}), input{{ r }}[{{ t }}]);
#endfor
#if loads_ahead and loop.last
        input0 = fetch_input{{ s }}(tile, min(step + 1, tile.end_step - 1), 0, thread);
        fetched = fetch_weights{{ s }}(rows, min(step + 1, tile.end_step - 1), thread);
#endif
        workgroupBarrier();
#for k in range(round_depth // caps.matrix // depth_subgroups)
        {
            let quad = first_quad + {{ k }} * SIDE / 4;
#for j in range(across)
            let right{{ j }} = coopLoad<Right>(&input_tile[(first_column + {{ j }} * SIDE) * INPUT_PITCH + {{ input_offset // 4 }} + quad]{{ quad_start }}, INPUT_PITCH{{ per_quad }});
#endfor
#for i in range(down)
            let left{{ i }} = coopLoadT<Left>(&weight_tile[(first_row + {{ i }} * SIDE) * WEIGHT_PITCH + quad]{{ quad_start }}, WEIGHT_PITCH{{ per_quad }});
#for j in range(across)
            sums{{ i }}_{{ j }} = coopMultiplyAdd(left{{ i }}, right{{ j }}, sums{{ i }}_{{ j }});
#endfor
#endfor
        }
#endfor
#endfor
    }

    // A matrix's elements can be reached only through memory.
#set per_lane = caps.matrix * caps.matrix // 2 // caps.subgroup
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
        workgroupBarrier();
        switch index {
#for j in range(across)
#for i in range(down)
            {{ "case " ~ (j * down + i) ~ "u" if i or j else "default" }} { let sums = sums{{ i }}_{{ j }}; coopStore(sums, destination, stride); }
#endfor
#endfor
        }
        workgroupBarrier();
#for e in range(per_lane)
        if column{{ e }}.exists && task < tasks{{ s }}() && subgroup < COVER {
            var sums = vec2(0.0);
#for k in range(depth_subgroups)
            {
                let at = own + ({{ k }} * COVER * SIDE + (lane + {{ e }} * SUBGROUP) / (SIDE / 2)) * SIDE + lane % (SIDE / 2);
                sums += vec2(results[at], results[at + SIDE / 2]);
            }
#endfor
            store{{ s }}(task, adjusted(sums * factor{{ e }}, extras_{{ e }}), extras_{{ e }});
        }
#endfor
    }
}
