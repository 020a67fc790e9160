#include "product/tile_weights.wgsl"
#set input_items = tile_columns * step_depth // 4
#set input_turns = (input_items + threads - 1) // threads

fn run{{ s }}(group: u32, thread: u32) {
    let tile = tile_of(group);
    let task_lane = square_place(thread).x;
    let column_lane = square_place(thread).y;
    let quad = thread % (STEP / 4);
    let rows = item_rows{{ s }}(tile, thread);
#for t in range(input_turns)
    let staged_column{{ t }} = (thread + {{ t }} * THREADS) / (STEP / 4) % TILE_COLUMNS;
    let input_row{{ t }} = input_row(tile_column(tile.columns, staged_column{{ t }}).place);
    var input{{ t }} = x_quad(input_row{{ t }}, input_column{{ s }}(tile.first_step, quad), p.depth);
#endfor
    var fetched = fetch_weights{{ s }}(rows, tile.first_step, thread);
#for i in range(down)
#for j in range(across)
    var sums{{ i }}_{{ j }} = vec2(0.0);
#endfor
#endfor

    for (var step = tile.first_step; step < tile.end_step; step++) {
        workgroupBarrier();
        stage_weights{{ s }}(decode_weights{{ s }}(fetched[0], step, 0, thread), thread);
#for t in range(input_turns)
        if thread < {{ input_items - t * threads }} { input_tile[tile_at(quad, staged_column{{ t }}, TILE_COLUMNS)] = input{{ t }}; }
        input{{ t }} = x_quad(input_row{{ t }}, input_column{{ s }}(step + 1, quad), p.depth);
#endfor
        fetched = fetch_weights{{ s }}(rows, min(step + 1, tile.end_step - 1), thread);
        workgroupBarrier();
        for (var first_quad = 0u; first_quad < STEP / 4; first_quad += {{ unrolled }}) {
#for turn in range(unrolled)
            {
                let k = first_quad + {{ turn }};
#for i in range(down)
                let a{{ i }} = weight_tile[tile_at(k, task_lane, TILE_ROWS) + {{ i }} * EDGE];
                let b{{ i }} = weight_tile[tile_at(k, task_lane, TILE_ROWS) + {{ i }} * EDGE + TILE_ROWS / 2];
#endfor
#for j in range(across)
                let x{{ j }} = input_tile[tile_at(k, column_lane, TILE_COLUMNS) + {{ j }} * EDGE];
#for i in range(down)
                sums{{ i }}_{{ j }} = vec2(add_dot(a{{ i }}, x{{ j }}, sums{{ i }}_{{ j }}.x), add_dot(b{{ i }}, x{{ j }}, sums{{ i }}_{{ j }}.y));
#endfor
#endfor
            }
#endfor
        }
    }

    // A loop, so that the epilogue is compiled once.
    for (var j = 0u; j < {{ across }} && is_ours(tile.site); j++) {
        let column = tile_column(tile.columns, column_lane + j * EDGE);
#for i in range(down)
        {
            let task = tile.first_task + task_lane + {{ i }} * EDGE;
            if column.exists && task < tasks{{ s }}() {
                let extras = extras{{ s }}(task, result_site(tile, column));
                store{{ s }}(task, adjusted(sums{{ i }}_0, extras), extras);
            }
#for j in range(1, across)
            sums{{ i }}_{{ j - 1 }} = sums{{ i }}_{{ j }};
#endfor
        }
#endfor
    }
}
