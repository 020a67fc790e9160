// Reads a product's input in pieces of 16 values, each times its weight in a preceding RMS norm.
// The norm's other factor is the same for a whole column, so it is applied to the sums.

struct Piece { x: array<vec4<f32>, 4>, weight: array<vec4<f32>, 4> }

fn load_piece(row: u32, index: u32) -> Piece {
    var piece: Piece;
#for n, field, row in [("x", "x", "row"), ("norm_weight", "weight", "0")] if n in operands
#for i in range(4)
#if form == "bytes"
    piece.{{ field }}[{{ i }}] = {{ n }}_inner_quad({{ row }}, index * 16 + {{ 4 * i }});
#else
    piece.{{ field }}[{{ i }}] = {{ n }}_quad({{ row }}, index * 16 + {{ 4 * i }}, p.depth);
#endif
#endfor
#endfor
    return piece;
}

fn piece_squares(piece: Piece) -> f32 {
    return {% for i in range(4) %}dot(piece.x[{{ i }}], piece.x[{{ i }}]){{ " + " if i < 3 else ";" }}{% endfor +%}
}

fn piece_values(piece: Piece) -> array<vec4<f32>, 4> {
#if "norm_weight" in operands
    return array({% for i in range(4) %}piece.x[{{ i }}] * piece.weight[{{ i }}], {% endfor %});
#else
    return piece.x;
#endif
}

fn largest_magnitude(v: array<vec4<f32>, 4>) -> f32 { return max_of(max(max(abs(v[0]), abs(v[1])), max(abs(v[2]), abs(v[3])))); }

fn norm_factor(squares: f32) -> f32 {
    return {{ "inverseSqrt(squares / f32(p.depth) + p.epsilon)" if "norm_weight" in operands else "1.0" }};
}

// A piece as signed bytes. `scales` holds the value of one step, and the sum of the rounded values.
struct Bytes { bytes: vec4<u32>, scales: vec2<f32> }

fn quantise(values: array<vec4<f32>, 4>) -> Bytes {
    let most = largest_magnitude(values);
    let inverse = 1.0 / max(most, 1e-30);
    let bytes = vec4({% for i in range(4) %}pack4x8snorm(values[{{ i }}] * inverse), {% endfor %});
    let total = {% for i in range(4) %}dot4I8Packed(bytes[{{ i }}], 0x01010101u){{ " + " if i < 3 else ";" }}{% endfor +%}
    // Packing hides a NaN, which this carries into the sums.
    let step = most / 127.0 + 0.0 * sum_of(values[0] + values[1] + values[2] + values[3]);
    return Bytes(bytes, vec2(step, step * f32(total)));
}
