// What a browser needs besides. See src/kernels/dialect.rs.
#for param in params if param.words
fn fixed_{{ param.name }}() -> {{ param.kind }} {
    let words = {{ "u32" if param.kind == "f32" else param.kind }}({{ param.words }});
    return bitcast<{{ param.kind }}>(words);
}
#endfor

#if not packed_dots
fn signed_bytes(word: u32) -> vec4<i32> { return (vec4(i32(word)) << vec4(24u, 16, 8, 0)) >> vec4(24u); }
fn dot4I8Packed(a: u32, b: u32) -> i32 { return dot(signed_bytes(a), signed_bytes(b)); }
fn pack4xU8(bytes: vec4<u32>) -> u32 { return dot(bytes & vec4(0xffu), vec4(1u, 0x100, 0x10000, 0x1000000)); }
#endif
