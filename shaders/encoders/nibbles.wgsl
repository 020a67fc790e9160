// Quantises 32 values to Q4_0, Q4_1, Q5_0 or Q5_1.
#set levels = 32 if operands.dst.format in ["q5_0", "q5_1"] else 16
#set has_minimum = operands.dst.format in ["q4_1", "q5_1"]

fn encode(at: u32) {
    var least = block_values[0];
    var most = least;
    // The first value of the largest magnitude, with its sign.
    var extreme = 0.0;
    for (var i = 0u; i < 32; i++) {
        least = min(least, block_values[i]);
        most = max(most, block_values[i]);
        extreme = select(extreme, block_values[i], abs(block_values[i]) > abs(extreme));
    }
#if has_minimum
    let scale = exact_quotient(most - least, {{ levels - 1 }}.0);
    let origin = least;
    let rounding = 0.5;
    dst_set_half(at + 2, pack2x16float(vec2(least, 0.0)));
#else
    let scale = extreme / -{{ levels // 2 }}.0;
    let origin = 0.0;
    let rounding = {{ levels // 2 }}.5;
#endif
    dst_set_half(at, pack2x16float(vec2(scale, 0.0)));
    let inverse = inverse_scale(scale);
    var fifth_bits = 0u;
    for (var i = 0u; i < 16; i += 2) {
        let values = vec4(block_values[i], block_values[i + 16], block_values[i + 1], block_values[i + 17]);
        let q = min(vec4<u32>((values - origin) * inverse + rounding), vec4({{ levels - 1 }}u));
        dst_set_half(at + {{ operands.dst.body_start }} + i, dot(q & vec4(15u), vec4(0x1u, 0x10u, 0x100u, 0x1000u)));
        fifth_bits |= dot(q >> vec4(4u), vec4(0x1u, 0x10000u, 0x2u, 0x20000u)) << i;
    }
#if levels == 32
    dst_set_half(at + {{ operands.dst.body_start - 4 }}, fifth_bits);
    dst_set_half(at + {{ operands.dst.body_start - 2 }}, fifth_bits >> 16);
#endif
}
