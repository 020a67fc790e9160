// Keeps the diagonals from `p.band.x` to `p.band.y` of each matrix; those above the main one count as positive.
fn value(at: vec4<u32>) -> f32 {
    let diagonal = i32(at.x - at.y);
    if diagonal < i32(p.band.x) || diagonal > i32(p.band.y) { return 0.0; }
    return src_get(src_offset(at));
}
