// Defines `map_quad(index)`, which applies a chain of formulas to a quad. Sources repeat to fill `p.shape`.
#from "lib/chain.wgsl" import chain
#include "lib/math.wgsl"
{{ chain(0, inputs) }}

#for input in range(inputs)
#set n = "src" ~ input
fn read{{ input }}(index: vec4<u32>) -> vec4<f32> {
#if options["repeats" ~ input]
    let shape = p.src_shape{{ input }};
    let row = {{ n }}_offset(vec4(0u, index.yzw % shape.yzw));
#if operands[n].wide
    return {{ n }}_quad(row, index.x % shape.x, shape.x);
#else
    let columns = (index.x + vec4(0u, 1u, 2u, 3u)) % shape.x;
    return vec4({% for i in range(4) %}{{ n }}_get(row + {{ n }}_offset(vec4(columns[{{ i }}], 0, 0, 0))), {% endfor %});
#endif
#else
    return {{ n }}_quad({{ n }}_offset(vec4(0u, index.yzw)), index.x, p.shape.x);
#endif
}
#endfor

fn map_quad(index: vec4<u32>) {
#for input in range(inputs)
    let in{{ input }} = read{{ input }}(index);
#endfor
#for lane in "xyzw"
    let {{ lane }} = chain0({% for input in range(inputs) %}in{{ input }}.{{ lane }}, {% endfor %});
#endfor
#for step in range(steps0) if "dst" ~ step in operands
    let values{{ step }} = vec4(x[{{ step }}], y[{{ step }}], z[{{ step }}], w[{{ step }}]);
    dst{{ step }}_set_quad(dst{{ step }}_offset(vec4(0u, index.yzw)), index.x, p.shape.x, values{{ step }});
#endfor
}
