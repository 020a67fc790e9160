// Defines `fn chain<id>(in0, in1, ...)`, which returns the result of each step of a `Chain`. Needs lib/math.wgsl.
#macro chain(id, inputs)
#set steps = range(options["steps" ~ id])
#for step in steps
#set n = options["numbered_from" ~ id] + step
fn formula{{ n }}(a: f32, b: f32) -> f32 {
#for name in options["constants" ~ n]|split if name != "_"
    let {{ name }} = p.{{ name }}{{ n }};
#endfor
    return {{ options["expression" ~ n] }};
}
#endfor

fn chain{{ id }}({% for i in range(inputs) %}in{{ i }}: f32, {% endfor %}) -> array<f32, {{ steps|length }}> {
#for step in steps
#set n = options["numbered_from" ~ id] + step
    let v{{ step }} = {{ "rounded" if not loop.last }}(formula{{ n }}({{ options["left" ~ n] }}, {{ options["right" ~ n] }}));
#endfor
    return array({% for step in steps %}v{{ step }}, {% endfor %});
}
#endmacro
