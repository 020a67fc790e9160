//! The two readings of WGSL. `shaders/lib/browser.wgsl` has what a browser's needs besides.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Naga,
    /// The standard's, in which a barrier must provably be reached by the whole workgroup.
    Browser {
        packed_dots: bool,
    },
}

/// Turns each `p.name` among `names` into a call of `fixed_name`. A browser takes any value in a private variable
/// for one that may differ between threads, and rejects a constant that divides by zero even in dead code.
pub fn call_fixed_params(source: &str, names: &[String]) -> String {
    let in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut parts = source.split("p.");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_at(part.find(|letter| !in_name(letter)).unwrap_or(part.len()));
        if !result.ends_with(|letter| in_name(letter) || letter == '.') && names.iter().any(|fixed| fixed == name) {
            result.extend(["fixed_", name, "()", rest]);
        } else {
            result.extend(["p.", part]);
        }
    }
    result
}

#[test]
fn only_whole_names_of_the_parameter_block_become_calls() {
    let source = "p.rows * step.rows + p.rows_left + f(p.shape.x, a.p.rows)";
    let called = call_fixed_params(source, &["rows".into(), "shape".into()]);
    assert_eq!(called, "fixed_rows() * step.rows + p.rows_left + f(fixed_shape().x, a.p.rows)");
}
