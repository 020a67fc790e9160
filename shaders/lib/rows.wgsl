// For kernels that give each row of `p.shape` to a team of `lanes` threads, which stride along it in quads.
const LANES = {{ lanes }}u;

struct Row {
    index: vec4<u32>,
    // This thread's first column. Teams past the last row get none, but still take part in reductions.
    start: u32,
}

fn team_row(group: u32, thread: u32) -> Row {
    let index = coordinates(group * (THREADS / LANES) + thread / LANES, vec4(1u, p.shape.yzw));
    if index.w >= p.shape.w { return Row(vec4(0u), p.shape.x); }
    return Row(index, thread % LANES * 4);
}

fn within_row(column: u32) -> vec4<bool> { return column + vec4(0u, 1u, 2u, 3u) < vec4(p.shape.x); }
