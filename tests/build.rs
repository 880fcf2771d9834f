//! Makes a function of each Rust example in the manual, for the tests to compile.

use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../README.md\ncargo::rerun-if-changed=../docs");
    let mut pages = vec![PathBuf::from("../README.md")];
    for entry in std::fs::read_dir("../docs")? {
        pages.extend(Some(entry?.path()).filter(|it| it.extension().is_some_and(|it| it == "md")));
    }
    let mut code = String::new();
    for page in pages {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().replace(['-', '.'], "_");
        let text = std::fs::read_to_string(&page)?;
        for (rest, number) in text.split("```rust\n").skip(1).zip(1..) {
            let body = rest.split("```").next().unwrap_or_default();
            let name = name.to_lowercase();
            writeln!(
                code,
                "pub(super) async fn {name}_{number}(hive: Hive, key: &str) -> Result<(), Box<dyn std::error::Error>> {{\n{body}Ok(())\n}}"
            )?;
        }
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("examples.rs"), code)?)
}
