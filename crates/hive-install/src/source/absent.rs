//! Where a plugin is that a marketplace lists and does not hold, and how to get it.

use hive_registry::plugin::{Absent, join, shown};
use serde_json::Value;

pub(super) fn reason(plugin: &Absent) -> String {
    match plugin.source.as_str() {
        Some(folder) => format!("its folder `{}` is not there", shown(folder)),
        None => elsewhere(&plugin.source),
    }
}

/// The command that installs from a source that a stranger has named, if it is safe to paste.
pub(crate) fn add_command(source: &str) -> Option<String> {
    let is_plain = source.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@#%+~".contains(c));
    let is_hosted = !source.contains(':')
        && source.contains('/')
        && source.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !source.contains("..");
    let is_url = ["https://", "http://", "ssh://", "git@"].iter().any(|it| source.starts_with(it));
    (is_plain && (is_hosted || is_url)).then(|| format!("`hive add {source}`"))
}

/// Hive follows none of these: each is another author's, whom the user has not asked for.
fn elsewhere(source: &Value) -> String {
    let text = |key: &str| source[key].as_str().unwrap_or_default();
    let address = match text("source") {
        "github" | "url" | "git-subdir" => {
            let repository = source["repo"].as_str().unwrap_or(text("url"));
            let reference = source["sha"].as_str().or(source["ref"].as_str());
            repository_address(repository, &join("", text("path")).unwrap_or_default(), reference)
        }
        "archive" => text("url").into(),
        "npm" => {
            return format!(
                "it is the npm package `{}`; `npm pack` gets an archive of it for `hive add`",
                shown(text("package"))
            );
        }
        "command" => return "a command makes it, and Hive runs none to install".into(),
        kind => return format!("its source is of the unknown kind `{}`", shown(kind)),
    };
    match add_command(&address) {
        Some(command) => format!("it is in another source; {command} gets it"),
        None => format!("it is in another source, {}", shown(&crate::source::shown(&address))),
    }
}

/// In a form that [`Address`](crate::Address) reads.
fn repository_address(repository: &str, folder: &str, reference: Option<&str>) -> String {
    let (repository, folder) = (repository.trim_end_matches('/'), folder.trim_end_matches('/'));
    let pin = reference.map(|reference| format!("#{reference}")).unwrap_or_default();
    let is_web = repository.starts_with("http");
    match (repository.contains(':'), folder) {
        (false, "") => format!("{repository}{pin}"),
        (false, _) => format!("{repository}/{folder}{pin}"),
        _ if is_web && !folder.is_empty() => format!("{repository}/-/tree/HEAD/{folder}{pin}"),
        _ if is_web && pin.is_empty() && repository.strip_suffix(".git").is_none() => {
            format!("{repository}#HEAD")
        }
        _ => format!("{repository}{pin}"),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;
    use crate::Address;

    #[test]
    fn the_command_for_a_plugin_elsewhere_names_its_repository_folder_and_pin() {
        for (source, expected) in [
            (json!({ "source": "github", "repo": "a/b" }), "https://github.com/a/b.git"),
            (
                json!({ "source": "github", "repo": "a/b", "ref": "v1", "sha": "abc1234" }),
                "https://github.com/a/b.git#abc1234",
            ),
            (json!({ "source": "url", "url": "https://h.test/r" }), "https://h.test/r.git#HEAD"),
            (json!({ "source": "url", "url": "git@h.test:r.git" }), "git@h.test:r.git"),
            (
                json!({ "source": "git-subdir", "url": "a/b", "path": "./x/y" }),
                "https://github.com/a/b.git (x/y)",
            ),
            (
                json!({ "source": "git-subdir", "url": "https://h.test/r.git", "path": "x", "ref": "a/b" }),
                "https://h.test/r.git#a/b (x)",
            ),
            (json!({ "source": "archive", "url": "https://h.test/a.zip" }), "https://h.test/a.zip"),
        ] {
            let reason = elsewhere(&source);
            let typed = reason.split('`').nth(1).unwrap().strip_prefix("hive add ").unwrap();
            assert_eq!(Address::parse(typed, Path::new("/nowhere")).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn no_command_is_offered_for_a_local_path_an_option_or_shell_syntax() {
        for source in ["/etc", "../a/b", "file:///a", "--force", "ext::sh", "a/b;c", "a/$(b)", ""] {
            assert_eq!(add_command(source), None, "{source}");
        }
    }
}
