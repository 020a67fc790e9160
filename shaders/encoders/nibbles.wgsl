// Quantises 32 values to Q4_0, Q4_1, Q5_0 or Q5_1.
#set level_count = 32 if dst.format in ["q5_0", "q5_1"] else 16
#set has_minimum = dst.format in ["q4_1", "q5_1"]

fn encode(at: u32) {
#if has_minimum
    let range = range_of(0, 32);
    let scale = quotient(range.y - range.x, {{ level_count - 1 }}.0);
    let origin = range.x;
    let rounding = 0.5;
    store_scale(at + 2, origin);
#else
    let scale = extreme_of(0, 32) / -{{ level_count // 2 }}.0;
    let origin = 0.0;
    let rounding = {{ level_count // 2 }}.5;
#endif
    store_scale(at, scale);
    let inverse = quotient_or_zero(1.0, scale);
    var fifth_bits = 0u;
    for (var i = 0u; i < 16; i += 2) {
        let values = vec4(block_values[i], block_values[i + 16], block_values[i + 1], block_values[i + 17]);
        let steps = (values - origin) * inverse;
        let q = min(vec4<u32>(vec4(rounded(steps.x), rounded(steps.y), rounded(steps.z), rounded(steps.w)) + rounding), vec4({{ level_count - 1 }}u));
        dst_set_half(at + {{ dst.body_start }} + i, dot(q & vec4(15u), vec4(0x1u, 0x10u, 0x100u, 0x1000u)));
        fifth_bits |= dot(q >> vec4(4u), vec4(0x1u, 0x10000u, 0x2u, 0x20000u)) << i;
    }
#if level_count == 32
    dst_set_half(at + {{ dst.body_start - 4 }}, fifth_bits);
    dst_set_half(at + {{ dst.body_start - 2 }}, fifth_bits >> 16);
#endif
}
