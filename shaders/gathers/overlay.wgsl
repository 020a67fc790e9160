// base, with src added to or written over the box that starts at `p.corner`.
fn value(at: vec4<u32>) -> f32 {
    let under = base_get(base_offset(at));
    if any(at - p.corner >= p.src_shape) { return under; }
    return {{ "under + " if adds }}src_get(src_offset(at - p.corner));
}
