//! The paths outside its folder that a skill's text names and that it may read.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use crate::walk::is_hidden;

const PLUGIN_ROOT: &str = "${CLAUDE_PLUGIN_ROOT}/";
/// A plugin keeps its skills in `skills/NAME`, or one level further down.
const MAX_PLUGIN_DISTANCE: usize = 3;
/// The most paths that are looked at for one skill.
const MAX_ENTRIES: usize = 20_000;

pub(crate) fn plugin_folder(real_skill: &Path) -> Option<PathBuf> {
    let mut near = real_skill.ancestors().take(MAX_PLUGIN_DISTANCE + 1);
    near.find(|folder| folder.join(".claude-plugin").is_dir()).map(Path::to_owned)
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
    let in_plugin = named_after(body, PLUGIN_ROOT).filter_map(|link| Some(plugin?.join(link)));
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

/// The paths outside its folder that `body` names, and that are not there.
pub(crate) fn missing(body: &str, folder: &Path) -> impl Iterator<Item = String> {
    let relative =
        named_after(body, "../").filter(|it| it.contains(['/', '.'])).map(|it| format!("../{it}"));
    let relative = relative.filter(|link| !folder.join(link).exists());
    let in_plugin = named_after(body, PLUGIN_ROOT).filter(|link| !folder.join(link).exists());
    relative.chain(in_plugin.map(|link| [PLUGIN_ROOT, link].concat()))
}

/// The rest of each path in `text` that has `start` in it.
fn named_after<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    let ends_path = |c: char| c.is_whitespace() || "\"'`()<>[]#*|,;，。、（）：；".contains(c);
    let paths = text.split(ends_path).filter_map(move |word| Some(word.split_once(start)?.1));
    paths.map(|path| path.trim_end_matches(['.', ':', '!', '?']))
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
