// Reads a product's input, times the weight of a preceding RMS norm. The norm's other factor is the same for a
// whole column, so it is applied to the sums. The input comes in pieces of 16 values; a thread takes a share of
// SHARE quads, so a piece may be spread over neighbouring lanes.
#from "lib/team.wgsl" import team_reduction
const SHARE = {{ share }}u;

alias Quads = array<vec4<f32>, SHARE>;
struct Share { x: Quads, weight: Quads, gain: Quads, stream: Quads }

fn load_share(row: u32, index: u32) -> Share {
    var share: Share;
#set fields = [("x", "x", "row"), ("norm_weight", "weight", "0"), ("block_gain", "gain", "0"), ("stream", "stream", "row")]
#for n, field, row in fields if n in operands
#for i in range(share)
#if form == "bytes"
    share.{{ field }}[{{ i }}] = {{ n }}_inner_quad({{ row }}, (index * SHARE + {{ i }}) * 4);
#else
    share.{{ field }}[{{ i }}] = {{ n }}_quad({{ row }}, (index * SHARE + {{ i }}) * 4, p.depth);
#endif
#endfor
#endfor
    return share;
}

fn share_squares(share: Share) -> f32 {
    return {% for i in range(share) %}{{ " + " if i }}dot(share.x[{{ i }}], share.x[{{ i }}]){% endfor %};
}

fn share_values(share: Share) -> Quads {
#if "norm_weight" in operands
    return Quads({% for i in range(share) %}share.x[{{ i }}] * share.weight[{{ i }}], {% endfor %});
#else
    return share.x;
#endif
}

fn largest_magnitude(values: Quads) -> f32 {
    var most = abs(values[0]);
#for i in range(1, share)
    most = max(most, abs(values[{{ i }}]));
#endfor
    return max_of(most);
}

fn norm_factor(squares: f32) -> f32 {
    return {{ "inverseSqrt(squares / f32(p.depth) + p.epsilon)" if "norm_weight" in operands else "1.0" }};
}

#if form == "bytes"
{{ team_reduction("piece_max", "f32", 4 // share, "max") }}
{{ team_reduction("piece_sum", "i32", 4 // share) }}

// A share as signed bytes. `scales` holds, for its whole piece, the value of one step and the sum of the rounded values.
struct Bytes { words: array<u32, SHARE>, scales: vec2<f32> }

fn quantise(values: Quads, thread: u32) -> Bytes {
    let step = max(piece_max(largest_magnitude(values), thread), 1e-30) / 127.0;
    var bytes: Bytes;
    var total = 0;
#for i in range(share)
    {
        // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
        let whole = bitcast<vec4<u32>>(fma(values[{{ i }}], vec4(1.0 / step), vec4(12582912.0)));
        bytes.words[{{ i }}] = pack4xU8(whole);
        total += dot4I8Packed(bytes.words[{{ i }}], 0x01010101u);
    }
#endfor
    bytes.scales = vec2(step, step * f32(piece_sum(total, thread)));
    return bytes;
}
#endif
