// What is sorted: a key that orders as an integer, and the column that breaks ties. That makes the order total,
// NaN included. It is "ascending" or "descending", with ties to the lower column, or the first "reversed".
// The first pass reads floats and the last writes columns; between them lie whole entries, as 64-bit values.
alias Entry = vec2<u32>;

const LAST_ENTRY = Entry(0xffffffffu);
const FLIPS = Entry({{ "0u" if order == "ascending" else "~0u" }}, {{ "~0u" if order == "reversed" else "0u" }});

fn entry_precedes(a: Entry, b: Entry) -> bool { return a.x < b.x || (a.x == b.x && a.y < b.y); }

fn load_entry(index: vec4<u32>) -> Entry {
    let at = src_offset(index) * {{ operands.src.bytes }};
#if operands.src.kind == "float"
    let bits = src_word(at);
    // Negating the magnitude keeps the two zeros equal.
    let key = select(bits + 0x80000000u, 0u - bits, bits >= 0x80000000u);
    return Entry(key, index.x) ^ FLIPS;
#else
    return Entry(src_word(at), src_word(at + 4));
#endif
}

fn store_entry(index: vec4<u32>, entry: Entry) {
    let at = dst_offset(index) * {{ operands.dst.bytes }};
#if operands.dst.bytes == 4
    dst_set_word(at, entry.y ^ FLIPS.y);
#else
    dst_set_word(at, entry.x);
    dst_set_word(at + 4, entry.y);
#endif
}
