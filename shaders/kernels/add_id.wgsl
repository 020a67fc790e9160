// Adds to each row the row of `table` that `ids` names. A negative id adds nothing.
fn run(group: u32, thread: u32) {
    let index = coordinates(group * THREADS + thread, vec4((p.shape.x + 3) / 4, p.shape.yzw));
    if index.w >= p.shape.w { return; }
    let row = vec4(0u, index.yzw);
    let column = index.x * 4;
    var values = src_quad(src_offset(row), column, p.shape.x);
    let id = u32(ids_integer(ids_offset(vec4(index.yz, 0, 0))));
    if id < p.table_rows { values += table_quad(table_offset(vec4(0, id, 0, 0)), column, p.shape.x); }
    dst_set_quad(dst_offset(row), column, p.shape.x, values);
}
