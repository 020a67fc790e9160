// Sets `p.count` bytes to those of `p.pattern`, which is aligned to the buffer's words. A word for each thread.
fn run(group: u32, thread: u32) {
    let lead = p.dst_at & 3;
    let word = (group * THREADS + thread) * 4;
    let start = max(word, lead);
    let end = min(word + 4, lead + p.count);
    if start >= end { return; }
    if end - start == 4 {
        dst_set_word(start - lead, p.pattern);
    } else {
        dst_set_bits(start - lead, (1u << ((end - start) * 8)) - 1, p.pattern >> (start % 4 * 8));
    }
}
