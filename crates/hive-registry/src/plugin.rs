//! Claude Code's plugins, as `plugin.json` and `marketplace.json` describe them.

use std::path::{Path, PathBuf};

use hive_core::SkillName;
use hive_core::text::{decode_lossy, one_line, shorten};
use serde_json::Value;

use crate::read::read_bounded;

pub const MANIFEST: &str = ".claude-plugin/plugin.json";
pub const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// From a skill up to the marketplace that lists its plugin.
const MAX_DISTANCE: usize = 7;

/// Its folders are prefixes of paths: empty, or ending in `/`.
pub struct Plugin {
    pub name: String,
    pub folder: String,
    /// The folders in which its skills are.
    places: Vec<String>,
}

/// A marketplace's entry for a plugin that is not among the marketplace's own files.
pub struct Absent {
    pub name: String,
    /// Where the entry says that it is.
    pub source: Value,
}

impl Plugin {
    pub fn of_manifest(folder: &str, manifest: &Value) -> Self {
        let mut places = listed_places(folder, manifest);
        places.push(format!("{folder}skills/"));
        let name = manifest["name"].as_str().or(folder.rsplit('/').nth(1));
        Self { name: name.unwrap_or_default().into(), folder: folder.into(), places }
    }

    /// Each entry of the marketplace in `folder`. `exists` says whether there is such a folder.
    pub fn of_marketplace(
        folder: &str,
        marketplace: &Value,
        exists: &dyn Fn(&str) -> bool,
    ) -> Vec<Result<Self, Absent>> {
        let root = marketplace["metadata"]["pluginRoot"].as_str().and_then(|it| join(folder, it));
        let read = |entry: &Value| {
            let name = entry["name"].as_str().unwrap_or_default().to_owned();
            let Some(source) = entry["source"].as_str() else {
                return Err(Absent { name, source: entry["source"].clone() });
            };
            // Claude Code puts `pluginRoot` only before a bare name, but once put it before any.
            let mut homes = [join(folder, source), root.as_ref().and_then(|it| join(it, source))];
            if !source.contains('/') && source != "." {
                homes.reverse();
            }
            let Some(home) = homes.into_iter().flatten().find(|home| exists(home)) else {
                return Err(Absent { name, source: source.into() });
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
    pub fn holds(&self, skill: &str) -> bool {
        skill == self.folder || self.places.iter().any(|place| skill.starts_with(place))
    }
}

/// The name and the folder of each plugin that has the skill in this real folder, the nearest first.
pub fn around(real_skill: &Path) -> Vec<(String, PathBuf)> {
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

pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_str(&decode_lossy(bytes).0)
}

/// `plugin:skill`, after the first of these plugins.
pub fn qualified(plugins: &[String], skill: &str) -> Option<SkillName> {
    SkillName::new(&format!("{}:{skill}", plugins.first()?)).ok()
}

/// A skill's own name, without that of one of its plugins in front.
pub fn unqualified<'a>(plugins: &[String], name: &'a str) -> &'a str {
    let is_own = |(plugin, _): &(&str, &str)| plugins.iter().any(|own| own == plugin);
    name.split_once(':').filter(is_own).map_or(name, |(_, skill)| skill)
}

/// Whether this can stand in front of a skill's name.
pub fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

/// A stranger's text, for one line of a message.
pub fn shown(text: &str) -> String {
    shorten(&one_line(text), 200).into()
}

fn listed_places(folder: &str, manifest: &Value) -> Vec<String> {
    let skills = &manifest["skills"];
    let listed = skills.as_array().map_or(std::slice::from_ref(skills), Vec::as_slice);
    listed.iter().filter_map(|path| join(folder, path.as_str()?)).collect()
}

/// `None` for a path that climbs or is absolute.
pub fn join(folder: &str, path: &str) -> Option<String> {
    let mut joined = folder.to_owned();
    for name in path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "." | "SKILL.md")) {
        if name == ".." || path.starts_with(['/', '\\']) {
            return None;
        }
        joined.extend([name, "/"]);
    }
    Some(joined)
}
