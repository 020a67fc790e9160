#from "product/splits.wgsl" import add_splits
fn run{{ s }}(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4(tasks{{ s }}(), p.columns, p.batches));
    let exists = index.w < p.batches.y;
    let site = site_at(select(vec3(0u), index.yzw, exists));
    let extras = extras{{ s }}(index.x, site);
    let rows = p.first_row{{ s }} + task_rows{{ s }}(index.x){{ " + vec2(0, p.rows" ~ s ~ ")" if gated else "" }};
    var values = vec2(0.0);
{{ add_splits("values", "site.place", "vec2(sums_get(row + rows.x), sums_get(row + rows.y))") }}
    values = adjusted(values, extras);
#if by_heads
    values = through_head{{ s }}(index.x, values, extras, thread, true, thread);
#endif
    if exists { store{{ s }}(index.x, values, extras); }
}
