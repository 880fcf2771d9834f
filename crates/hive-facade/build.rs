//! Finds the bundled skills, and rebuilds the crate when one changes.

use std::path::Path;

fn main() {
    // `cargo package` copies what the link points to. Git on Windows may check it out as a file.
    let skills = if Path::new("skills").is_dir() { "skills" } else { "../../skills" };
    println!("cargo::rerun-if-changed={skills}");
    println!("cargo::rustc-env=HIVE_BUNDLED_SKILLS={skills}");
}
