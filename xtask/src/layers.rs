//! Dependencies point only downward, and the pure crates reach no runtime, threads or C code.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::{command, metadata};

/// Each crate, and those that it may use.
const LAYERS: &[(&str, &str)] = &[
    ("core", ""),
    ("parse", "core"),
    ("route", "core"),
    ("plan", "core"),
    ("admit", "core parse"),
    ("io", "core"),
    ("registry", "core io parse route admit"),
    ("sandbox", "core"),
    ("exec", "core io sandbox"),
    ("embed", "core io"),
    ("mcp", "core parse"),
    ("store", "core"),
    ("workbench", "core io parse route registry exec"),
    ("install", "core io parse route admit registry workbench"),
    ("agent", "core io route workbench"),
    ("flow", "core io plan store registry sandbox exec workbench agent"),
    (
        "facade",
        "core io parse route plan admit registry sandbox exec embed mcp store workbench install agent flow",
    ),
    ("server", "io facade"),
    ("temporal", "facade plan"),
    ("evals", "io facade"),
    ("cli", "io facade server temporal evals"),
    ("binding", "io facade"),
    ("python", "binding cli"),
    ("node", "binding"),
    ("wasm", "core parse route"),
];
const PURE: &[&str] = &["hive-core", "hive-parse", "hive-route", "hive-plan"];
const IMPURE_DEPENDENCIES: &[&str] = &["tokio", "mio", "rayon", "libc", "cc"];

const OPTIONAL_DEPENDENCIES: &[&str] = &["genai", "rmcp", "rusqlite", "reqwest", "hyper"];

#[derive(Deserialize)]
struct Package {
    name: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    kind: Option<String>,
}

pub(crate) fn check() -> Result<()> {
    println!("$ layering");
    let packages: Vec<Package> = serde_json::from_value(metadata()?["packages"].take())?;
    let mut faults: Vec<String> = packages
        .iter()
        .filter(|it| {
            !["hive-tests", "hive-bench", "hive-experiment", "hive-fuzz"].contains(&&*it.name)
        })
        .flat_map(upward)
        .collect();
    for name in PURE {
        faults.extend(reached(name, IMPURE_DEPENDENCIES)?);
    }
    faults.extend(reached("hive-core --all-features", &["tokio"])?);
    faults.extend(reached("hive-facade --no-default-features", OPTIONAL_DEPENDENCIES)?);
    ensure!(faults.is_empty(), "the layering is broken:\n{}", faults.join("\n"));
    Ok(())
}

/// A fault for each of the `barred` that a package depends on.
fn reached(package: &str, barred: &[&str]) -> Result<Vec<String>> {
    let line =
        format!("cargo tree --locked --package {package} --edges normal,build --prefix none");
    let tree = command(&line).read()?;
    let used = tree.lines().filter_map(|line| line.split(' ').next());
    Ok(used
        .filter(|name| barred.contains(name))
        .map(|name| format!("{package} reaches {name}"))
        .collect())
}

fn upward(package: &Package) -> Vec<String> {
    let Some(name) = package.name.strip_prefix("hive-") else { return Vec::new() };
    let Some((_, allowed)) = LAYERS.iter().find(|(layer, _)| *layer == name) else {
        return vec![format!("{} has no layer", package.name)];
    };
    let used = package.dependencies.iter().filter(|it| it.kind.as_deref() != Some("dev"));
    used.filter_map(|it| it.name.strip_prefix("hive-"))
        .filter(|used| !allowed.split(' ').any(|it| it == *used))
        .map(|used| format!("hive-{name} may not use hive-{used}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upward_dependency_or_a_new_crate_is_a_fault() {
        let faults = |name: &str, used: &str| {
            upward(&Package {
                name: name.into(),
                dependencies: vec![Dependency { name: used.into(), kind: None }],
            })
        };
        assert_eq!(faults("hive-agent", "hive-route"), [""; 0]);
        assert_eq!(faults("hive-agent", "hive-exec"), ["hive-agent may not use hive-exec"]);
        assert_eq!(faults("hive-new", "serde"), ["hive-new has no layer"]);
    }
}
