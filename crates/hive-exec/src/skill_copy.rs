//! A copy of a skill, for scripts that would not run as written from where they lie.
//!
//! A shell takes the CR of a Windows line ending for part of a word. Node reads a `.js` file by the
//! `type` in the nearest package.json, even if that is the surrounding project's. Scripts call
//! each other by relative paths, so the whole skill is copied, with the paths that it links to.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use hive_core::text::{decode_lossy, read_at_most};
use hive_core::{Admitted, Error, Result};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::Runtime;
use crate::call::CheckedCall;

/// A larger file is no script that a person wrote.
const MAX_SCRIPT_BYTES: usize = 1024 * 1024;

/// The copies that one job uses in place of the originals.
#[derive(Default)]
pub(crate) struct SkillCopies(Vec<SkillCopy>);

struct SkillCopy {
    /// Stands for the top of the file system.
    root: PathBuf,
    /// The skill's real folder, and then its links.
    originals: Vec<PathBuf>,
    /// The folder as a model was told it.
    shown: PathBuf,
}

impl SkillCopies {
    /// Copies into `scratch` those of the job's skills that need it. It blocks.
    pub(crate) fn of(checked: &CheckedCall, scratch: &Path) -> Result<Self> {
        let mut copies = Vec::new();
        for (skill, folder) in &checked.skills {
            if !needs_copy(checked, skill, folder) {
                continue;
            }
            let links = skill.links().iter().filter(|link| link.exists());
            let originals: Vec<PathBuf> = [folder].into_iter().chain(links).cloned().collect();
            let root =
                copy(&originals, scratch).map_err(|cause| Error::io("copy", folder, &cause))?;
            copies.push(SkillCopy { root, originals, shown: skill.skill().folder().to_owned() });
        }
        Ok(Self(copies))
    }

    pub(crate) fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|copy| &copy.root)
    }

    /// Where the job finds a real path of its skills, or a folder above one.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        let is_related =
            |original: &PathBuf| path.starts_with(original) || original.starts_with(path);
        match self.0.iter().find(|copy| copy.originals.iter().any(is_related)) {
            Some(copy) => under(&copy.root, path),
            None => path.to_owned(),
        }
    }

    /// A shell line with its paths into the skills leading to the copies.
    pub(crate) fn redirect(&self, line: &str) -> String {
        let mut line = line.to_owned();
        for SkillCopy { root, originals, shown } in &self.0 {
            let copied = under(root, &originals[0]);
            for end in ['/', ' ', '"', '\'', ';'] {
                let [from, to] = [shown, &copied].map(|path| format!("{}{end}", path.display()));
                line = line.replace(&from, &to);
            }
        }
        line
    }
}

fn needs_copy(checked: &CheckedCall, skill: &Admitted, folder: &Path) -> bool {
    let own = skill.files().iter().map(|file| folder.join(file));
    let files = own.chain(skill.links().iter().cloned()).chain(checked.script.clone());
    let scripts: Vec<PathBuf> = files.filter(|file| may_be_script(file)).collect();
    let source = checked.script.as_deref().and_then(read_script).unwrap_or_default();
    let source = [checked.call.script.as_str(), &String::from_utf8_lossy(&source)].concat();
    let is_named = |file: &PathBuf| {
        file.file_name().is_some_and(|name| source.contains(&*name.to_string_lossy()))
    };
    // A command that names none of the scripts, such as `ls`, should see the originals.
    if checked.script.is_none() && !scripts.iter().any(is_named) {
        return false;
    }
    // A shell may start any of them, and a module may import any of its kind.
    let may_run = |file: &&PathBuf| {
        checked.runtime == Runtime::Shell
            || Runtime::of_extension(file) == Some(checked.runtime)
            || is_named(file)
    };
    scripts.iter().filter(may_run).any(|file| {
        let bytes = || read_script(file).unwrap_or_default();
        // Another language minds a CR only in its first line, and only if a shell starts it.
        let meets_shell = checked.runtime == Runtime::Shell
            || file.is_file() && Runtime::of_script(file) == Some(Runtime::Shell);
        meets_shell && with_unix_lines(file, &bytes()).is_some()
            || foreign_module_type(file, folder).is_some_and(|kind| is_other_kind(&bytes(), &kind))
    })
}

fn may_be_script(file: &Path) -> bool {
    file.extension().is_none() || Runtime::of_extension(file).is_some()
}

