// The values of src that REPEAT would have copied from one place of a tensor with the shape `p.period`.
fn term_count(at: vec4<u32>) -> u32 { return p.repeats.x * p.repeats.y * p.repeats.z * p.repeats.w; }
fn term(at: vec4<u32>, i: u32) -> f32 { return src_get(src_offset(at + coordinates(i, p.repeats) * p.period)); }
