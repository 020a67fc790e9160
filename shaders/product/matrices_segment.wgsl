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

    // A matrix's elements can be reached only through memory. The subgroups that have its shares deal out its columns.
#set per_turn = caps.subgroup * depth_subgroups // (caps.matrix // 2)
#set turns = (caps.matrix + per_turn - 1) // per_turn
    let lane = subgroup / COVER * SUBGROUP + thread % SUBGROUP;
    let stride = SIDE;
    for (var j = 0u; j < {{ across }}; j++) {
#for e in range(turns)
        let within{{ e }} = lane / (SIDE / 2) + {{ e * per_turn }};
        let position{{ e }} = first_column + j * SIDE + within{{ e }} % SIDE;
        let column{{ e }} = tile_column(tile.columns, position{{ e }});
        let factor{{ e }} = factors_get(tile.columns * TILE_COLUMNS + position{{ e }});
#endfor
        for (var i = 0u; i < {{ down }}; i += {{ batch }}) {
#for b in range(batch)
            let task{{ b }} = tile.first_task + (first_row + (i + {{ b }}) * SIDE) / 2 + lane % (SIDE / 2);
            let destination{{ b }} = &results[(subgroup * {{ batch }} + {{ b }}) * SIDE * SIDE];
#for e in range(turns)
            let extras{{ b }}_{{ e }} = extras{{ s }}(min(task{{ b }}, tasks{{ s }}() - 1), result_site(tile, column{{ e }}));
#endfor
#endfor
            switch j * {{ down }} + i {
#for j in range(across)
#for i in range(0, down, batch)
                {{ "case " ~ (j * down + i) ~ "u" if i or j else "default" }} {
#for b in range(batch)
                    let sums{{ b }} = sums{{ i + b }}_{{ j }};
                    coopStore(sums{{ b }}, destination{{ b }}, stride);
#endfor
                }
#endfor
#endfor
            }
            // Between two barriers, the reads cannot be put off until a branch needs them.
            workgroupBarrier();
#for b in range(batch)
#for e in range(turns)
            let pair{{ b }}_{{ e }} = result_pair(subgroup % COVER * {{ batch }} + {{ b }}, within{{ e }} % SIDE, lane % (SIDE / 2));
#endfor
#endfor
            workgroupBarrier();
#for b in range(batch)
#for e in range(turns)
            if column{{ e }}.exists && task{{ b }} < tasks{{ s }}(){{ " && within" ~ e ~ " < SIDE" if per_turn > caps.matrix }} {
                store{{ s }}(task{{ b }}, adjusted(pair{{ b }}_{{ e }} * factor{{ e }}, extras{{ b }}_{{ e }}), extras{{ b }}_{{ e }});
            }
#endfor
#endfor
        }
    }
}
