//! Puts one skill together from all that belongs to it in its source.

use std::collections::{BTreeMap, BTreeSet};

use hive_admit::{Bundle, File, SIGNATURE_FILE};
use hive_core::text::decode_lossy;
use hive_core::{Error, ErrorKind, Result, Setting};
use hive_registry::links::{self, PLUGIN_COPY};
use hive_registry::plugin;
use hive_registry::skill_paths::{MAX_BYTES, MAX_ENTRIES, is_packaged};
use unicode_normalization::UnicodeNormalization;

use super::files::{Files, Prefix, as_prefix, is_within, parents, split, too_large};
use crate::sharing;

/// Of linked folders within each other.
const MAX_DEPTH: usize = 8;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1";
const MAX_POINTER_BYTES: usize = 1024;

/// The file that goes to each path.
type Plan<'a> = BTreeMap<String, &'a str>;

pub(super) struct Assembly<'f, 'a> {
    files: &'f Files<'a>,
    folder: Prefix<'a>,
    /// For messages.
    name: &'f str,
    plan: Plan<'a>,
    content: BTreeMap<String, File>,
    bytes: u64,
    steps: usize,
    pub(super) flaws: Flaws,
}

/// In what a skill is less than whole.
#[derive(Default)]
pub(crate) struct Flaws {
    /// Why it may not be installed.
    pub(crate) fault: Option<Error>,
    /// What its source lacks too. Each ends a sentence that starts with the skill's name.
    pub(crate) gaps: Vec<String>,
}

impl<'f, 'a> Assembly<'f, 'a> {
    /// The files of its own folder that `keep` takes, as they are.
    pub(super) fn new(
        files: &'f Files<'a>,
        folder: Prefix<'a>,
        name: &'f str,
        keep: impl Fn(&str) -> bool,
    ) -> Self {
        let own = files.below(folder).filter(|(_, inside)| keep(inside) && is_packaged(inside));
        let plan = own.map(|(path, inside)| (inside.to_owned(), path)).collect();
        let name = if folder.is_empty() { name } else { folder };
        Self {
            files,
            folder,
            name,
            plan,
            content: BTreeMap::new(),
            bytes: 0,
            steps: 0,
            flaws: Flaws::default(),
        }
    }

    /// Has a copy of its target take the place of each link that leaves the skill, or of every link.
    pub(super) fn follow_links(&mut self, follows_all: bool) -> Result<()> {
        let link = |(inside, path): (&String, &&str)| {
            Some((inside.clone(), File::Link(self.files.links.get(path)?.clone())))
        };
        let links = Bundle::new(self.plan.iter().filter_map(link))?;
        let leaving: BTreeSet<_> = links.escaping_links().map(|(inside, _)| inside).collect();
        let mut plan = std::mem::take(&mut self.plan);
        for (inside, _) in links.files().filter(|it| follows_all || leaving.contains(it.0)) {
            if let Some(link) = plan.remove(inside) {
                self.copy(link, inside, &mut plan, 0)?;
            }
        }
        self.plan = plan;
        Ok(())
    }

    /// Plans a copy of a file or a folder, with no link in it.
    fn copy(&mut self, path: &str, to: &str, plan: &mut Plan<'a>, depth: usize) -> Result<()> {
        let files = self.files;
        self.steps += 1;
        if self.steps > 2 * MAX_ENTRIES {
            return Err(too_large(self.name));
        }
        let link = files.links.get_key_value(path);
        let is_no_loop = |real: &String| link.is_none() || !is_within(path, real);
        let Some(real) = files.resolve(path).filter(is_no_loop).filter(|_| depth < MAX_DEPTH)
        else {
            let target = link.map_or(path, |(_, target)| target);
            let message = format!(
                "`{to}` links to `{}`, which is outside its source or leads round in a circle",
                plugin::shown(target)
            );
            let hint = format!(
                "name a source that holds the target too, and pick the skill with {}",
                Setting::SkillNames
            );
            self.fail(Error::new(ErrorKind::InvalidSkill, message).with_hint(hint));
            // So that a scan shows it.
            plan.extend(link.map(|(path, _)| (to.to_owned(), *path)));
            return Ok(());
        };
        let has_gap = self.meet_gaps(&real);
        if let Some((file, _)) = files.sizes.get_key_value(real.as_str()) {
            plan.insert(to.into(), file);
        } else if files.is_folder(&as_prefix(&real)) {
            for (file, inside) in files.below(&as_prefix(&real)) {
                self.copy(file, &format!("{to}/{inside}"), plan, depth + 1)?;
            }
        } else if !has_gap {
            let real = plugin::shown(&real);
            self.flaws.gaps.push(format!("lacks `{to}`, a link to `{real}`, which is not there"));
        }
        Ok(())
    }

