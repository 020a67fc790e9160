// The segments that write a quantised cache share one encoder, which writes to the `dst` of `encoding_segment`.
#set dst = operands["dst" ~ encoded_segment]
var<private> encoding_segment: u32;

#for piece in ["half", "byte"]
fn dst_set_{{ piece }}(at: u32, bits: u32) {
#for s in range(segments) if operands["dst" ~ s].kind == "quant"
    if encoding_segment == {{ s }} { dst{{ s }}_set_{{ piece }}(at, bits); }
#endfor
}
#endfor

#include "encoders/common.wgsl"
#include "encoders/" ~ encoder ~ ".wgsl"
