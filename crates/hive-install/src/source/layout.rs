//! Where a source keeps its skills and plugins.

use std::collections::{BTreeMap, BTreeSet};

use hive_core::{Parser, Result};
use hive_registry::plugin::{self, Absent, Plugin};
use hive_registry::skill_paths::{MAX_ENTRIES, is_packaged};

use super::files::{Files, Prefix, as_prefix, is_dependency, is_within, parents, split};
use super::tree::Gap;

/// The parts of a plugin that are no skills.
const OTHER_PARTS: [(&str, &str); 4] = [
    ("commands/", "commands"),
    ("agents/", "agents"),
    ("hooks/", "hooks"),
    (".mcp.json", "MCP servers"),
];

/// A skill's real folder.
#[derive(Clone)]
pub(super) struct Location<'a> {
    pub(super) folder: Prefix<'a>,
    /// Whether it lies in another skill, and whether in an unusual place. The least is the best.
    pub(super) rank: (bool, bool),
    /// The names of the plugins that have it.
    pub(super) plugins: Vec<String>,
    /// What `${CLAUDE_PLUGIN_ROOT}` stands for.
    pub(super) plugin_folder: Option<String>,
}

pub(super) struct Layout<'f, 'a> {
    files: &'f Files<'a>,
    /// The real folder to look in.
    top: String,
    plugins: Vec<Plugin>,
    /// How many of those, from the first, only have their own word for being plugins.
    unlisted: usize,
    pub(super) absent: Vec<Absent>,
    pub(super) notes: Vec<String>,
}

impl<'f, 'a> Layout<'f, 'a> {
    pub(super) fn new(files: &'f Files<'a>, within: Option<&str>) -> Result<Self> {
        let top = match within {
            Some(path) => as_prefix(&files.resolve(path).unwrap_or_else(|| path.into())),
            None => wrapper(files).into(),
        };
        let mut layout = Self {
            files,
            top,
            plugins: Vec::new(),
            unlisted: 0,
            absent: Vec::new(),
            notes: Vec::new(),
        };
        for (folder, manifest) in layout.manifests(plugin::MANIFEST)?.iter().rev() {
            layout.plugins.push(Plugin::of_manifest(folder, manifest));
        }
        let own = layout.plugins.len();
        let exists = |folder: &str| {
            let real = files.resolve(folder);
            real.is_some_and(|real| files.is_folder(&as_prefix(&real)) || files.is_in_gap(&real))
        };
        for (folder, marketplace) in layout.manifests(plugin::MARKETPLACE)? {
            if !layout.top.starts_with(folder) {
                continue;
            }
            layout.unlisted = own;
            for entry in Plugin::of_marketplace(folder, &marketplace, &exists) {
                match entry {
                    Ok(plugin) => layout.plugins.push(plugin),
                    Err(absent) if folder == layout.top => layout.absent.push(absent),
                    Err(_) => {}
                }
            }
        }
        Ok(layout)
    }

    fn manifests(&mut self, name: &str) -> Result<Vec<(Prefix<'a>, serde_json::Value)>> {
        let mut manifests = Vec::new();
        for (folder, bytes) in self.files.small_files(name)? {
            match plugin::parse(&bytes) {
                Ok(manifest) => manifests.push((folder, manifest)),
                Err(fault) if folder.starts_with(&self.top) => self.notes.push(format!(
                    "{folder}{name} is not JSON, so the skills that it lists may be left out: {fault}"
                )),
                Err(_) => {}
            }
        }
        Ok(manifests)
    }

