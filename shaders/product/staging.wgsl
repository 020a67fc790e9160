// The input of a matrix-vector product: `input_bytes` and `input_scales`, or `input_quad`. Each takes an index
// as a multiple of 16 and a remainder, which may be larger.
// Where it fits, each workgroup converts the input into workgroup memory, which saves a dispatch.

#if staged_pieces
#from "lib/team.wgsl" import team_reduction
#include "product/input.wgsl"
const STAGERS = {{ stagers }}u;

// The swizzles spread every format's order of reading over the memory banks.
#if form == "bytes"
var<workgroup> staged_bytes: array<vec4<u32>, {{ columns * staged_pieces }}>;
var<workgroup> staged_scales: array<vec2<f32>, {{ columns * staged_pieces }}>;
fn staged_at(column: u32, piece: u32) -> u32 { return column * {{ staged_pieces }} + (piece ^ (((piece >> 3) & 1) * 7)); }
fn input_bytes(site: Site, column: u32, start: u32, piece: u32) -> vec4<u32> { return staged_bytes[start + staged_at(column, piece)]; }
fn input_scales(site: Site, column: u32, start: u32, piece: u32) -> vec2<f32> { return staged_scales[start + staged_at(column, piece)]; }
#else
var<workgroup> staged_quads: array<vec4<f32>, {{ columns * staged_pieces * 4 }}>;
fn staged_at(column: u32, quad: u32) -> u32 { return column * {{ staged_pieces * 4 }} + (quad ^ ((quad >> 3) & 1)); }
fn input_quad(site: Site, column: u32, start: u32, quad: u32) -> vec4<f32> { return staged_quads[start + staged_at(column, quad)]; }
#endif

#if "norm_weight" in operands
#set crew = [stagers, 32]|min
const CREW = {{ crew }}u;
{{ team_reduction("crew_sum", "f32", crew) }}
var<workgroup> crew_squares: array<f32, COLUMNS * STAGERS / CREW>;
#endif

fn stage_share(column: u32, index: u32, share: Share) {
    let values = share_values(share);
#if form == "bytes"
    let bytes = quantise(values, index);
    let at = staged_at(column, index * SHARE / 4);
#if share == 4
    staged_bytes[at] = vec4(bytes.words[0], bytes.words[1], bytes.words[2], bytes.words[3]);
#else
#for i in range(share)
    staged_bytes[at][index * SHARE % 4 + {{ i }}] = bytes.words[{{ i }}];
#endfor
#endif
    if index * SHARE % 4 == 0 { staged_scales[at] = bytes.scales; }
#else
#for i in range(share)
    staged_quads[staged_at(column, index * SHARE + {{ i }})] = values[{{ i }}];
#endfor
#endif
}

fn share_count() -> u32 { return (p.depth + 15) / 16 * (4 / SHARE); }

fn is_stager(thread: u32) -> bool { return thread < COLUMNS * STAGERS && thread % STAGERS < share_count(); }

// A team of STAGERS threads takes each column. Loads come back in order, so the input's first ones are issued
// before the weights', which then arrive while the input is converted.
fn begin_staging(site: Site, thread: u32) -> Share {
    var share: Share;
    if is_stager(thread) { share = load_share(input_row(column_place(site, thread / STAGERS)), thread % STAGERS); }
    return share;
}

// Returns what the sums of `wanted_column` must be multiplied by.
fn finish_staging(site: Site, thread: u32, first: Share, wanted_column: u32) -> f32 {
    let column = thread / STAGERS;
    var squares = 0.0;
    if is_stager(thread) {
        var index = thread % STAGERS;
        var share = first;
        loop {
            stage_share(column, index, share);
            squares += share_squares(share);
            index += STAGERS;
            if index >= share_count() { break; }
            share = load_share(input_row(column_place(site, column)), index);
        }
    }
#if "norm_weight" in operands
    if {{ "column < COLUMNS" if crew <= caps.subgroup else "true" }} {
        squares = crew_sum(squares, thread);
        if thread % CREW == 0 && column < COLUMNS { crew_squares[thread / CREW] = squares; }
    }
    workgroupBarrier();
    return norm_factor({% for i in range(stagers // crew) %}{{ " + " if i }}crew_squares[wanted_column * (STAGERS / CREW) + {{ i }}]{% endfor %});
#else
    workgroupBarrier();
    return 1.0;
#endif
}

#if "normed" in operands
// One extra workgroup writes the norm's result, for the ops outside this product that read it.
fn store_normed(thread: u32) {
    let site = Site(vec3(0u), vec2(0u));
    let index = vec4(0, thread / STAGERS, 0, 0);
    let factor = finish_staging(site, thread, begin_staging(site, thread), min(index.y, COLUMNS - 1));
    for (var at = thread % STAGERS * 4; at < p.depth && index.y < p.columns; at += STAGERS * 4) {
        let values = x_quad(x_offset(index), at, p.depth) * factor * norm_weight_quad(0, at, p.depth);
        normed_set_quad(normed_offset(index), at, p.depth, values);
    }
}
#endif

#elif form == "bytes"
// The `prepare` kernel has converted the input.
fn prepared_column(site: Site, column: u32) -> u32 {
    let place = column_place(site, column);
    return (place.z * p.batches.x + place.y) * p.columns + place.x;
}
fn prepared_piece(site: Site, column: u32, piece: u32) -> u32 { return prepared_column(site, column) * (p.depth / 16) + piece; }
fn input_bytes(site: Site, column: u32, start: u32, piece: u32) -> vec4<u32> {
    return pieces_vector((prepared_piece(site, column, piece) + start) * 16);
}
fn input_scales(site: Site, column: u32, start: u32, piece: u32) -> vec2<f32> {
    let at = (prepared_piece(site, column, piece) + start) * 8;
    return bitcast<vec2<f32>>(vec2(scales_word(at), scales_word(at + 4)));
}
fn input_factor(site: Site, column: u32) -> f32 { return factors_get(prepared_column(site, column)); }

#else
fn input_quad(site: Site, column: u32, start: u32, quad: u32) -> vec4<f32> {
    return x_quad(input_row(column_place(site, column)), (start + quad) * 4, p.depth);
}
fn input_factor(site: Site, column: u32) -> f32 { return 1.0; }
#endif
