// Copies the picked and extra cells of a mask, and makes the rest minus infinity. A workgroup marks the cells of
// its piece of a row first, so that each is written once. Values move as bits, which fast math cannot spoil.
const PIECE = {{ piece }}u;
#set bytes = operands.dst.bytes
#set unit = "half" if bytes == 2 else "word"
const HIDDEN = {{ "0xfc00u" if bytes == 2 else "0xff800000u" }};

var<workgroup> marks: array<atomic<u32>, PIECE / 32>;

// Cells outside the piece, negative ones included, wrap round to a large number.
fn mark(cell: i32, start: u32) {
    let i = u32(cell) - start;
    if i < PIECE { atomicOr(&marks[i / 32], 1u << (i % 32)); }
}

fn mark_pick(pick: u32, row: vec3<u32>, start: u32) {
    if pick >= p.candidates { return; }
#if "scores" in operands
    let score = scores_word(scores_offset(vec4(pick, row)) * 4);
    if score == 0xff800000u || (score & 0x7fffffffu) > 0x7f800000u { return; }
#endif
#if "blocks" in operands
    for (var i = 0u; i < p.members; i++) { mark(blocks_integer(blocks_offset(vec4(i, pick, 0, 0))), start); }
#else
    mark(i32(pick), start);
#endif
}

fn run(group: u32, thread: u32) {
    let index = coordinates(group, vec4((p.shape.x + PIECE - 1) / PIECE, p.shape.yzw));
    let row = index.yzw;
    let start = index.x * PIECE;
    for (var i = thread; i < PIECE / 32; i += THREADS) { atomicStore(&marks[i], 0u); }
    workgroupBarrier();
    for (var i = thread; i < p.picks; i += THREADS) {
        mark_pick(u32(picks_integer(picks_offset(vec4(i, row)))), row, start);
    }
#if "extra" in operands
    for (var i = thread; i < p.extra; i += THREADS) { mark(extra_integer(extra_offset(vec4(i, row))), start); }
#endif
    workgroupBarrier();
    let mask_row = row % p.mask_shape.yzw;
    for (var i = thread; i < min(PIECE, p.shape.x - start); i += THREADS) {
        var bits = HIDDEN;
        if (atomicLoad(&marks[i / 32]) & (1u << (i % 32))) != 0 {
            bits = mask_{{ unit }}(mask_offset(vec4(start + i, mask_row)) * {{ bytes }});
        }
        dst_set_{{ unit }}(dst_offset(vec4(start + i, row)) * {{ bytes }}, bits);
    }
}
