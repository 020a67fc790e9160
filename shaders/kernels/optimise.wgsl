// One step of AdamW, or without moments of SGD. `settings` holds the hyperparameters in ggml's order.
fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, p.shape);
    if index.w >= p.shape.w { return; }
    let rate = settings_get(0);
    var direction = gradient_get(gradient_offset(index));
#if "mean" in operands
    let decay = settings_get(4);
    let memory = vec2(settings_get(1), settings_get(2));
    let before = vec2(mean_get(mean_offset(index)), square_get(square_offset(index)));
    let moments = before * memory + vec2(direction, direction * direction) * (1.0 - memory);
    mean_set(mean_offset(index), moments.x);
    square_set(square_offset(index), moments.y);
    let unbiased = moments * vec2(settings_get(5), settings_get(6));
    direction = unbiased.x / (sqrt(unbiased.y) + settings_get(3));
#else
    let decay = settings_get(1);
#endif
    dst_set(dst_offset(index), dst_get(dst_offset(index)) * (1.0 - rate * decay) - rate * direction);
}
