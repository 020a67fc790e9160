// Whether value `a` at index `i` sorts before `b` at `j`. Ties go to the lower index, so the order is total.
fn precedes(a: f32, i: u32, b: f32, j: u32) -> bool {
    return a {{ ">" if descending else "<" }} b || (a == b && i < j);
}
