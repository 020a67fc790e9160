// Shares out the loading of weights. A step is loaded at once, and staged in rounds of ROUND values. An item is a
// unit of a row; first rows come before second rows, so that neighbouring threads read the same matrix.
#set quads = run_quads if weights.kind == "quant" else 1
#set round_units = round_depth // (8 * quads)
#set rounds = step_depth // round_depth
#set turns = (tile_rows * round_units + threads - 1) // threads

alias Rows{{ s }} = array<u32, {{ turns }}>;
alias Fetched{{ s }} = array<array<Raw, {{ turns }}>, {{ rounds }}>;
alias Decoded{{ s }} = array<array<vec4<{{ "f16" if uses_matrices else "f32" }}>, {{ 2 * quads }}>, {{ turns }}>;

// An item's task within the tile, and its side. Spare threads repeat the first items.
fn item{{ s }}(thread: u32, turn: u32) -> vec2<u32> {
    let row = thread / {{ round_units }} + turn * (THREADS / {{ round_units }});
    return vec2(row % (TILE_ROWS / 2), row / (TILE_ROWS / 2) % 2);
}

fn item_unit{{ s }}(step: u32, round: u32, thread: u32) -> u32 {
    return (step * {{ rounds }} + round) * {{ round_units }} + thread % {{ round_units }};
}

fn item_rows{{ s }}(tile: Tile, thread: u32) -> Rows{{ s }} {
    var starts: Rows{{ s }};
#for t in range(turns)
    {
        let item = item{{ s }}(thread, {{ t }});
        let rows = weight_rows{{ s }}(tile.first_task + item.x, readable(tile.site));
        starts[{{ t }}] = select(rows.x, rows.y, item.y == 1);
    }
#endfor
    return starts;
}

#if in_patches
fn patch_unit(unit: u32) -> u32 { return dot(coordinates(unit, p.units), p.unit_steps); }
#endif

fn fetch_weights{{ s }}(rows: Rows{{ s }}, step: u32, thread: u32) -> Fetched{{ s }} {
    var fetched: Fetched{{ s }};
#set block_units = weights.block // (8 * quads)
#set by_blocks = whole_steps and rounds > 1 and block_units > 1
#for r in range(rounds)
#if by_blocks
    // Only in this form do compilers see that rounds share a block, and load its scales once.
    let block{{ r }} = step * {{ rounds * round_units }} / {{ block_units }} + {{ r * round_units // block_units }} + thread % {{ round_units }} / {{ block_units }};
    let unit{{ r }} = item_unit{{ s }}({{ "step" if rounds * round_units < block_units else 0 }}, {{ r }}, thread) % {{ block_units }};
#elif whole_steps
    let unit{{ r }} = item_unit{{ s }}(step, {{ r }}, thread);
#else
    // Units past the end repeat the last, and meet zeros in the input.
    let unit{{ r }} = min(item_unit{{ s }}(step, {{ r }}, thread), (p.depth - 1) / {{ 8 * quads }});
#endif
#endfor
#for t in range(turns)
#for n in ([second, first] if gated else [first])
    {{ "if item" ~ s ~ "(thread, " ~ t ~ ").y == 1" if loop.first and gated else "else" if gated }} {
#for r in range(rounds)
        fetched[{{ r }}][{{ t }}] = {{ n }}_fetch(rows[{{ t }}]{{ " + block" ~ r if by_blocks }}, {{ "patch_unit" if in_patches }}(unit{{ r }}), p.depth);
#endfor
    }
#endfor
#endfor
    return fetched;
}

fn decode_weights{{ s }}(raw: array<Raw, {{ turns }}>, step: u32, round: u32, thread: u32) -> Decoded{{ s }} {
    let unit = item_unit{{ s }}(step, round, thread);
    return Decoded{{ s }}({% for t in range(turns) %}{{ first }}_{{ "halves" if uses_matrices else "values" }}(raw[{{ t }}], unit), {% endfor %});
}

fn stage_weights{{ s }}(decoded: Decoded{{ s }}, thread: u32) {
#for t in range(turns)
#for i in range(2 * quads)
    stage_weight_quad(item{{ s }}(thread, {{ t }}), thread % {{ round_units }} * {{ 2 * quads }} + {{ i }}, decoded[{{ t }}][{{ i }}]);
#endfor
#endfor
}

// The column of the input that meets a quad of a step's weights. Units stay in their format's order.
fn input_column{{ s }}(step: u32, quad: u32) -> u32 {
    let starts = {{ first }}_columns(step * {{ rounds * round_units }} + quad / {{ 2 * quads }});
    return select(starts.x, starts.y, quad / {{ quads }} % 2 == 1) + quad % {{ quads }} * 4;
}
