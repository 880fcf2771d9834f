use std::env;

use hive_core::{Manifest, Requirements};

/// Whether the skill belongs to a workspace other than this one.
pub(crate) fn is_foreign(manifest: &Manifest, workspace: Option<&str>) -> bool {
    manifest.settings.workspace.as_deref().is_some_and(|own| Some(own) != workspace)
}

/// Why the skill cannot be used here, if it cannot.
pub(crate) fn obstacle(
    manifest: &Manifest,
    workspace: Option<&str>,
    in_container: bool,
) -> Option<String> {
    if is_foreign(manifest, workspace) {
        let own = manifest.settings.workspace.as_deref()?;
        return Some(format!("it belongs to the workspace `{own}`"));
    }
    let Requirements { os, programs, any_program, variables, .. } = &manifest.requires;
    let system = if in_container { "linux" } else { env::consts::OS };
    // What an image has is known only once a script runs, whose result then names a missing program.
    let is_installed = |program: &String| in_container || which::which(program).is_ok();
    let is_set = |name: &String| env::var_os(name).is_some_and(|value| !value.is_empty());

    let mut needs = Vec::new();
    if !os.is_empty() && !os.iter().any(|name| names_system(name, system)) {
        needs.push(os.join(" or "));
    }
    needs.extend(
        programs.iter().filter(|it| !is_installed(it)).map(|it| format!("the program {it}")),
    );
    if !any_program.is_empty() && !any_program.iter().any(is_installed) {
        needs.push(format!("the program {}", any_program.join(" or ")));
    }
    needs.extend(variables.iter().filter(|it| !is_set(it)).map(|it| format!("the variable {it}")));
    (!needs.is_empty()).then(|| format!("it needs {}", needs.join(", and ")))
}

/// Skills use Node's names for systems.
fn names_system(name: &str, system: &str) -> bool {
    match name.to_lowercase().as_str() {
        "darwin" => system == "macos",
        "win32" => system == "windows",
        other => other == system,
    }
}