    /// The skills under the top, or linked to from there, the best placed first.
    pub(super) fn skills(&self, parser: &dyn Parser) -> Vec<Location<'a>> {
        let appearances = self.appearances(parser);
        let is_in_reach = |path: &&String| {
            path.strip_prefix(&self.top).is_some_and(|inside| !is_dependency(inside))
        };
        let seen: BTreeSet<&str> =
            appearances.values().flatten().filter(is_in_reach).map(String::as_str).collect();
        let rank = |path: &String| {
            (parents(path).any(|parent| seen.contains(parent)), !self.is_usual(path))
        };
        let mut skills = Vec::new();
        for (folder, paths) in &appearances {
            let Some(rank) = paths.iter().filter(is_in_reach).map(rank).min() else { continue };
            let mut owners = Vec::new();
            for path in paths {
                owners.extend(self.plugins.iter().filter(|plugin| plugin.holds(path)));
            }
            let mut plugins: Vec<String> = Vec::new();
            for Plugin { name, .. } in &owners {
                if plugin::is_name(name) && !plugins.contains(name) {
                    plugins.push(name.clone());
                }
            }
            // A plugin needs no manifest.
            let by_shape = || parents(folder).filter_map(|it| it.strip_suffix("skills/")).last();
            let plugin_folder =
                owners.first().map(|it| it.folder.as_str()).or_else(by_shape).map(Into::into);
            skills.push(Location { folder, rank, plugins, plugin_folder });
        }
        skills.sort_by_key(|skill| (skill.rank, skill.folder.matches('/').count()));
        skills
    }

    /// Each real skill folder, and the paths by which it is reached, its own first.
    fn appearances(&self, parser: &dyn Parser) -> BTreeMap<Prefix<'a>, Vec<String>> {
        let files = self.files;
        let is_description = |name| parser.files().iter().any(|it| it.eq_ignore_ascii_case(name));
        let descriptions = files.sizes.keys().filter(|path| is_description(split(path).1));
        let (mut skills, mut aliases) = (BTreeMap::new(), Vec::new());
        for path in descriptions {
            let (folder, name) = split(path);
            // Repositories link each skill into the folders of several clients, file by file too.
            match files.resolve(path).filter(|real| split(real).0 != folder) {
                Some(real)
                    if split(&real).1 == name
                        && files.sizes.contains_key(real.as_str())
                        && files.below(folder).all(|(path, _)| files.links.contains_key(path)) =>
                {
                    aliases.push((split(&real).0.to_owned(), folder.to_owned()));
                }
                _ => drop(skills.insert(folder, vec![folder.to_owned()])),
            }
        }
        for link in files.links.keys() {
            let Some(real) = files.resolve(link).map(|real| as_prefix(&real)) else { continue };
            let from = (std::ops::Bound::Included(real.as_str()), std::ops::Bound::Unbounded);
            let linked = skills.range::<str, _>(from).map_while(|(folder, _)| {
                Some(((*folder).to_owned(), format!("{link}/{}", folder.strip_prefix(&real)?)))
            });
            let room = MAX_ENTRIES.saturating_sub(aliases.len());
            aliases.extend(linked.take(room));
        }
        for (real, alias) in aliases {
            if let Some(paths) = skills.get_mut(real.as_str()) {
                paths.push(alias);
            }
        }
        skills
    }

    /// The gaps in which more skills could be, and for each whether that is likely.
    pub(super) fn gaps(&self) -> Vec<(&'f Gap, bool)> {
        let files = self.files;
        let links = files.links.keys().filter(|link| link.starts_with(&self.top));
        let links: Vec<_> = links.filter_map(|link| Some((*link, files.resolve(link)?))).collect();
        let is_likely = |path: &&str| {
            let folder = as_prefix(path);
            self.is_usual(&folder)
                || folder[self.top.len()..].split('/').any(|it| matches!(it, "skills" | "plugins"))
                || self.plugins.iter().any(|plugin| is_within(&plugin.folder, path))
        };
        let mut gaps = Vec::new();
        for gap in &files.gaps {
            let into = links.iter().filter(|(_, real)| is_within(real, &gap.path));
            let own = gap.path.starts_with(&self.top).then_some(gap.path.as_str());
            let paths: Vec<_> = own.into_iter().chain(into.map(|(link, _)| *link)).collect();
            if is_within(&self.top, &gap.path) {
                gaps.push((gap, true));
            } else if !paths.is_empty() {
                gaps.push((gap, paths.iter().any(is_likely)));
            }
        }
        gaps
    }

    /// What the plugins have besides skills.
    pub(super) fn other_parts(&self) -> Vec<&'static str> {
        let has = |part: &str| {
            let plugins = self.plugins.iter().filter(|it| it.folder.starts_with(&self.top));
            plugins
                .map(|plugin| format!("{}{part}", plugin.folder))
                .any(|path| self.files.below(&path).next().is_some())
        };
        OTHER_PARTS.into_iter().filter(|(part, _)| has(part)).map(|(_, name)| name).collect()
    }

    fn is_usual(&self, folder: Prefix<'_>) -> bool {
        let is_by_custom =
            match folder[self.top.len()..].split_terminator('/').collect::<Vec<_>>()[..] {
                [] | [_] | ["skills", _] | ["skills", _, _] => true,
                [client, "skills", _] => client.starts_with('.'),
                _ => false,
            };
        // Beside a marketplace, a plugin that it does not list is an example or a draft.
        let is_offered = |(position, plugin): &(usize, &Plugin)| {
            *position >= self.unlisted || self.top.starts_with(&plugin.folder)
        };
        let mut offered = self.plugins.iter().enumerate().filter(is_offered);
        is_by_custom || offered.any(|(_, plugin)| plugin.holds(folder))
    }
}

/// The one folder that holds everything, as in a `.skill` or a forge's download.
fn wrapper<'a>(files: &Files<'a>) -> Prefix<'a> {
    let mut paths = files.sizes.keys().filter(|path| is_packaged(path));
    let first = paths.next().and_then(|path| path.get(..=path.find('/')?)).unwrap_or_default();
    let holds_all = paths.all(|path| path.starts_with(first))
        && files.gaps.iter().all(|gap| gap.path.starts_with(first));
    if holds_all && first != ".claude-plugin/" { first } else { "" }
}
