// Each token's weighted sum of its experts' rows, plus an optional residual. A quad for each thread.
fn run(group: u32, thread: u32) {
    let item = group * THREADS + thread;
    let quads = (p.shape.x + 3) / 4;
    let token = item / quads;
    if token >= p.shape.z { return; }
    let column = item % quads * 4;
    var total = vec4(0.0);
#for slot in range(slots)
    total += experts_quad(experts_offset(vec4(0, {{ slot }}, token, 0)), column, p.shape.x)
        * weights_get(weights_offset(vec4(0, {{ slot }}, token, 0)));
#endfor
#if "residual" in operands
    total += residual_quad(residual_offset(vec4(0, token, 0, 0)), column, p.shape.x);
#endif
    dst_set_quad(dst_offset(vec4(0, token, 0, 0)), column, p.shape.x, total);
}
