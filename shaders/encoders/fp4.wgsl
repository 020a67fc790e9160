// Quantises to MXFP4 or NVFP4.
const GROUP = {{ 32 if dst.format == "mxfp4" else 16 }}u;

// Stores the scale for a group's largest magnitude, and returns half of what it is worth.
fn store_group_scale(at: u32, most: f32) -> f32 {
#if dst.format == "mxfp4"
    let code = max(exponent(most), 2) - 2;
    dst_set_byte(at, code);
    return bitcast<f32>((max(code, 1) - 1) << 23);
#else
    // As in ggml, halves round up, subnormals never become normal, and the top exponent always gives 448.
    let wanted = quotient(most, 6.0);
    let normal = ((bitcast<u32>(wanted) + 0x80000) >> 20) - (120 << 3);
    let code = select(select(0x7e, normal, normal < (15 << 3)), u32(min(wanted * 512.0 + 0.5, 7.0)), exponent(wanted) <= 120);
    dst_set_byte(at, code);
    return unpack2x16float(code << 7).x * 128.0;
#endif
}

fn encode(at: u32) {
    for (var first = 0u; first < STEPS; first += GROUP) {
        let unit = store_group_scale(at + first / GROUP, abs(extreme_of(first, GROUP)));
        for (var i = first; i < first + GROUP; i++) {
            // The midpoints between magnitudes. Ties go towards zero.
            let size = abs(block_values[i]);
            let magnitude = {% for midpoint in [0.5, 1.5, 2.5, 3.5, 5, 7, 10] %}{{ " + " if not loop.first }}u32(size > {{ midpoint }} * unit){% endfor %};
            levels[i] = magnitude + select(0u, 8u, block_values[i] < 0.0 && magnitude > 0);
        }
    }
    store_levels(at + {{ dst.body_start }}, GROUP / 2, 0, 4);
}
