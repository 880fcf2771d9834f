use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use hive_core::{Error, ErrorKind, Result, Setting};
use hive_sandbox::Change;
use tempfile::TempDir;
use tokio::sync::OnceCell;
use walkdir::WalkDir;

use crate::executor::Machine;
use crate::scratch::Scratch;
use crate::{KeptSandbox, Scripts, git_identity, protected};

/// The most entries that are compared to find what a run produced.
const MAX_ENTRIES: usize = 200_000;

/// The folder that one run may write in, and the inputs to copy there.
#[derive(Debug, Clone)]
#[must_use]
pub struct WorkFolder {
    path: PathBuf,
    is_parent: bool,
    is_tracked: bool,
    is_guarded: bool,
    inputs: Vec<PathBuf>,
    kept: Option<KeptSandbox>,
}

impl WorkFolder {
    /// This folder, which is made if it is missing and never removed.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            is_parent: false,
            is_tracked: true,
            is_guarded: true,
            inputs: Vec::new(),
            kept: None,
        }
    }

    /// A new folder in this one, made when it is needed and kept only if it holds results.
    pub fn under(parent: impl Into<PathBuf>) -> Self {
        Self { is_parent: true, ..Self::at(parent).unguarded() }
    }

    /// For a folder that Hive made to hold results. Scripts may make repositories there, and write
    /// files such as `hive.yaml`, which are renamed before the folder is handed over.
    pub fn unguarded(self) -> Self {
        Self { is_guarded: false, ..self }
    }

    /// Lists no results, for a caller that finds them itself. That spares two looks at every file.
    pub fn untracked(self) -> Self {
        Self { is_tracked: self.is_parent, ..self }
    }

    /// Has its scripts run in this sandbox, which goes on when the session closes.
    pub fn sandbox(self, kept: Option<KeptSandbox>) -> Self {
        Self { kept, ..self }
    }

    /// Files to copy in, each under its own name.
    pub fn inputs(self, inputs: Vec<PathBuf>) -> Self {
        Self { inputs, ..self }
    }

    /// The names that the inputs have in the folder.
    pub fn input_names(&self) -> Vec<String> {
        let names = self.inputs.iter().filter_map(|input| input.file_name());
        names.map(|name| name.to_string_lossy().into_owned()).collect()
    }

    /// Fails as opening the folder would for an input that is missing or is no file, and copies nothing.
    pub fn check_inputs(&self) -> Result<()> {
        self.inputs.iter().try_for_each(|input| name_of_input(input).map(drop))
    }

    pub(crate) fn has_inputs(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub(crate) fn is_given(&self) -> bool {
        !self.is_parent
    }

    pub(crate) fn open(&self, machine: &Machine) -> Result<OpenFolder> {
        let failed = |cause| {
            Error::io("make a work folder at", &self.path, &cause).with_hint(format!(
                "name another with {}, or set HIVE_HOME to a writable folder",
                Setting::Workdir("")
            ))
        };
        fs::create_dir_all(&self.path).map_err(failed)?;
        let real = self.path.canonicalize().map_err(failed)?;
        let own =
            self.is_parent.then(|| private_folder("run-", &real)).transpose().map_err(failed)?;
        let path = own.as_ref().map_or(real, |own| own.path().to_owned());
        for input in &self.inputs {
            copy_in(input, &path)?;
        }
        let scratch = match &self.kept {
            Some(kept) => kept.scratch(&path, !self.is_guarded, machine)?,
            None => Arc::new(Scratch::new(&path, !self.is_guarded, machine)?),
        };
        let is_repository = self.is_guarded && path.join(".git").exists();
        let before = self.is_tracked.then(|| snapshot(&path));

        Ok(OpenFolder {
            path,
            is_guarded: self.is_guarded,
            is_kept: self.kept.is_some(),
            is_closed: false.into(),
            scratch,
            own,
            before,
            is_repository,
            git_identity: OnceCell::new(),
        })
    }
}

/// A work folder in use.
pub(crate) struct OpenFolder {
    pub(crate) path: PathBuf,
    pub(crate) is_guarded: bool,
    /// Its delegates share it, as they do the folder.
    pub(crate) scratch: Arc<Scratch>,
    is_kept: bool,
    is_closed: AtomicBool,
    own: Option<TempDir>,
    before: Option<Snapshot>,
    /// Whether it is a given folder that was a repository when the run began.
    pub(crate) is_repository: bool,
    git_identity: OnceCell<Option<String>>,
}

impl OpenFolder {
    pub(crate) async fn git_identity(&self) -> Option<String> {
        // A repository that a script has made must not steer the host's git.
        let folder = if self.is_repository { &*self.path } else { Path::new("/") };
        self.git_identity.get_or_init(|| git_identity::read(folder)).await.clone()
    }

    /// Ends the processes in the background, unless the sandbox is kept, and brings in the files that were saved elsewhere.
    /// It gives warnings.
    pub(crate) fn close(&self) -> Vec<String> {
        if self.is_closed.swap(true, Ordering::Relaxed) {
            Vec::new()
        } else if !self.is_kept {
            self.scratch.close()
        } else if self.is_guarded {
            // In the user's folder, a file that is only passing through `/tmp` could be committed.
            Vec::new()
        } else {
            self.scratch.collect().into_iter().collect()
        }
    }

