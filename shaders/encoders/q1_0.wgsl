// Quantises to Q1_0: signs, and the mean magnitude.
fn encode(at: u32) {
    var total = 0.0;
    for (var i = 0u; i < STEPS; i++) {
        total = rounded(total + abs(block_values[i]));
        levels[i] = u32(block_values[i] >= 0.0);
    }
    store_scale(at, total / f32(STEPS));
    store_in_order(at + 2, 16, 0, 0, 1);
}
