// Quantises 32 values to Q8_0.
fn encode(at: u32) {
    var most = 0.0;
    for (var i = 0u; i < 32; i++) {
        most = max(most, abs(block_values[i]));
    }
    let scale = exact_quotient(most, 127.0);
    let inverse = inverse_scale(scale);
    dst_set_half(at, pack2x16float(vec2(scale, 0.0)));
    for (var i = 0u; i < 32; i += 2) {
        let q = vec2(i32(round_away(block_values[i] * inverse)), i32(round_away(block_values[i + 1] * inverse)));
        dst_set_half(at + 2 + i, u32(q.x & 0xff) | (u32(q.y & 0xff) << 8));
    }
}
