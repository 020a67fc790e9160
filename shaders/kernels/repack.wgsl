// Turns bundles of blocks from ggml's layout into the packed one (all bodies, then all extras), or back, in place.
#set o = operands.data
#set words = bundle_blocks * o.bytes // 4
#set extra_bytes = o.bytes - o.body_bytes
#set bodies = bundle_blocks * o.body_bytes
#set extra_start = 0 if o.body_start else o.body_bytes

var<workgroup> before: array<u32, {{ words * bundles }}>;

// Where in the old bundle the byte at `at` of the new one was.
fn origin(at: u32) -> u32 {
#if pack
    if at < {{ bodies }} { return at / {{ o.body_bytes }} * {{ o.bytes }} + {{ o.body_start }} + at % {{ o.body_bytes }}; }
    let extra = at - {{ bodies }};
    return extra / {{ extra_bytes }} * {{ o.bytes }} + {{ extra_start }} + extra % {{ extra_bytes }};
#else
    let block = at / {{ o.bytes }};
    let in_body = at % {{ o.bytes }} - {{ o.body_start }};
    if in_body < {{ o.body_bytes }} { return block * {{ o.body_bytes }} + in_body; }
    return {{ bodies }} + block * {{ extra_bytes }} + at % {{ o.bytes }} - {{ extra_start }};
#endif
}

fn run(group: u32, thread: u32) {
    let first = group * {{ words * bundles }};
    let count = min({{ words * bundles }}u, p.words - first);
    for (var i = thread; i < count; i += THREADS) {
        before[i] = data_word((first + i) * 4);
    }
    workgroupBarrier();
    for (var i = thread; i < count; i += THREADS) {
        var word = 0u;
        for (var byte = 0u; byte < 4; byte++) {
            let at = i / {{ words }} * {{ words * 4 }} + origin(i % {{ words }} * 4 + byte);
            word |= extractBits(before[at / 4], at % 4 * 8, 8) << (byte * 8);
        }
        data_set_word((first + i) * 4, word);
    }
}
