// Shares out the loading of a step's weights. Item i is a unit of a row; first rows come before second rows,
// so that neighbouring threads read the same matrix.
#set quads = run_quads if weights.kind == "quant" else 1
#set step_units = step_depth // (8 * quads)
#set items = tile_rows * step_units
#set turns = (items + threads - 1) // threads

struct Loader{{ s }} { rows: array<u32, {{ turns }}>, raw: array<Raw, {{ turns }}> }

// The item's unit within the step, task within the tile, and side.
fn item{{ s }}(thread: u32, turn: u32) -> vec3<u32> {
    let row = thread / {{ step_units }} + turn * (THREADS / {{ step_units }});
    return vec3(thread % {{ step_units }}, row % (TILE_ROWS / 2), row / (TILE_ROWS / 2));
}

fn loader{{ s }}(tile: Tile, thread: u32) -> Loader{{ s }} {
    var loader: Loader{{ s }};
#for t in range(turns)
    {
        let item = item{{ s }}(thread, {{ t }});
        let rows = weight_rows{{ s }}(tile.first_task + item.y, tile.site);
        loader.rows[{{ t }}] = select(rows.x, rows.y, item.z == 1);
    }
#endfor
    return loader;
}

// Units past the end repeat the last, and meet zeros in the input.
fn fetch_weights{{ s }}(loader: ptr<function, Loader{{ s }}>, step: u32, thread: u32) {
#for t in range(turns)
    if {{ "true" if (t + 1) * threads <= items else "thread < " ~ (items - t * threads) }} {
        let item = item{{ s }}(thread, {{ t }});
        let unit = min(step * {{ step_units }} + item.x, (p.depth - 1) / {{ 8 * quads }});
#if gated
        if item.z == 1 {
            (*loader).raw[{{ t }}] = {{ second }}_fetch((*loader).rows[{{ t }}], unit, p.depth);
        } else
#endif
        {
            (*loader).raw[{{ t }}] = {{ first }}_fetch((*loader).rows[{{ t }}], unit, p.depth);
        }
    }
#endfor
}

alias Decoded{{ s }} = array<array<vec4<{{ "f16" if uses_matrices else "f32" }}>, {{ 2 * quads }}>, {{ turns }}>;

fn decode_weights{{ s }}(loader: ptr<function, Loader{{ s }}>, step: u32, thread: u32) -> Decoded{{ s }} {
    let unit = step * {{ step_units }} + thread % {{ step_units }};
    return array({% for t in range(turns) %}{{ first }}_{{ "halves" if uses_matrices else "values" }}((*loader).raw[{{ t }}], unit), {% endfor %});
}

fn stage_weights{{ s }}(decoded: Decoded{{ s }}, step: u32, thread: u32) {
#for t in range(turns)
    if {{ "true" if (t + 1) * threads <= items else "thread < " ~ (items - t * threads) }} {
        let item = item{{ s }}(thread, {{ t }});
#for i in range(2 * quads)
        stage_weight_quad(step, item.y, item.z, item.x * {{ 2 * quads }} + {{ i }}, decoded[{{ t }}][{{ i }}]);
#endfor
    }
#endfor
}

// The column of the input that meets a quad of the staged weights. Units stay in their format's order.
fn input_column{{ s }}(step: u32, quad: u32) -> u32 {
    let starts = {{ first }}_columns(step * {{ step_units }} + quad / {{ 2 * quads }});
    return select(starts.x, starts.y, quad / {{ quads }} % 2 == 1) + quad % {{ quads }} * 4;
}