    /// The folder that a file tool's path is in, and the path from there. Scripts also print paths
    /// in their home and in their own `/tmp`.
    pub(crate) fn place_of<'a>(&self, path: &'a str) -> (PathBuf, &'a str) {
        // OpenAI's name for the work folder.
        let path = path
            .strip_prefix("/mnt/data/")
            .filter(|_| !self.path.starts_with("/mnt/data"))
            .unwrap_or(path);
        let tmp = self.scratch.sandbox.tmp();
        // A granted folder of the host's may be mounted there too.
        let is_own = |rest: &&str| {
            tmp.join(rest).is_file()
                || !Path::new("/tmp").join(rest.split('/').next().unwrap_or(rest)).is_dir()
        };
        match path.strip_prefix("/tmp/") {
            _ if Path::new(path).starts_with(self.scratch.homes()) => (self.scratch.homes(), path),
            Some(rest)
                if !Path::new(path).starts_with(&self.path) && tmp.is_dir() && is_own(&rest) =>
            {
                (tmp, rest)
            }
            _ => (self.path.clone(), path),
        }
    }

    /// Refuses a file tool's change to what decides what later runs may do.
    pub(crate) fn check_change(&self, real: &Path, path: &str, scripts: &Scripts) -> Result<()> {
        if self.is_guarded
            && protected::guard(&self.path, &scripts.protected).refuses(real, Change::Name)
        {
            let message =
                format!("`{path}` is protected, since it decides what may run in this folder");
            return Err(Error::new(ErrorKind::Refused, message)
                .with_hint("write it under another name, for the user to put in place"));
        }
        Ok(())
    }

    /// The files that are new or changed.
    pub(crate) fn produced(&self) -> Vec<PathBuf> {
        let Some(before) = &self.before else { return Vec::new() };
        let now = snapshot(&self.path).into_iter();
        now.filter(|(path, stamp)| before.get(path) != Some(stamp)).map(|it| it.0).collect()
    }
}

impl Drop for OpenFolder {
    /// Results are kept also when the run fails or is cancelled.
    fn drop(&mut self) {
        for warning in self.close() {
            tracing::warn!("{warning}");
        }
        if let (Some(mut own), Some(before)) = (self.own.take(), &self.before) {
            // The list of results leaves out links, empty folders and `.git`, which are work too.
            let mut entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
            let has_more = entries.any(|entry| !before.contains_key(&entry.path()));
            own.disable_cleanup(has_more || !self.produced().is_empty());
        }
    }
}

pub(crate) fn private_folder(prefix: &str, parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}

pub(crate) fn copy_in(input: &Path, folder: &Path) -> Result<()> {
    let target = folder.join(name_of_input(input)?);
    if target.symlink_metadata().is_ok() {
        return if have_same_bytes(input, &target).unwrap_or(false) {
            Ok(())
        } else {
            Err(refusal(input, "another file of that name is there")
                .with_hint("rename or remove one of them"))
        };
    }
    hive_io::copy_file(input, &target).map_err(|cause| Error::io("copy", input, &cause))
}

fn name_of_input(input: &Path) -> Result<&OsStr> {
    let metadata = fs::metadata(input).map_err(|cause| Error::io("copy", input, &cause))?;
    input.file_name().filter(|_| metadata.is_file()).ok_or_else(|| {
        refusal(input, "it is not a regular file")
            .with_hint(format!("to work in a folder, use {}", Setting::Workdir("")))
    })
}

fn refusal(input: &Path, why: &str) -> Error {
    let message = format!("cannot copy {} into the work folder: {why}", input.display());
    Error::new(ErrorKind::InvalidInput, message)
}

pub(crate) fn have_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    if a.canonicalize()? == b.canonicalize()? {
        return Ok(true);
    }
    let bytes = |path| {
        fs::File::open(path).map(|file| BufReader::new(file).bytes().map_while(io::Result::ok))
    };
    Ok(b.is_file() && a.metadata()?.len() == b.metadata()?.len() && bytes(a)?.eq(bytes(b)?))
}

type Snapshot = BTreeMap<PathBuf, (u64, Option<SystemTime>)>;

/// Links are left out: one that a script made could lead the host to any file.
fn snapshot(folder: &Path) -> Snapshot {
    let is_machinery = |name: &std::ffi::OsStr| {
        [".git", "node_modules", "__pycache__"].iter().any(|it| name == *it)
    };
    WalkDir::new(folder)
        .follow_root_links(false)
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_machinery(entry.file_name()))
        .take(MAX_ENTRIES)
        .filter_map(|entry| {
            let entry = entry.ok().filter(|entry| entry.file_type().is_file())?;
            let metadata = entry.metadata().ok()?;
            Some((entry.into_path(), (metadata.len(), metadata.modified().ok())))
        })
        .collect()
}
