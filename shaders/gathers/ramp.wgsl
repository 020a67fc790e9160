// Evenly spaced numbers.
fn value(at: vec4<u32>) -> f32 { return p.start + p.step * f32(at.x); }
