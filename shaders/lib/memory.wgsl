// Access to the bytes of operand `{{ n }}`, whatever binding it shares. `at` counts bytes from its start.
#set memory = "memory" ~ o.binding
#set element = bindings[o.binding].element
// Telling the compiler that the start is aligned saves it rounding each address.
#set alignment = 16 if o.wide else 1 if o.kind == "quant" else [o.bytes, 4]|min
#set byte = "(p." ~ n ~ "_at / " ~ alignment ~ " * " ~ alignment ~ " + at)"

// The offset of an element, counted in blocks of the operand's format.
fn {{ n }}_offset(index: vec4<u32>) -> u32 {
    return index.x{{ " * p." ~ n ~ "_stride0" if 0 in o.strides else "" }}
#for axis in o.strides if axis > 0
        + index[{{ axis }}] * p.{{ n }}_stride{{ axis }}
#endfor
    ;
}

#if element == "f16"
fn {{ n }}_set_half(at: u32, bits: u32) { {{ memory }}[{{ byte }} >> 1] = bitcast<vec2<f16>>(bits).x; }
#else

fn {{ n }}_word(at: u32) -> u32 {
#if element == "vec4<u32>"
    return {{ memory }}[{{ byte }} >> 4][({{ byte }} >> 2) & 3];
#elif element == "u32"
    return {{ memory }}[{{ byte }} >> 2];
#else
    return atomicLoad(&{{ memory }}[{{ byte }} >> 2]);
#endif
}
fn {{ n }}_half(at: u32) -> u32 { return ({{ n }}_word(at) >> (({{ byte }} & 2) * 8)) & 0xffff; }
fn {{ n }}_byte(at: u32) -> u32 { return ({{ n }}_word(at) >> (({{ byte }} & 3) * 8)) & 0xff; }

#if o.wide
fn {{ n }}_vector(at: u32) -> vec4<u32> {
#if element == "vec4<u32>"
    return {{ memory }}[{{ byte }} >> 4];
#else
    return vec4({{ n }}_word(at), {{ n }}_word(at + 4), {{ n }}_word(at + 8), {{ n }}_word(at + 12));
#endif
}
#endif

#if o.written
#if element == "vec4<u32>"
fn {{ n }}_set_vector(at: u32, words: vec4<u32>) { {{ memory }}[{{ byte }} >> 4] = words; }
#else
fn {{ n }}_set_word(at: u32, word: u32) {
#if element == "u32"
    {{ memory }}[{{ byte }} >> 2] = word;
#else
    atomicStore(&{{ memory }}[{{ byte }} >> 2], word);
#endif
}
fn {{ n }}_set_vector(at: u32, words: vec4<u32>) {
#for i in range(4)
    {{ n }}_set_word(at + {{ 4 * i }}, words[{{ i }}]);
#endfor
}
#endif
#if element == "atomic<u32>"
// Other threads may be writing the rest of the word.
fn {{ n }}_set_bits(at: u32, mask: u32, bits: u32) {
    let shift = ({{ byte }} & 3) * 8;
    atomicAnd(&{{ memory }}[{{ byte }} >> 2], ~(mask << shift));
    atomicOr(&{{ memory }}[{{ byte }} >> 2], (bits & mask) << shift);
}
fn {{ n }}_set_half(at: u32, bits: u32) { {{ n }}_set_bits(at, 0xffff, bits); }
fn {{ n }}_set_byte(at: u32, bits: u32) { {{ n }}_set_bits(at, 0xff, bits); }
#endif
#endif
#endif
