//! Claude Code's plugins, as `plugin.json` and `marketplace.json` describe them.

use std::path::{Path, PathBuf};

use hive_core::SkillName;
use hive_core::text::{decode_lossy, one_line, shorten};
use serde_json::Value;

use crate::read::read_bounded;

pub(crate) const MANIFEST: &str = ".claude-plugin/plugin.json";
pub(crate) const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// From a skill up to the marketplace that lists its plugin.
const MAX_DISTANCE: usize = 7;

/// Its folders are prefixes of paths: empty, or ending in `/`.
pub(crate) struct Plugin {
    pub(crate) name: String,
    pub(crate) folder: String,
    /// The folders in which its skills are.
    places: Vec<String>,
}

/// A marketplace's entry for a plugin that is not among the marketplace's own files.
pub(crate) struct Absent {
    pub(crate) name: String,
    /// Where it is, and how to get it.
    pub(crate) reason: String,
}

impl Plugin {
    pub(crate) fn of_manifest(folder: &str, manifest: &Value) -> Self {
        let mut places = listed_places(folder, manifest);
        places.push(format!("{folder}skills/"));
        let name = manifest["name"].as_str().or(folder.rsplit('/').nth(1));
        Self { name: name.unwrap_or_default().into(), folder: folder.into(), places }
    }

    /// Each entry of the marketplace in `folder`. `exists` says whether there is such a folder.
    pub(crate) fn of_marketplace(
        folder: &str,
        marketplace: &Value,
        exists: &dyn Fn(&str) -> bool,
    ) -> Vec<Result<Self, Absent>> {
        let root = marketplace["metadata"]["pluginRoot"].as_str().and_then(|it| join(folder, it));
        let read = |entry: &Value| {
            let name = entry["name"].as_str().unwrap_or_default().to_owned();
            let Some(source) = entry["source"].as_str() else {
                return Err(Absent { name, reason: elsewhere(&entry["source"]) });
            };
            // Claude Code puts `pluginRoot` only before a bare name, but once put it before any.
            let mut homes = [join(folder, source), root.as_ref().and_then(|it| join(it, source))];
            if !source.contains('/') && source != "." {
                homes.reverse();
            }
            let Some(home) = homes.into_iter().flatten().find(|home| exists(home)) else {
                let reason = format!("its folder `{}` is not there", shown(source));
                return Err(Absent { name, reason });
            };
            let mut places = listed_places(&home, entry);
            if home != folder && places.is_empty() {
                places.push(home.clone());
            } else if home != folder || !places.iter().any(|place| exists(place)) {
                places.push(format!("{home}skills/"));
            }
            Ok(Self { name, folder: home, places })
        };
        marketplace["plugins"].as_array().into_iter().flatten().map(read).collect()
    }

    /// Whether the skill in this folder is one of its own.
    pub(crate) fn holds(&self, skill: &str) -> bool {
        skill == self.folder || self.places.iter().any(|place| skill.starts_with(place))
    }
}

/// The name and the folder of each plugin that has the skill in this real folder, the nearest first.
pub(crate) fn around(real_skill: &Path) -> Vec<(String, PathBuf)> {
    let mut found = Vec::new();
    for top in real_skill.ancestors().take(MAX_DISTANCE) {
        let read = |file| parse(&read_bounded(&top.join(file)).ok()?).ok();
        let mut plugins = Vec::new();
        if let Some(manifest) = read(MANIFEST) {
            let mut plugin = Plugin::of_manifest("", &manifest);
            if plugin.name.is_empty() {
                plugin.name = top.file_name().unwrap_or_default().to_string_lossy().into();
            }
            plugins.push(plugin);
        }
        if let Some(marketplace) = read(MARKETPLACE) {
            let exists = |folder: &str| top.join(folder).is_dir();
            plugins.extend(Plugin::of_marketplace("", &marketplace, &exists).into_iter().flatten());
        }
        let names = real_skill.strip_prefix(top).into_iter().flatten();
        let skill = names.fold(String::new(), |path, name| path + &name.to_string_lossy() + "/");
        for plugin in plugins.into_iter().filter(|plugin| plugin.holds(&skill)) {
            found.push((plugin.name, top.join(plugin.folder).components().collect()));
        }
    }
    found
}

pub(crate) fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_str(&decode_lossy(bytes).0)
}

/// `plugin:skill`, after the first of these plugins.
pub(crate) fn qualified(plugins: &[String], skill: &str) -> Option<SkillName> {
    SkillName::new(&format!("{}:{skill}", plugins.first()?)).ok()
}

/// A skill's own name, without that of one of its plugins in front.
pub(crate) fn unqualified<'a>(plugins: &[String], name: &'a str) -> &'a str {
    let is_own = |(plugin, _): &(&str, &str)| plugins.iter().any(|own| own == plugin);
    name.split_once(':').filter(is_own).map_or(name, |(_, skill)| skill)
}

/// Whether this can stand in front of a skill's name.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

/// A stranger's text, for one line of a message.
pub(crate) fn shown(text: &str) -> String {
    shorten(&one_line(text), 200).into()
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

fn listed_places(folder: &str, manifest: &Value) -> Vec<String> {
    let skills = &manifest["skills"];
    let listed = skills.as_array().map_or(std::slice::from_ref(skills), Vec::as_slice);
    listed.iter().filter_map(|path| join(folder, path.as_str()?)).collect()
}

/// `None` for a path that climbs or is absolute.
fn join(folder: &str, path: &str) -> Option<String> {
    let mut joined = folder.to_owned();
    for name in path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "." | "SKILL.md")) {
        if name == ".." || path.starts_with(['/', '\\']) {
            return None;
        }
        joined.extend([name, "/"]);
    }
    Some(joined)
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
