fn main() {
    // The templates are embedded by a macro, which cargo cannot see into.
    println!("cargo::rerun-if-changed=shaders");
}
