// Rotary position embedding. A head is cut into pairs of values, of which some are rotated.

// The index of a pair among the rotated ones. Pairs before them wrap round to a large number.
fn rope_rank(pair: u32) -> u32 { return pair - p.rope_first_pair; }

fn rope_columns(pair: u32) -> vec2<u32> {
#if rope_layout != "adjacent"
    if rope_rank(pair) < p.rope_pairs {
        return p.rope_first_pair + pair + vec2(0u, p.rope_pairs);
    }
#endif
    return pair * 2 + vec2(0u, 1u);
}

// The cosine and sine of a pair's angle, scaled.
fn rope_rotation(pair: u32, token: u32) -> vec2<f32> {
    let rank = rope_rank(pair);
    if rank >= p.rope_pairs { return vec2(1.0, 0.0); }
    var axis = 0u;
    var exponent = rank;
#if rope_layout in ["sections", "interleaved", "vision"]
    // Each token has four positions, and each section of the head follows one.
    let sizes = p.rope_sections;
    let starts = vec4(0u, sizes.x, sizes.x + sizes.y, sizes.x + sizes.y + sizes.z);
    let sector = rank % (starts.w + sizes.w);
#if rope_layout == "interleaved"
    axis = select(3u, sector % 3, sector < 3 * sizes[sector % 3]);
#else
    axis = u32(sector >= starts.y) + u32(sector >= starts.z) + u32(sector >= starts.w);
#endif
#if rope_layout == "vision"
    exponent = sector - starts[axis];
#endif
    axis *= p.rope_tokens;
#endif
    var angle = f32(positions_integer(token + axis)) * exp2(f32(exponent) * p.rope_log2_step);
#if "frequencies" in operands
    angle /= frequencies_get(rank);
#endif
    // YaRN blends the interpolated angle with the plain one.
    let blend = (1.0 - saturate((f32(rank) - p.rope_ramp_start) * p.rope_ramp_slope)) * p.rope_extrapolation;
    angle *= mix(p.rope_frequency_scale, 1.0, blend);
    angle = within_turn(angle);
    return vec2(cos(angle), sin(angle)) * p.rope_magnitude;
}

fn rotate(values: vec2<f32>, rotation: vec2<f32>) -> vec2<f32> {
    return vec2(values.x * rotation.x - values.y * rotation.y, values.x * rotation.y + values.y * rotation.x);
}
