//! How far a skill's `allowed-tools` narrows what it runs.

use std::path::Path;

use hive_core::Admitted;

use crate::paths;

/// Whether `allowed-tools` lists scripts of the skill and no other command. Any other, such as a
/// project's `manage.py`, needs the shell, and that reaches every script.
pub(crate) fn is_narrowed(skill: &Admitted) -> bool {
    let entries = &skill.skill().manifest().allowed_scripts;
    let is_own = |entry: &String| {
        let mut links = skill.links().iter().map(|link| relative(link, skill.plugin_folder()));
        skill.files().iter().any(|file| names(entry, file)) || links.any(|link| names(entry, &link))
    };
    !entries.is_empty() && entries.iter().all(is_own)
}

/// Whether the skill may run this script, given by its real path. `folder` is the skill's.
pub(crate) fn allows(skill: &Admitted, folder: &Path, script: &Path) -> bool {
    if !is_narrowed(skill) {
        return true;
    }
    let manifest = skill.skill().manifest();
    let base = if script.starts_with(folder) { folder } else { skill.plugin_folder() };
    let file = relative(script, base);
    let intents = manifest.intents.iter().filter_map(|intent| intent.script.as_ref());
    let mut declared =
        intents.chain(&manifest.entry).chain(&manifest.cleanup).chain(&manifest.allowed_scripts);
    // The path of a link within the skill differs from its target's.
    let leads_to_it = |entry: &str| paths::in_skill(skill, entry).is_ok_and(|real| real == script);
    declared.any(|entry| names(entry, &file) || leads_to_it(entry)) || mentions(skill.body(), &file)
}

/// Whether an entry ends in this file or in a folder that holds it. What stands before that says
/// where the author expected the skill to be installed.
fn names(entry: &str, file: &str) -> bool {
    let tails = entry.match_indices('/').map(|(slash, _)| &entry[slash + 1..]);
    let tails = tails.filter(|tail| !tail.is_empty() && !tail.starts_with('*'));
    [entry]
        .into_iter()
        .chain(tails)
        .any(|pattern| paths::fits(pattern, file) || Path::new(file).starts_with(pattern))
}

fn mentions(body: &str, file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    body.match_indices(name).any(|(start, _)| {
        !body[..start].ends_with(is_in_name) && !body[start + name.len()..].starts_with(is_in_name)
    })
}

fn relative(path: &Path, base: &Path) -> String {
    path.strip_prefix(base).unwrap_or(path).to_string_lossy().replace('\\', "/")
}
