// dst = expression(a, b), a quad for each thread. Sources repeat to fill the shape of dst.
#include "lib/math.wgsl"

fn apply(a: f32, b: f32) -> f32 { return {{ expression }}; }

#for n in ["a", "b"]
fn read_{{ n }}(index: vec4<u32>) -> vec4<f32> {
#if n not in operands
    return vec4(0.0);
#elif options[n ~ "_repeats"]
    let row = {{ n }}_offset(vec4(0u, index.yzw % p.{{ n }}_shape.yzw));
#if operands[n].wide
    return {{ n }}_quad(row, index.x % p.{{ n }}_shape.x, p.{{ n }}_shape.x);
#else
    let columns = (index.x + vec4(0u, 1u, 2u, 3u)) % p.{{ n }}_shape.x;
    return vec4({% for i in range(4) %}{{ n }}_get(row + {{ n }}_offset(vec4(columns[{{ i }}], 0, 0, 0))), {% endfor %});
#endif
#else
    return {{ n }}_quad({{ n }}_offset(vec4(0u, index.yzw)), index.x, p.shape.x);
#endif
}
#endfor

fn run(group: u32, thread: u32) {
    var index = coordinates(group * THREADS + thread, vec4((p.shape.x + 3) / 4, p.shape.yzw));
    if index.w >= p.shape.w { return; }
    index.x *= 4;
    let a = read_a(index);
    let b = read_b(index);
    let values = vec4(apply(a.x, b.x), apply(a.y, b.y), apply(a.z, b.z), apply(a.w, b.w));
    dst_set_quad(dst_offset(vec4(0u, index.yzw)), index.x, p.shape.x, values);
}
