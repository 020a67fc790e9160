// Cuts an image, whose channels come first, into square tiles of `p.side`, or joins those again.
fn value(at: vec4<u32>) -> f32 {
#if joins
    let tile = at.yz / p.side;
    let index = vec4(at.x, at.yz - tile * p.side, tile.y * p.across + tile.x);
#else
    let index = vec4(at.x, vec2(at.w % p.across, at.w / p.across) * p.side + at.yz, 0);
#endif
    if any(index >= p.src_shape) { return 0.0; }
    return src_get(src_offset(index));
}
