//! Rebuilds the crate when a bundled skill changes.

fn main() {
    println!("cargo::rerun-if-changed=../../skills");
}
