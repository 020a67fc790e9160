// Quantises to Q2_0, TQ1_0 or TQ2_0: -1, 0 or 1 times the largest magnitude.

#if dst.format == "tq1_0"
fn store_digits(at: u32, count: u32, first: u32, digits: u32) {
    for (var byte = 0u; byte < count; byte++) {
        var number = 0u;
        for (var digit = 0u; digit < digits; digit++) {
            number = number * 3 + levels[first + digit * count + byte];
        }
        // Rounded up, so that the decoder's truncation gives the digits back.
        dst_set_byte(at + byte, (number * select(256u, 768u, digits == 4) + 242) / 243);
    }
}
#endif

fn encode(at: u32) {
    let scale = abs(extreme_of(0, STEPS));
    let inverse = quotient_or_zero(1.0, scale);
    for (var i = 0u; i < STEPS; i++) {
        levels[i] = u32(round_away(rounded(block_values[i] * inverse)) + 1.0);
    }
    store_scale(at + {{ 0 if dst.body_start else dst.bytes - 2 }}, scale);
#if dst.format == "q2_0"
    store_in_order(at + 2, 16, 0, 0, 2);
#elif dst.format == "tq2_0"
    store_levels(at, 32, 0, 2);
#else
    store_digits(at, 32, 0, 5);
    store_digits(at + 32, 16, 160, 5);
    store_digits(at + 48, 4, 240, 4);
#endif
}
