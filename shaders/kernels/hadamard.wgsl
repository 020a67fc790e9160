// Multiplies each row by the orthonormal Hadamard matrix of its size. A workgroup takes `quads` quads of whole rows.
#from "lib/hadamard.wgsl" import hadamard
{{ hadamard("vec4<f32>", quads) }}

const WITHIN_QUAD = mat4x4<f32>(1, 1, 1, 1, 1, -1, 1, -1, 1, 1, -1, -1, 1, -1, -1, 1);

fn run(group: u32, thread: u32) {
    let shape = vec4(p.shape.x / 4, p.shape.yzw);
#for turn in range(quads // threads)
    let index{{ turn }} = coordinates(group * {{ quads }} + {{ turn }} * THREADS + thread, shape);
    let row{{ turn }} = vec4(0, index{{ turn }}.yz, min(index{{ turn }}.w, shape.w - 1));
    hadamard_values[{{ turn }} * THREADS + thread] = WITHIN_QUAD * src_inner_quad(src_offset(row{{ turn }}), index{{ turn }}.x * 4);
#endfor
    hadamard_runs(shape.x, thread);
#for turn in range(quads // threads)
    if index{{ turn }}.w < shape.w {
        let values = hadamard_values[{{ turn }} * THREADS + thread] * inverseSqrt(f32(p.shape.x));
        dst_set_quad(dst_offset(row{{ turn }}), index{{ turn }}.x * 4, p.shape.x, values);
    }
#endfor
}
