//! The paths on disk that make up a skill.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use hive_admit::{Bundle, File, Finding, Origin};
use hive_core::{Error, ErrorKind, Result};
use walkdir::{DirEntry, WalkDir};

use crate::linked::Linked;

/// Far above the 1,104 files of the largest of 4,720 public skills.
pub const MAX_ENTRIES: usize = 20_000;
pub const MAX_BYTES: u64 = 256 * 1024 * 1024;
const MAX_OWN_FILE_BYTES: u64 = 16 * 1024 * 1024;

const DEPENDENCIES: [&str; 3] = ["node_modules", ".venv", "venv"];
/// At the top of a skill that is a whole repository. Signatures leave it out too.
const FORGE_FOLDER: &str = ".github";

/// How much of a folder counts.
#[derive(Clone, Copy, PartialEq)]
pub enum WalkScope {
    /// Installed dependencies and large data are only pointed at.
    Own,
    /// All that is installed, packed and copied.
    Shared,
    /// Also `__pycache__`, which another client might run.
    WithBytecode,
}

impl WalkScope {
    pub fn of(origin: Origin) -> Self {
        if origin == Origin::Own { Self::Own } else { Self::Shared }
    }

    fn takes(self, entry: &DirEntry) -> bool {
        match entry.file_name() {
            _ if entry.depth() == 0 => true,
            name if name == FORGE_FOLDER => entry.depth() > 1 || !entry.file_type().is_dir(),
            name => !is_litter(name) || self == Self::WithBytecode && name == "__pycache__",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Folder,
    File,
    Link,
    /// Not looked into.
    Bulk,
}

/// What is in some real folders or files, parents first.
pub struct SkillPaths {
    pub entries: Vec<(PathBuf, Kind)>,
    /// Whether that is all of it, and no limit was reached.
    pub is_whole: bool,
}

impl SkillPaths {
    pub fn of(
        tops: impl IntoIterator<Item: AsRef<Path>>,
        reach: WalkScope,
        linked: &Linked,
    ) -> io::Result<Self> {
        let mut tops: VecDeque<PathBuf> = tops.into_iter().map(|it| it.as_ref().into()).collect();
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while let Some(top) = tops.pop_front() {
            let walk = WalkDir::new(top).sort_by_file_name().into_iter();
            let mut walk = walk.filter_entry(|it| reach.takes(it));
            while let Some(entry) = walk.next().transpose()? {
                let Some(mut kind) = kind(&entry, reach) else { continue };
                if kind == Kind::Link && linked.follows(entry.path()) {
                    match entry.path().metadata()? {
                        // A walk enters a link only at its top.
                        target if target.is_dir() && entry.depth() > 0 => {
                            tops.push_back(entry.into_path());
                            continue;
                        }
                        target if target.is_dir() => kind = Kind::Folder,
                        target if target.is_file() => kind = Kind::File,
                        _ => {}
                    }
                }
                match kind {
                    Kind::Bulk if entry.file_type().is_dir() => walk.skip_current_dir(),
                    Kind::File => bytes += entry.path().metadata()?.len(),
                    _ => {}
                }
                if entries.len() == MAX_ENTRIES || bytes > MAX_BYTES {
                    return Ok(Self { entries, is_whole: false });
                }
                entries.push((entry.into_path(), kind));
            }
        }
        Ok(Self { entries, is_whole: true })
    }

    /// Whether a link has been taken for what it leads to.
    pub fn has_followed(&self) -> bool {
        let is_plain = |kind| matches!(kind, Kind::File | Kind::Folder);
        self.entries.iter().any(|(path, kind)| is_plain(*kind) && path.is_symlink())
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.entries.iter().map(|(path, _)| path.clone())
    }

    /// The files under `top`, and a finding for each that could not be read.
    pub fn read(&self, top: &Path) -> Result<(Bundle, Vec<Finding>)> {
        let (mut files, mut findings) = (Vec::new(), Vec::new());
        let base = if top.is_dir() { top } else { top.parent().unwrap_or(top) };
        for (path, kind) in self.entries.iter().filter(|it| matches!(it.1, Kind::File | Kind::Link))
        {
            let name = path_text(path.strip_prefix(base).unwrap_or(path))
                .replace(std::path::MAIN_SEPARATOR, "/");
            match Bundle::check_path(&name)
                .map_err(io::Error::other)
                .and_then(|()| read_file(path, *kind == Kind::Link))
            {
                Ok(file) => files.push((name, file)),
                Err(cause) => findings.push(Finding::unscanned(&name, &cause.to_string())),
            }
        }
        findings.extend((!self.is_whole).then(|| Finding::unscanned("SKILL.md", &too_large())));
        Ok((Bundle::new(files)?, findings))
    }
}

pub fn too_large() -> String {
    format!("it has more than {MAX_ENTRIES} files or {} MiB", MAX_BYTES >> 20)
}

/// All of a folder, or an error.
pub fn read_whole(folder: &Path, reach: WalkScope) -> Result<Bundle> {
    let skill_paths = SkillPaths::of([folder], reach, &Linked::default())
        .map_err(|cause| Error::io("read", folder, &cause))?;
    let (bundle, faults) = skill_paths.read(folder)?;
    faults.first().map_or(Ok(bundle), |it| {
        Err(Error::new(
            ErrorKind::Io,
            format!("{}: {}", folder.join(&it.file).display(), it.message),
        ))
    })
}

pub fn read_file(path: &Path, is_link: bool) -> io::Result<File> {
    if is_link {
        return Ok(File::Link(
            path_text(&fs::read_link(path)?).replace(std::path::MAIN_SEPARATOR, "/"),
        ));
    }
    #[cfg(unix)]
    let is_executable = std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o100 != 0;
    #[cfg(not(unix))]
    let is_executable = false;
    Ok(File::Regular { bytes: hive_io::read_file(path, MAX_BYTES)?, is_executable })
}

/// Two paths that are not UTF-8 stay apart.
pub fn path_text(path: &Path) -> String {
    path.to_str()
        .map_or_else(|| path.as_os_str().as_encoded_bytes().escape_ascii().to_string(), Into::into)
}

/// Whether a path from a skill's top is within [`WalkScope::Shared`].
pub fn is_packaged(path: &str) -> bool {
    path.split_once('/').is_none_or(|it| it.0 != FORGE_FOLDER)
        && !path.split('/').any(|it| is_litter(it.as_ref()))
}

pub fn is_litter(name: &OsStr) -> bool {
    [".git", "__pycache__", ".DS_Store", "__MACOSX"].iter().any(|it| name.eq_ignore_ascii_case(it))
}

/// `None` for a pipe, a socket or a device.
fn kind(entry: &DirEntry, reach: WalkScope) -> Option<Kind> {
    let is_bulk = || {
        DEPENDENCIES.iter().any(|it| entry.file_name() == *it)
            || entry.path().metadata().is_ok_and(|it| it.len() > MAX_OWN_FILE_BYTES)
    };
    match entry.file_type() {
        _ if reach == WalkScope::Own && is_bulk() => Some(Kind::Bulk),
        kind if kind.is_dir() => Some(Kind::Folder),
        kind if kind.is_file() => Some(Kind::File),
        kind => kind.is_symlink().then_some(Kind::Link),
    }
}