    /// Notes what is missing at a real path, and says whether anything is.
    pub(super) fn meet_gaps(&mut self, real: &str) -> bool {
        let files = self.files;
        let gaps = files.need(real);
        for gap in &gaps {
            if gap.is_lasting {
                self.flaws.gaps.push(format!("lacks `{}`, which {}", gap.path, gap.cause));
            } else {
                self.fail(gap.error());
            }
        }
        !gaps.is_empty()
    }

    fn fail(&mut self, fault: Error) {
        self.flaws.fault.get_or_insert(fault);
    }

    /// Reads what is planned for several skills in one batch, since each costs a git process.
    pub(super) fn read_all(files: &Files<'a>, skills: &mut [Self]) -> Result<()> {
        let mut paths = Vec::new();
        for skill in skills.iter_mut() {
            let bytes = skill.plan.values().map(|path| files.sizes[path]).sum();
            skill.grow(skill.plan.len(), bytes)?;
            paths.extend(skill.plan.values());
        }
        let mut read = files.tree.files(&paths)?.into_iter();
        for skill in skills {
            for ((to, path), file) in skill.plan.clone().into_iter().zip(read.by_ref()) {
                skill.take(to, path, file);
            }
        }
        Ok(())
    }

    fn grow(&mut self, files: usize, bytes: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.files.count(self.name, self.content.len() + files, bytes)?;
        if self.bytes > MAX_BYTES { Err(too_large(self.name)) } else { Ok(()) }
    }

    /// A folder on the user's machine may hold the user's secrets beside a stranger's skill.
    fn take(&mut self, to: String, path: &str, file: File) {
        if !path.starts_with(self.folder) && sharing::is_secret(path, &file) {
            self.flaws.gaps.push(format!("lacks `{to}`, since `{path}` looks like a secret"));
        } else {
            self.content.insert(to, file);
        }
    }

    /// Adds what the skill names of its plugin, so that its own folder can stand for the plugin's.
    pub(super) fn add_plugin_files(&mut self, root: Prefix<'_>) -> Result<()> {
        // More files would break the signature.
        if root == self.folder || self.content.contains_key(SIGNATURE_FILE) {
            return Ok(());
        }
        let mut named: Vec<String> = self.content.values().flat_map(named_in_plugin).collect();
        let (mut seen, mut added) = (BTreeSet::new(), BTreeMap::new());
        while !named.is_empty() {
            let mut plan = Plan::new();
            for path in std::mem::take(&mut named) {
                if let Some(part) = self.part_of(root, &path).filter(|it| seen.insert(it.clone())) {
                    self.copy(&format!("{root}{part}"), &part, &mut plan, 0)?;
                    // Unless it is named, a hidden file may hold a secret, and other clients would
                    // list a SKILL.md as a skill.
                    let comes_along = |name: &str| name != "SKILL.md" && !name.starts_with('.');
                    plan.retain(|to, _| seen.contains(to) || comes_along(split(to).1));
                }
            }
            plan.retain(|to, _| !added.contains_key(to));
            let paths: Vec<_> = plan.values().copied().collect();
            self.grow(added.len() + plan.len(), paths.iter().map(|it| self.files.sizes[it]).sum())?;
            for ((to, path), file) in plan.into_iter().zip(self.files.tree.files(&paths)?) {
                named.extend(named_in_plugin(&file));
                if !is_prose(&to) {
                    let folder = split(&to).0;
                    named.extend(links::climbing(&text(&file)).map(|it| format!("{folder}{it}")));
                }
                added.insert(to, (path, file));
            }
        }
        let clashes = |(to, (_, file)): (&String, &(&str, File))| {
            let folder = as_prefix(to);
            let next = self.content.range(folder.clone()..).next();
            self.content.get(to).is_some_and(|own| own != file)
                || next.is_some_and(|(own, _)| own.starts_with(&folder))
                || parents(to).any(|it| self.content.contains_key(it.trim_end_matches('/')))
        };
        let base = as_prefix(if added.iter().any(clashes) { PLUGIN_COPY } else { "" });
        for (to, (path, file)) in added {
            self.plan.insert(format!("{base}{to}"), path);
            self.take(format!("{base}{to}"), path, file);
        }
        Ok(())
    }

