// Units of the quantised operand `{{ n }}`; see units.wgsl.
// A format extends this file. Its blocks are cut into parts of 32 values, and it says for one `part`:
//   load    which words to put in `raw`, reading each run `skip` bytes in
//   runs    which two runs of 16 values of the block the part holds
//   unpack  how `raw` becomes Quants
//   signed  whether a byte can be negative in a kernel that decodes to f16
#set parts = o.block // 32
#set slices = 4 // run_quads
#set extra_bytes = o.bytes - o.body_bytes

const {{ n }}_SIGNED = {% block signed %}false{% endblock %};
#block helpers
#endblock

fn {{ n }}_block(index: u32) -> Block {
#if o.packed
    let bundle = index / {{ bundle_blocks }} * {{ bundle_blocks * o.bytes }};
    let member = index % {{ bundle_blocks }};
    return Block(bundle + member * {{ o.body_bytes }}, bundle + {{ bundle_blocks * o.body_bytes }} + member * {{ extra_bytes }});
#else
    let start = index * {{ o.bytes }};
    return Block(start + {{ o.body_start }}, start + {{ 0 if o.body_start else o.body_bytes }});
#endif
}

// Joins the words that hold four bytes at an unaligned address.
fn {{ n }}_join(at: u32, first: u32, second: u32) -> u32 {
    let shift = ((p.{{ n }}_at + at) & 3) * 8;
    return (first >> shift) | ((second << 1) << (31 - shift));
}

// Four bytes at any address.
fn {{ n }}_four(at: u32) -> u32 { return {{ n }}_join(at, {{ n }}_word(at), {{ n }}_word(at + 3)); }

// Sixteen bytes of a block's body, at a multiple of 16 within it.
fn {{ n }}_sixteen(at: u32) -> vec4<u32> {
#if o.wide
    return {{ n }}_vector(at);
#else
#for i in range(4)
    let word{{ i }} = {{ n }}_word(at + {{ 4 * i }});
#endfor
    let word4 = {{ n }}_word(at + 15);
    return vec4({% for i in range(4) %}{{ n }}_join(at, word{{ i }}, word{{ i + 1 }}), {% endfor %});
#endif
}

// Four bytes of a block's body, at a multiple of 4 within it.
fn {{ n }}_body_word(at: u32) -> u32 { return {{ n }}_{{ "word" if o.wide else "four" }}(at); }

fn {{ n }}_run(at: u32) -> Run { return {{ n }}_{{ "sixteen" if run_quads == 4 else "body_word" }}(at); }

fn {{ n }}_fetch(row: u32, unit: u32, count: u32) -> Raw {
    let block = {{ n }}_block(row + unit / {{ parts * slices }});
    let part = unit / {{ slices }} % {{ parts }};
    let skip = unit % {{ slices }} * 4;
    var raw: Raw;
    raw.phase = Block({{ "0" if o.wide else "p." ~ n ~ "_at + block.body" }}, p.{{ n }}_at + block.extra);
#block load
#endblock
    return raw;
}

fn {{ n }}_columns(unit: u32) -> vec2<u32> {
    let part = unit / {{ slices }} % {{ parts }};
    let runs = {% block runs %}part * 2 + vec2(0u, 1u){% endblock %};
    return unit / {{ parts * slices }} * {{ o.block }} + runs * 16 + unit % {{ slices }} * 4;
}

fn {{ n }}_quants(raw: Raw, unit: u32) -> Quants {
    let part = unit / {{ slices }} % {{ parts }};
    let skip = unit % {{ slices }} * 4;
#block unpack
#endblock
}

fn {{ n }}_widen(bytes: u32) -> vec4<f32> {
    // A byte in the mantissa of 2^23 is exact and avoids the slow integer conversion.
    let biased = bytes ^ 0x80808080u;
    let bits = ((vec4(biased) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu)) | vec4(0x4b000000u);
    return bitcast<vec4<f32>>(bits) - 8388736.0;
}

fn {{ n }}_values(raw: Raw, unit: u32) -> array<vec4<f32>, {{ 2 * run_quads }}> {
    let q = {{ n }}_quants(raw, unit);
    return array(
#for run, side in [("low", "x"), ("high", "y")]
#for i in range(run_quads)
        {{ n }}_widen(q.{{ run }}{{ "[" ~ i ~ "]" if run_quads > 1 else "" }}) * q.scale.{{ side }} - q.offset.{{ side }},
#endfor
#endfor
    );
}

#if uses_matrices
fn {{ n }}_narrow(bytes: u32) -> vec4<f16> {
    // As above, in the mantissa of 2^10.
    let bits = ((vec2(bytes, bytes >> 8) & vec2(0x00ff00ffu)) ^ vec2(opaque(select(0x64006400u, 0x64806480u, {{ n }}_SIGNED))));
    return vec4(bitcast<vec2<f16>>(bits.x), bitcast<vec2<f16>>(bits.y)) - select(1024.0h, 1152.0h, {{ n }}_SIGNED);
}

fn {{ n }}_halves(raw: Raw, unit: u32) -> array<vec4<f16>, {{ 2 * run_quads }}> {
    let q = {{ n }}_quants(raw, unit);
    let scale = bitcast<vec2<f16>>(pack2x16float(q.scale));
    let offset = -bitcast<vec2<f16>>(pack2x16float(q.offset));
    return array(
#for run, side in [("low", "xxxx"), ("high", "yyyy")]
#for i in range(run_quads)
        fma({{ n }}_narrow(q.{{ run }}{{ "[" ~ i ~ "]" if run_quads > 1 else "" }}), scale.{{ side }}, offset.{{ side }}),
#endfor
#endfor
    );
}
#endif
