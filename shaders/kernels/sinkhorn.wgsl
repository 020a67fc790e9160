// Turns a token's 4 by 4 logits into a nearly doubly stochastic matrix: a softmax of each row, and then rounds of
// normalising the rows and the columns in turn.

fn run(group: u32, thread: u32) {
    let token = group * THREADS + thread;
    if token >= p.tokens { return; }
    var rows: mat4x4<f32>;
#for i in range(4)
    {
        let logits = logits_inner_quad(logits_offset(vec4(0, token, 0, 0)), {{ 4 * i }}) * scale_get(0)
            + bias_inner_quad(0, {{ 4 * i }});
        let powers = exp(logits - max_of(logits));
        rows[{{ i }}] = powers / sum_of(powers) + p.epsilon;
    }
#endfor
    for (var turn = 0u; turn < p.rounds; turn++) {
        if turn > 0 {
#for i in range(4)
            rows[{{ i }}] /= sum_of(rows[{{ i }}]) + p.epsilon;
#endfor
        }
        let scales = 1.0 / (rows * vec4(1.0) + p.epsilon);
        rows = mat4x4(rows[0] * scales, rows[1] * scales, rows[2] * scales, rows[3] * scales);
    }
#for i in range(4)
    dst_set_quad(dst_offset(vec4(0, {{ i }}, token, 0)), 0, 4, rows[{{ i }}]);
#endfor
}
