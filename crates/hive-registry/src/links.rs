//! The paths outside its folder that a skill's text names and that it may read.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use crate::plugin;
use crate::walk::is_hidden;

/// Where an installed skill has its plugin's files, if some would take the place of its own.
pub const PLUGIN_COPY: &str = ".hive-plugin";
const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}/";
/// A plugin keeps its skills in `skills/NAME`, or one level further down.
const MAX_PLUGIN_DISTANCE: usize = 3;
/// The most paths that are looked at for one skill.
const MAX_ENTRIES: usize = 20_000;

/// An installed skill holds what it names of its plugin, and so stands for it.
pub(crate) fn plugin_folder(real_skill: &Path, is_installed: bool) -> Option<PathBuf> {
    let copy = real_skill.join(PLUGIN_COPY);
    if copy.symlink_metadata().is_ok_and(|copy| copy.is_dir()) {
        return Some(copy);
    }
    if is_installed {
        return None;
    }
    let mut near = real_skill.ancestors().take(MAX_PLUGIN_DISTANCE + 1);
    let listed = plugin::around(real_skill).into_iter().next().map(|(_, folder)| folder);
    listed.or_else(|| near.find(|folder| folder.join(".claude-plugin").is_dir()).map(Into::into))
}

/// The real paths that `body` links to, as far as they lie in the plugin or the root, are not
/// hidden, and belong to no barred skill.
pub(crate) fn resolve(
    body: &str,
    real_skill: &Path,
    root: &Path,
    plugin: Option<&Path>,
    is_barred: &dyn Fn(&Path) -> bool,
) -> Vec<PathBuf> {
    let relative = named_after(body, "../").map(|link| real_skill.join("..").join(link));
    let in_plugin = in_plugin(body).into_iter().filter_map(|link| Some(plugin?.join(link)));
    let targets: BTreeSet<PathBuf> = (relative.chain(in_plugin).take(MAX_ENTRIES))
        .filter_map(|path| path.canonicalize().ok())
        .filter(|target| !target.starts_with(real_skill) && !real_skill.starts_with(target))
        .collect();

    let mut search = Search {
        is_barred,
        verdicts: HashMap::new(),
        entries_left: MAX_ENTRIES,
        readable: Vec::new(),
    };
    for target in targets {
        let is_open_from = |boundary: &Path| {
            let mut on_the_way = target.ancestors().take_while(|it| *it != boundary);
            target.starts_with(boundary) && on_the_way.all(|it| search.is_open(it))
        };
        if plugin.into_iter().chain([root]).any(is_open_from) {
            search.add(target);
        }
    }
    search.readable
}

/// The paths that an installed skill's `body` names, and that are not there.
pub fn missing(body: &str, folder: &Path) -> Vec<String> {
    let is_missing = |path: &String| !folder.join(path).exists();
    let relative = climbing(body).filter(|path| path["../".len()..].contains(['/', '.']));
    let mut missing: Vec<_> = relative.chain(own_files(body, folder)).filter(is_missing).collect();
    let plugin = plugin_folder(folder, true).unwrap_or_else(|| folder.into());
    for path in in_plugin(body).iter().filter(|path| !plugin.join(path).exists()) {
        missing.push([PLUGIN_ROOT, path].concat());
    }
    missing
}

/// The files that `body` links to in its prose, or names in a usual folder that the skill lacks.
fn own_files(body: &str, folder: &Path) -> Vec<String> {
    let prose = body.split('`').step_by(2).flat_map(|prose| prose.split("](").skip(1));
    let linked = prose.filter_map(|link| link.split([')', '#', ' ']).next());
    let is_in_lost_folder = |path: &&str| {
        let top = path.split('/').next().unwrap_or_default();
        ["scripts", "references", "assets"].contains(&top) && !folder.join(top).exists()
    };
    let named = words(body).map(|word| word.trim_start_matches("./")).filter(is_in_lost_folder);
    let is_file = |path: &&str| {
        Path::new(path).extension().is_some()
            && !path.starts_with(['/', '~'])
            && !path.contains([':', '$', '{', '<', '%'])
    };
    linked.chain(named).filter(is_file).map(Into::into).collect()
}

/// The paths in `text` that start with `../`.
pub fn climbing(text: &str) -> impl Iterator<Item = String> {
    named_after(text, "../").map(|rest| format!("../{rest}"))
}

/// The paths from the plugin's folder that `text` names, in any of a shell's spellings.
pub fn in_plugin(text: &str) -> Vec<String> {
    let rests = text.split("CLAUDE_PLUGIN_ROOT").skip(1);
    let paths = rests.filter_map(|rest| rest.trim_start_matches(['}', '"']).strip_prefix('/'));
    paths.filter_map(|path| words(path).next()).map(Into::into).collect()
}

/// The rest of each path in `text` that has `start` in it.
fn named_after<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    words(text).filter_map(move |word| Some(word.split_once(start)?.1))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let ends_path = |c: char| c.is_whitespace() || "\"'`()<>[]#*|,;，。、（）：；".contains(c);
    text.split(ends_path).map(|word| word.trim_end_matches(['.', ':', '!', '?']))
}

struct Search<'a> {
    is_barred: &'a dyn Fn(&Path) -> bool,
    /// Judging a folder parses its skill, so each is judged once.
    verdicts: HashMap<PathBuf, bool>,
    entries_left: usize,
    readable: Vec<PathBuf>,
}

impl Search<'_> {
    fn is_open(&mut self, path: &Path) -> bool {
        let judge = || !path.file_name().is_some_and(is_hidden) && !(self.is_barred)(path);
        *self.verdicts.entry(path.to_owned()).or_insert_with(judge)
    }

    /// Adds a path or, if something in it is closed, its open parts. Says whether it was whole.
    fn add(&mut self, path: PathBuf) -> bool {
        let parts_start = self.readable.len();
        let mut is_whole = true;
        for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
            let Some(left) = self.entries_left.checked_sub(1) else { return false };
            self.entries_left = left;
            // A link is judged by its target when it is followed.
            let entry = entry.path();
            is_whole &= entry.is_symlink() || self.is_open(&entry) && self.add(entry);
        }
        if is_whole {
            self.readable.truncate(parts_start);
            self.readable.push(path);
        }
        is_whole
    }
}
