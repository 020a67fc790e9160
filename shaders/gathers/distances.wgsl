// For each key (y) and query (z), the row of src that embeds the distance between them.
fn value(at: vec4<u32>) -> f32 { return src_get(src_offset(vec4(at.x, p.src_shape.y / 2 + at.z - at.y, 0, 0))); }
