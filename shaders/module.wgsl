// Frames every kernel: its parameters, bindings and operand accessors, and the entry point.
// A kernel defines `fn run(group: u32, thread: u32)`.
#if uses_f16
enable f16;
#endif
#if browser and caps.subgroup > 1
enable subgroups;
// A shuffle stays within a team of threads, which branches as one, though other teams may not.
diagnostic(off, subgroup_uniformity);
#endif
#if uses_matrices
enable wgpu_cooperative_matrix;
// naga cannot see that branches on the workgroup's index are uniform.
diagnostic(off, derivative_uniformity);
#endif

const THREADS = {{ threads }}u;
// Stands in for minus infinity, which fast-math compilers do not preserve.
const LOWEST = -3.0e38;
const LOG2_E = 1.4426950408889634;

struct Params {
#for param in params
    {{ param.name }}: {{ param.kind }},
#endfor
}
#if immediates
var<immediate> {{ "given" if specialised else "p" }}: Params;
#else
@group(0) @binding({{ bindings|length }}) var<uniform> {{ "given" if specialised else "p" }}: Params;
#endif
#if specialised
// Compilers see through this copy, and fold the values that are known.
var<private> p: Params;
#endif
#for binding in bindings
@group(0) @binding({{ loop.index0 }}) var<storage, {{ binding.access }}> memory{{ loop.index0 }}: array<{{ binding.element }}>;
#endfor

// Splits a flat index into coordinates within `shape`, fastest first.
fn coordinates(index: u32, shape: vec4<u32>) -> vec4<u32> {
    let y = index / shape.x;
    let z = y / shape.y;
    let w = z / shape.z;
    return vec4(index - y * shape.x, y - z * shape.y, z - w * shape.z, w);
}

// A constant that the compiler cannot see through. An instruction holds only one literal, so logic with two
// takes two instructions unless one comes from a register.
fn opaque(bits: u32) -> u32 { return bits ^ (p.groups >> 31); }

fn sum_of(v: vec4<f32>) -> f32 { return (v.x + v.y) + (v.z + v.w); }
fn max_of(v: vec4<f32>) -> f32 { return max(max(v.x, v.y), max(v.z, v.w)); }
// An instruction less than adding `dot`, which compilers may not regroup.
fn add_dot(a: vec4<f32>, b: vec4<f32>, sum: f32) -> f32 { return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum)))); }

#if browser
#include "lib/browser.wgsl"
#endif
#if codebooks is not none
#include "lib/codebooks.wgsl"
#endif
#if decodes
#include "lib/units.wgsl"
#endif
#for n, o in operands|items
#include "lib/memory.wgsl"
#if o.kind != "quant"
#include "lib/scalars.wgsl"
#endif
#if o.decodes
#include ("formats/" ~ o.format ~ ".wgsl") if o.kind == "quant" else "lib/float_units.wgsl"
#endif
#endfor

#include "kernels/" ~ kernel ~ ".wgsl"

// Dispatches are folded into two dimensions to stay under the limit of each.
@compute @workgroup_size({{ threads }})
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
#for param in params if specialised
    p.{{ param.name }} = {{ param.value or "given." ~ param.name }};
#endfor
    let group = id.x + id.y * grid.x;
    if group < p.groups {
        run(group, thread);
    }
}
