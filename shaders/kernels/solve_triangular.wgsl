// Solves lower * dst = src by forward substitution. A workgroup takes SIDE columns, solves SIDE rows at a time and
// subtracts them from the rows below. What remains of a row waits in dst, where only one thread touches it.
const SIDE = {{ side }}u;

var<workgroup> solved: array<array<f32, SIDE>, SIDE>;

fn remainder(index: vec4<u32>, first: u32) -> f32 {
    if first == 0 { return src_get(src_offset(index)); }
    return dst_get(dst_offset(index));
}

fn coefficients(index: vec4<u32>, first: u32) -> array<vec4<f32>, SIDE / 4> {
    let row = lower_offset(vec4(0, index.yzw));
    return array({% for i in range(0, side, 4) %}lower_quad(row, first + {{ i }}, p.shape.y), {% endfor %});
}

fn run(group: u32, thread: u32) {
    let tile = coordinates(group, vec4((p.shape.x + SIDE - 1) / SIDE, 1, p.shape.zw));
    let x = thread % SIDE;
    let y = thread / SIDE;
    for (var first = 0u; first < p.shape.y; first += SIDE) {
        var index = vec4(tile.x * SIDE + x, first + y, tile.zw);
        let exists = all(index.xy < p.shape.xy);
        var value = 0.0;
        var diagonal = 1.0;
        var factors = array<vec4<f32>, SIDE / 4>();
        if exists {
            value = remainder(index, first);
            diagonal = lower_get(lower_offset(index.yyzw));
            factors = coefficients(index, first);
        }
#for i in range(side)
        if y == {{ i }} { solved[{{ i }}][x] = value / diagonal; }
        workgroupBarrier();
        if y > {{ i }} { value -= factors[{{ i // 4 }}][{{ i % 4 }}] * solved[{{ i }}][x]; }
#endfor
        if exists {
            dst_set(dst_offset(index), solved[y][x]);
            for (index.y += SIDE; index.y < p.shape.y; index.y += SIDE) {
                factors = coefficients(index, first);
                value = remainder(index, first);
#for i in range(side)
                value -= factors[{{ i // 4 }}][{{ i % 4 }}] * solved[{{ i }}][x];
#endfor
                dst_set(dst_offset(index), value);
            }
        }
        workgroupBarrier();
    }
}
