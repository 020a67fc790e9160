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
// With one column, all lanes want the same total, and share the reading of its parts.
#set readers = [stagers // crew, caps.subgroup]|min if columns == 1 else 1
{{ team_reduction("reader_sum", "f32", readers) }}
const CREWS = COLUMNS * STAGERS / CREW;
var<workgroup> crew_squares: array<f32, {{ 2 if "stream" in operands else 1 }} * CREWS>;

// Sums over the stagers of `wanted_column`. The whole workgroup must make the call, once for each `round`.
fn column_squares(own: f32, thread: u32, wanted_column: u32, round: u32) -> f32 {
    let column = thread / STAGERS;
    if {{ "column < COLUMNS" if crew <= caps.subgroup else "true" }} {
        let squares = crew_sum(own, thread);
        if thread % CREW == 0 && column < COLUMNS { crew_squares[round * CREWS + thread / CREW] = squares; }
    }
    workgroupBarrier();
    let first = round * CREWS + wanted_column * (STAGERS / CREW) + thread % {{ readers }};
    return reader_sum({% for i in range(0, stagers // crew, readers) %}{{ " + " if i }}crew_squares[first + {{ i }}]{% endfor %}, thread);
}
#endif

#if "stream" in operands
// `x` is a block's result, which has a norm of its own before it joins the residual stream.
var<private> block_factor: f32;

fn with_stream(x: vec4<f32>, gain: vec4<f32>, stream: vec4<f32>) -> vec4<f32> { return x * block_factor * gain + stream; }

fn find_block_factor(site: Site, thread: u32, first: Share) {
    let column = min(thread / STAGERS, COLUMNS - 1);
    var squares = share_squares(first);
    for (var index = thread % STAGERS + STAGERS; is_stager(thread) && index < share_count(); index += STAGERS) {
        squares += share_squares(load_share(input_row(column_place(site, column)), index));
    }
    block_factor = inverseSqrt(column_squares(squares, thread, column, 1) / f32(p.depth) + p.block_epsilon);
}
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
#if "stream" in operands
    find_block_factor(site, thread, first);
#endif
    let column = thread / STAGERS;
    var squares = 0.0;
    if is_stager(thread) {
        var index = thread % STAGERS;
        var share = first;
        loop {
#for i in range(share) if "stream" in operands
            share.x[{{ i }}] = with_stream(share.x[{{ i }}], share.gain[{{ i }}], share.stream[{{ i }}]);
#endfor
            stage_share(column, index, share);
            squares += share_squares(share);
            index += STAGERS;
            if index >= share_count() { break; }
            share = load_share(input_row(column_place(site, column)), index);
        }
    }
#if "norm_weight" in operands
    return norm_factor(column_squares(squares, thread, wanted_column, 0));
#else
    workgroupBarrier();
    return 1.0;
#endif
}

#if keeps_input
// One extra workgroup writes the steps before the product, for the ops outside it that read them.
fn store_input(thread: u32) {
    let site = Site(vec3(0u), vec2(0u));
    let index = vec4(0, thread / STAGERS, 0, 0);
    let factor = finish_staging(site, thread, begin_staging(site, thread), min(index.y, COLUMNS - 1));
    for (var at = thread % STAGERS * 4; at < p.depth && index.y < p.columns; at += STAGERS * 4) {
        var values = x_quad(x_offset(index), at, p.depth);
#if "stream" in operands
        values = with_stream(values, block_gain_quad(0, at, p.depth), stream_quad(x_offset(index), at, p.depth));
#endif
#if "summed" in operands
        summed_set_quad(summed_offset(index), at, p.depth, values);
#endif
#if "normed" in operands
        normed_set_quad(normed_offset(index), at, p.depth, values * factor * norm_weight_quad(0, at, p.depth));
#endif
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
