// Sums the rows of src into the rows of dst that `rows` names, a quad for each thread.
// The first mention of a row does the work of all, which keeps the order of the sum fixed.
fn named(i: u32) -> u32 { return u32(rows_integer(rows_offset(vec4(i, 0, 0, 0)))) - p.first_row; }

fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4((p.shape.x + 3) / 4, p.shape.y, 1, 1));
    if index.w > 0 { return; }
    let row = named(index.y);
    if row >= p.row_count { return; }
    var total = vec4(0.0);
    for (var i = 0u; i < p.shape.y; i++) {
        if named(i) != row { continue; }
        if i < index.y { return; }
        total += src_quad(src_offset(vec4(0, i, 0, 0)), index.x * 4, p.shape.x);
    }
    dst_set_quad(dst_offset(vec4(0, row, 0, 0)), index.x * 4, p.shape.x, total);
}
