// Lays a box of `image` out for a convolution on matrices: f16, scaled into range, with its padding, and with each
// pixel's channels side by side. `factor` gets what undoes the scale.
#include "lib/math.wgsl"
#include "lib/patches.wgsl"

// Neighbouring threads read neighbouring pixels, and a thread takes eight channels.
const RUN = 32u;

fn run(group: u32, thread: u32) {
    let scale = half_range_scale(largest_get(0));
    if group == 0 && thread == 0 { factor_set(0, 1.0 / scale); }
    let units = p.image_shape.w / 8;
    let item = coordinates(group * THREADS + thread, vec4(RUN, units, 0x7fffffff, 1));
    let pixel = item.z * RUN + item.x;
    let place = coordinates(pixel, p.box);
    if place.w >= p.box.w { return; }
    let first = spot(place.xyz - p.padding.xyz, place.w * p.image_batch_step + item.y * 8 * p.image_steps.w);
#for i in range(8)
    let value{{ i }} = image_value(first + Spot(0, 0, 0, {{ i }} * p.image_steps.w)) * scale;
#endfor
    let words = vec4({% for i in [0, 2, 4, 6] %}pack2x16float(vec2(value{{ i }}, value{{ i + 1 }})), {% endfor %});
    dst_set_vector((pixel * units + item.y) * 16, words);
}