fn read_script(file: &Path) -> Option<Vec<u8>> {
    let file = file.is_file().then(|| fs::File::open(file).ok())??;
    read_at_most(file, MAX_SCRIPT_BYTES).ok()
}

/// A script with LF line endings and no byte-order mark, if it is not so already and that matters.
fn with_unix_lines(file: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let is_affected =
        Runtime::of_extension(file) == Some(Runtime::Shell) || text.starts_with(b"#!");
    // An archive may follow the script.
    if !is_affected || text.contains(&0) {
        return None;
    }
    let mut unix = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(content) => unix.extend(content.iter().chain(b"\n")),
            None => unix.extend(line),
        }
    }
    (unix.len() < bytes.len()).then_some(unix)
}

/// The `type` that a package.json above the skill's folder sets for a `.js` file.
fn foreign_module_type(file: &Path, folder: &Path) -> Option<String> {
    file.extension().filter(|extension| *extension == "js")?;
    let mut manifests = file.ancestors().skip(1).map(|above| above.join("package.json"));
    let manifest = manifests.find(|manifest| manifest.is_file())?;
    if manifest.starts_with(folder) || !folder.starts_with(manifest.parent()?) {
        return None;
    }
    let package: Value = serde_json::from_str(&decode_lossy(&read_script(&manifest)?).0).ok()?;
    package["type"].as_str().map(str::to_owned)
}

/// Whether JavaScript is written as the other kind of module than this `type` says.
fn is_other_kind(source: &[u8], kind: &str) -> bool {
    let source = String::from_utf8_lossy(source);
    let is_module = source
        .lines()
        .any(|line| ["import ", "import{", "export "].iter().any(|start| line.starts_with(start)));
    let is_common = ["require(", "exports", "__dirname"].iter().any(|word| source.contains(word));
    if kind == "module" { is_common && !is_module } else { is_module }
}

/// The copy's root. It is named by the files' state, so a run copies again only after a change.
fn copy(originals: &[PathBuf], scratch: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    let mut entries = Vec::new();
    for original in originals {
        let walk = WalkDir::new(original).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            let entry = entry?;
            let metadata = entry.metadata()?;
            (entry.path(), metadata.len(), metadata.modified().ok()).hash(&mut hasher);
            entries.push((original, entry));
        }
    }
    let root = scratch.join(format!("copy-{:x}", hasher.finish()));
    if !root.is_dir() {
        let draft = tempfile::tempdir_in(scratch)?;
        // Node's search for a package.json ends here.
        fs::write(draft.path().join("package.json"), "{}")?;
        for (original, entry) in entries {
            copy_entry(original, &entry, &under(draft.path(), entry.path()))?;
        }
        // Another job may have come first.
        fs::rename(draft.path(), &root)
            .or_else(|cause| root.is_dir().then_some(()).ok_or(cause))?;
    }
    Ok(root)
}

fn copy_entry(original: &Path, entry: &DirEntry, target: &Path) -> io::Result<()> {
    let source = entry.path();
    if entry.file_type().is_dir() {
        return fs::create_dir_all(target);
    }
    if target.symlink_metadata().is_ok() {
        return Ok(());
    }
    #[cfg(unix)]
    if entry.file_type().is_symlink() {
        return std::os::unix::fs::symlink(fs::read_link(source)?, target);
    }
    if !entry.file_type().is_file() {
        return Ok(());
    }
    // What a script writes in its skill's data must reach the original.
    #[cfg(unix)]
    if !may_be_script(source) {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        return std::os::unix::fs::symlink(source, target);
    }
    // A script that is running may put a link in a file's place, and the host must not follow it out.
    let base = if entry.depth() == 0 { original.parent().unwrap_or(original) } else { original };
    let relative = source.strip_prefix(base).map_err(io::Error::other)?;
    let mut file = Dir::open_ambient_dir(base, ambient_authority())?.open(relative)?.into_std();
    let mut start = Vec::new();
    file.by_ref().take(MAX_SCRIPT_BYTES as u64).read_to_end(&mut start)?;
    if may_be_script(source) && start.len() < MAX_SCRIPT_BYTES {
        start = with_unix_lines(source, &start).unwrap_or(start);
    }
    fs::create_dir_all(target.parent().unwrap_or(target))?;
    io::copy(&mut start.as_slice().chain(&file), &mut fs::File::create_new(target)?)?;
    fs::set_permissions(target, file.metadata()?.permissions())
}

fn under(root: &Path, path: &Path) -> PathBuf {
    let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    root.components().chain(names).collect()
}
