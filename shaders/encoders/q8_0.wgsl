// Quantises 32 values to Q8_0. ggml's own ways differ on ties; this is that of its x86 code.
fn encode(at: u32) {
    let most = abs(extreme_of(0, 32));
    let inverse = quotient_or_zero(127.0, most);
    store_scale(at, quotient(most, 127.0));
    for (var i = 0u; i < 32; i += 2) {
        let q = vec2<i32>(round(vec2(block_values[i], block_values[i + 1]) * inverse));
        dst_set_half(at + 2 + i, u32(q.x & 0xff) | (u32(q.y & 0xff) << 8));
    }
}