    /// What to take for a path in the plugin. A script needs the modules beside it.
    fn part_of(&self, root: Prefix<'_>, path: &str) -> Option<String> {
        let mut names = Vec::new();
        for name in path.split('/').take_while(|name| !name.contains(['$', '{'])) {
            match name {
                "" | "." => {}
                ".." => names.pop().map(drop)?,
                name => names.push(name),
            }
        }
        let path = Some(names.join("/")).filter(|path| !path.is_empty() && is_packaged(path))?;
        let real = self.files.resolve(&format!("{root}{path}"))?;
        if self.files.sizes.contains_key(real.as_str()) {
            let folder = split(&path).0.strip_suffix('/').filter(|_| is_script(&path));
            return Some(folder.unwrap_or(&path).into());
        }
        (self.files.is_folder(&as_prefix(&real)) || self.files.is_in_gap(&real)).then_some(path)
    }

    /// Puts the content in the place of each pointer of Git LFS.
    pub(super) fn fetch_large_files(&mut self) -> Result<()> {
        for (to, path) in self.plan.clone() {
            let Some(File::Regular { bytes, is_executable }) = self.content.get(&to) else {
                continue;
            };
            let Some(size) = pointed_size(bytes) else { continue };
            let (pointer, is_executable) = (bytes.clone(), *is_executable);
            self.grow(0, size)?;
            let is_asked = self.flaws.fault.is_none();
            match is_asked.then(|| self.files.tree.large_file(path, &pointer)).flatten() {
                Some(Ok(bytes)) => {
                    self.content.insert(to, File::Regular { bytes, is_executable });
                }
                Some(Err(fault)) => self.fail(fault),
                None => self.flaws.gaps.push(format!(
                    "has only a Git LFS pointer for `{to}`; its repository has the content"
                )),
            }
        }
        Ok(())
    }

    /// macOS may store `é` as `e` and an accent, which no other system finds by the typed name.
    pub(super) fn compose_names(&mut self) {
        let body = self.content.get("SKILL.md").map(text).unwrap_or_default();
        let typed = |name: &str| {
            Some(name.nfc().collect::<String>())
                .filter(|composed| body.contains(composed))
                .unwrap_or_else(|| name.into())
        };
        let paths: Vec<_> = self.content.keys().filter(|path| !path.is_ascii()).cloned().collect();
        for path in paths {
            let composed = path.split('/').map(typed).collect::<Vec<_>>().join("/");
            if !self.content.contains_key(&composed)
                && !self.content.contains_key(SIGNATURE_FILE)
                && let Some(file) = self.content.remove(&path)
            {
                self.content.insert(composed, file);
            }
        }
    }

    pub(super) fn finish(self) -> Result<(Bundle, Flaws)> {
        Ok((Bundle::new(self.content)?, self.flaws))
    }
}

fn pointed_size(bytes: &[u8]) -> Option<u64> {
    let rest = bytes.strip_prefix(LFS_POINTER).filter(|_| bytes.len() < MAX_POINTER_BYTES)?;
    str::from_utf8(rest).ok()?.lines().find_map(|line| line.strip_prefix("size ")?.parse().ok())
}

fn named_in_plugin(file: &File) -> Vec<String> {
    links::in_plugin(str::from_utf8(file.bytes().unwrap_or_default()).unwrap_or_default())
}

fn text(file: &File) -> String {
    decode_lossy(file.bytes().unwrap_or_default()).0.into()
}

fn is_prose(path: &str) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default();
    ["md", "mdx", "txt"].iter().any(|prose| extension.eq_ignore_ascii_case(prose))
}

fn is_script(path: &str) -> bool {
    const EXTENSIONS: &[&str] = &["py", "sh", "bash", "js", "mjs", "cjs", "ts", "mts", "rb", "go"];
    split(path).1.rsplit_once('.').is_none_or(|(_, extension)| EXTENSIONS.contains(&extension))
}
