// The input of a matrix-vector product: `input_bytes`, `input_scales` or `input_quad`, and `input_factor`.
// Where it fits, each workgroup converts it into workgroup memory, which saves a dispatch.

#if staged_pieces
#from "lib/team.wgsl" import team_reduction
#include "product/input.wgsl"
const STAGERS = {{ stagers }}u;

// The swizzles spread every format's order of reading over the memory banks.
#if form == "bytes"
var<workgroup> staged_bytes: array<vec4<u32>, {{ columns * staged_pieces }}>;
var<workgroup> staged_scales: array<vec2<f32>, {{ columns * staged_pieces }}>;
fn staged_at(column: u32, piece: u32) -> u32 { return column * {{ staged_pieces }} + (piece ^ (((piece >> 3) & 1) * 7) ^ ((piece >> 1) & 8)); }
fn input_bytes(site: Site, column: u32, piece: u32) -> vec4<u32> { return staged_bytes[staged_at(column, piece)]; }
fn input_scales(site: Site, column: u32, piece: u32) -> vec2<f32> { return staged_scales[staged_at(column, piece)]; }
#else
var<workgroup> staged_quads: array<vec4<f32>, {{ columns * staged_pieces * 4 }}>;
fn staged_at(column: u32, quad: u32) -> u32 { return column * {{ staged_pieces * 4 }} + (quad ^ ((quad >> 3) & 7)); }
fn input_quad(site: Site, column: u32, quad: u32) -> vec4<f32> { return staged_quads[staged_at(column, quad)]; }
#endif

#if "norm_weight" in operands
{{ team_reduction("column_sum", "f32", stagers) }}
var<workgroup> staged_factors: array<f32, THREADS / STAGERS>;
fn input_factor(site: Site, column: u32) -> f32 { return staged_factors[column]; }
#else
fn input_factor(site: Site, column: u32) -> f32 { return 1.0; }
#endif

fn stage_piece(column: u32, index: u32, piece: Piece) -> f32 {
    let values = piece_values(piece);
#if form == "bytes"
    let quantised = quantise(values);
    staged_bytes[staged_at(column, index)] = quantised.bytes;
    staged_scales[staged_at(column, index)] = quantised.scales;
#else
#for i in range(4)
    staged_quads[staged_at(column, index * 4 + {{ i }})] = values[{{ i }}];
#endfor
#endif
    return piece_squares(piece);
}

// A team of STAGERS threads takes each column; spare teams get no pieces.
fn pieces_for(thread: u32) -> u32 { return select(0, (p.depth + 15) / 16, thread / STAGERS < COLUMNS); }

// Loads come back in order, so the input's go first, and the weights' follow while those are converted.
struct Early { pieces: array<Piece, {{ [early_pieces, 1]|max }}> }

fn begin_staging(site: Site, thread: u32) -> Early {
    var early: Early;
    let row = input_row(column_place(site, thread / STAGERS));
#for i in range(early_pieces)
    if thread % STAGERS + {{ i }} * STAGERS < pieces_for(thread) {
        early.pieces[{{ i }}] = load_piece(row, thread % STAGERS + {{ i }} * STAGERS);
    }
#endfor
    return early;
}

fn finish_staging(site: Site, thread: u32, early: Early) {
    let column = thread / STAGERS;
    var index = thread % STAGERS;
    var squares = 0.0;
#for i in range(early_pieces)
    if index < pieces_for(thread) { squares += stage_piece(column, index, early.pieces[{{ i }}]); }
    index += STAGERS;
#endfor
    for (; index < pieces_for(thread); index += STAGERS) {
        squares += stage_piece(column, index, load_piece(input_row(column_place(site, column)), index));
    }
#if "norm_weight" in operands
    squares = column_sum(squares, thread);
    if thread % STAGERS == 0 { staged_factors[column] = norm_factor(squares); }
#endif
    workgroupBarrier();
}

#if "normed" in operands
// One extra workgroup writes the norm's result, for the ops outside this product that read it.
fn store_normed(thread: u32) {
    let site = Site(vec3(0u), vec2(0u));
    finish_staging(site, thread, begin_staging(site, thread));
    for (var column = 0u; column < p.columns; column++) {
        let index = vec4(0, column, 0, 0);
        for (var at = thread * 4; at < p.depth; at += THREADS * 4) {
            let values = x_quad(x_offset(index), at, p.depth) * staged_factors[column] * norm_weight_quad(0, at, p.depth);
            normed_set_quad(normed_offset(index), at, p.depth, values);
        }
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
fn input_bytes(site: Site, column: u32, piece: u32) -> vec4<u32> { return pieces_vector(prepared_piece(site, column, piece) * 16); }
fn input_scales(site: Site, column: u32, piece: u32) -> vec2<f32> {
    let at = prepared_piece(site, column, piece) * 2;
    return vec2(scales_get(at), scales_get(at + 1));
}
fn input_factor(site: Site, column: u32) -> f32 { return factors_get(prepared_column(site, column)); }

#else
fn input_quad(site: Site, column: u32, quad: u32) -> vec4<f32> { return x_quad(input_row(column_place(site, column)), quad * 4, p.depth); }
fn input_factor(site: Site, column: u32) -> f32 { return 1.0; }
#endif
