// Each row of the result is a weighted sum of a token's streams, or else its own stream, plus a share of an update.
#include "lib/math.wgsl"

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4((p.shape.x + 3) / 4, p.shape.yzw));
    if index.w > 0 { return; }
    let column = index.x * 4;
    let own = vec4(0, index.yzw);
    var sum = vec4(0.0);
#if "update" in operands
    sum = update_quad(update_offset(own), column, p.shape.x) * shares_get(shares_offset(own));
#endif
#if "weights" in operands or "gates" in operands
    for (var stream = 0u; stream < p.streams; stream++) {
        let other = vec4(0, stream, index.zw);
#if "gates" in operands
        let gate = gates_quad(gates_offset(other), column, p.shape.x);
        let weight = vec4(sigmoid(gate.x), sigmoid(gate.y), sigmoid(gate.z), sigmoid(gate.w));
#else
        let weight = weights_get(weights_offset(vec4(index.y, other.yzw)));
#endif
        sum += weight * streams_quad(streams_offset(other), column, p.shape.x);
    }
#else
    sum += streams_quad(streams_offset(own), column, p.shape.x);
#endif
    dst_set_quad(dst_offset(own), column, p.shape.x, sum * p.scale);
}
