//! One commit of a repository, through the user's own `git` and its credentials. Nothing is checked
//! out, so no hook, filter or line-ending setting touches the bytes.

mod process;

use std::collections::BTreeMap;
use std::process::Output;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use hive_admit::{Digest, File};
use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind, Result};
use tempfile::TempDir;

use self::process::{as_input, command, run};
use super::tree::{Gap, Tree};
use super::{PARALLEL_DOWNLOADS, shown, submodule};

/// Of one source, at any depth.
const MAX_SUBMODULES: usize = 200;
const WITHOUT: &str = "to do without it, clone the repository and add that folder";
const LINK_MODE: &str = "120000";
/// Of `.gitmodules` and `.gitattributes`.
const MAX_SETTINGS_BYTES: u64 = 1 << 20;

pub(crate) struct Repository {
    folder: TempDir,
    url: String,
    pub(super) commit: String,
    /// The paths of these three start at the outermost repository.
    blobs: BTreeMap<String, Blob>,
    submodules: BTreeMap<String, Submodule>,
    misnamed: Vec<String>,
    fetched_submodules: AtomicUsize,
}

/// It is fetched once a skill needs it.
struct Submodule {
    /// As `.gitmodules` has it.
    url: String,
    commit: String,
    is_needed: AtomicBool,
    fetched: OnceLock<Result<Repository>>,
}

struct Blob {
    mode: String,
    id: String,
    size: u64,
}

impl Repository {
    pub(super) async fn fetch(url: &str, reference: Option<&str>) -> Result<Self> {
        Self::fetch_at("", url, reference).await
    }

    async fn fetch_at(prefix: &str, url: &str, reference: Option<&str>) -> Result<Self> {
        let folder = tempfile::tempdir()
            .map_err(|cause| Error::io("write in", &std::env::temp_dir(), &cause))?;
        let git = |args: &[&str]| run(command(Some(folder.path()), args), url);
        git(&["init", "--quiet", "--bare", "--template="]).await?;
        let (reference, mut tip) = (reference.unwrap_or("HEAD"), "FETCH_HEAD");
        if let Err(error) =
            git(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", url, reference]).await
        {
            // A static server cannot cut the history, and no server finds a commit by its first digits.
            let is_commit =
                reference.len() >= 7 && reference.bytes().all(|it| it.is_ascii_hexdigit());
            if is_commit {
                git(&[
                    "fetch",
                    "--quiet",
                    "--",
                    url,
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                ])
                .await?;
                tip = reference;
            } else if error.message().contains("shallow") {
                git(&["fetch", "--quiet", "--no-tags", "--", url, reference]).await?;
            } else {
                return Err(error);
            }
        }
        let commit = git(&["rev-parse", "--verify", &format!("{tip}^{{commit}}")]).await;
        let commit = commit.map_err(|_| {
            Error::new(
                ErrorKind::Unavailable,
                format!("{} has no commit `{reference}`", shown(url)),
            )
        })?;
        let commit = String::from_utf8_lossy(&commit).trim().to_owned();
        let listing = git(&["ls-tree", "-r", "-l", "-z", &commit]).await?;
        let mut repository = Self {
            folder,
            url: url.to_owned(),
            commit,
            blobs: BTreeMap::new(),
            submodules: BTreeMap::new(),
            misnamed: Vec::new(),
            fetched_submodules: AtomicUsize::new(0),
        };
        let prefix = prefix.to_owned();
        hive_io::blocking(move || repository.list(&prefix, &listing).map(|()| repository)).await
    }

    fn list(&mut self, prefix: &str, listing: &[u8]) -> Result<()> {
        let mut commits = Vec::new();
        for entry in listing.split(|byte| *byte == 0) {
            let text = String::from_utf8_lossy(entry);
            let Some((facts, name)) = text.split_once('\t') else { continue };
            let path = format!("{prefix}{name}");
            match facts.split_whitespace().collect::<Vec<_>>()[..] {
                _ if str::from_utf8(entry).is_err() => self.misnamed.push(path),
                [_, "commit", id, _] => commits.push((name.to_owned(), id.to_owned())),
                [mode, _, id, size] if let Ok(size) = size.parse() => {
                    self.blobs.insert(path, Blob { mode: mode.into(), id: id.into(), size });
                }
                _ => {}
            }
        }
        let mut urls = submodule::urls(&self.settings(&format!("{prefix}{}", submodule::FILE))?);
        for (name, commit) in commits {
            let url = urls.remove(&name).unwrap_or_else(|| "with no URL".into());
            let submodule = Submodule {
                url,
                commit,
                is_needed: AtomicBool::new(false),
                fetched: OnceLock::new(),
            };
            self.submodules.insert(format!("{prefix}{name}"), submodule);
        }
        Ok(())
    }

    /// Fetches the submodules that have been asked for, and says whether there were any.
    pub(super) async fn fetch_needed(&self) -> bool {
        let mut pending: Vec<BoxFuture<'_, ()>> = Vec::new();
        for parent in self.all() {
            for (path, submodule) in &parent.submodules {
                if submodule.is_needed.swap(false, Ordering::Relaxed)
                    && submodule.fetched.get().is_none()
                {
                    let count = self.fetched_submodules.fetch_add(1, Ordering::Relaxed);
                    let fetch = parent.fetch_submodule(path, submodule, count);
                    pending.push(fetch.map(|it| drop(submodule.fetched.set(it))).boxed());
                }
            }
        }
        stream::iter(pending).buffer_unordered(PARALLEL_DOWNLOADS).count().await > 0
    }

    async fn fetch_submodule(
        &self,
        path: &str,
        submodule: &Submodule,
        count: usize,
    ) -> Result<Self> {
        let refused = |cause: &str| Error::new(ErrorKind::Refused, cause);
        if count >= MAX_SUBMODULES {
            return Err(refused(&format!("a source may have {MAX_SUBMODULES} submodules")));
        }
        let url = submodule::locate(&self.url, &submodule.url)
            .ok_or_else(|| refused("its repository may not point there"))?;
        Self::fetch_at(&format!("{path}/"), &url, Some(&submodule.commit)).await
    }

    /// This one and the submodules that are fetched, at any depth.
    fn all(&self) -> Vec<&Self> {
        let fetched = self.submodules.values().filter_map(|it| it.fetched.get()?.as_ref().ok());
        [self].into_iter().chain(fetched.flat_map(Self::all)).collect()
    }

    /// One of git's own files, or nothing if it is not there.
    fn settings(&self, path: &str) -> Result<Vec<u8>> {
        let blob = self.blobs.get(path).filter(|blob| blob.size < MAX_SETTINGS_BYTES);
        let files = self.read(blob.as_slice())?;
        Ok(files.first().and_then(File::bytes).unwrap_or_default().into())
    }

    /// With no checkout, git-lfs reads no `.lfsconfig`, so it asks the repository's own server.
    fn smudge(&self, pointer: &[u8]) -> std::io::Result<Vec<u8>> {
        let origin = format!("remote.origin.url={}", self.url);
        let all = ["-c", "lfs.fetchinclude=", "-c", "lfs.fetchexclude="];
        let args = [&all[..], &["-c", &origin, "lfs", "smudge"]].concat();
        let Output { stdout, stderr, .. } = command(Some(self.folder.path()), &args)
            .current_dir(self.folder.path())
            .env_remove("GIT_LFS_SKIP_SMUDGE")
            .stdin(as_input(pointer)?)
            .output()?;
        if String::from_utf8_lossy(pointer).contains(&format!("oid {}", Digest::of(&stdout))) {
            return Ok(stdout);
        }
        let said = String::from_utf8_lossy(&stderr).replace(&self.url, &shown(&self.url));
        Err(std::io::Error::other(if said.contains("is not a git command") {
            "git-lfs is not installed".into()
        } else {
            shorten(&one_line(&said), 400).into_owned()
        }))
    }

    fn read(&self, blobs: &[&Blob]) -> Result<Vec<File>> {
        if blobs.is_empty() {
            return Ok(Vec::new());
        }
        let read = || -> std::io::Result<Vec<File>> {
            let ids: String = blobs.iter().flat_map(|blob| [&blob.id, "\n"]).collect();
            let output = command(Some(self.folder.path()), &["cat-file", "--batch=."])
                .stdin(as_input(ids.as_bytes())?)
                .output()?;
            let mut rest = output.stdout.as_slice();
            // Each blob stands between `.\n` and `\n`.
            let next = |blob: &&Blob| {
                let entry = rest.split_off(..usize::try_from(blob.size).ok()? + 3)?;
                let bytes = entry.strip_prefix(b".\n")?.strip_suffix(b"\n")?;
                Some(match &*blob.mode {
                    LINK_MODE => File::Link(String::from_utf8_lossy(bytes).into()),
                    mode => File::Regular { bytes: bytes.into(), is_executable: mode == "100755" },
                })
            };
            blobs
                .iter()
                .map(next)
                .collect::<Option<_>>()
                .ok_or_else(|| std::io::Error::other("git's output is cut short"))
        };
        read().map_err(|cause| Error::io("read", self.folder.path(), &cause))
    }

    /// Text that changes when the reference moves.
    pub(crate) async fn state(url: &str, reference: Option<&str>) -> Result<String> {
        let listing = command(None, &["ls-remote", "--", url, reference.unwrap_or("HEAD")]);
        Ok(String::from_utf8_lossy(&run(listing, url).await?).into())
    }
}

impl Tree for Repository {
    fn sizes(&self) -> BTreeMap<&str, u64> {
        let blobs = self.all().into_iter().flat_map(|repository| &repository.blobs);
        blobs.map(|(path, blob)| (path.as_str(), blob.size)).collect()
    }

    fn links(&self) -> Vec<&str> {
        let blobs = self.all().into_iter().flat_map(|repository| &repository.blobs);
        blobs.filter(|(_, blob)| blob.mode == LINK_MODE).map(|(path, _)| path.as_str()).collect()
    }

    fn files(&self, paths: &[&str]) -> Result<Vec<File>> {
        let mut files = BTreeMap::new();
        for repository in self.all() {
            let own = paths.iter().enumerate();
            let own = own.filter_map(|(at, path)| Some((at, repository.blobs.get(*path)?)));
            let (positions, blobs): (Vec<_>, Vec<_>) = own.unzip();
            files.extend(positions.into_iter().zip(repository.read(&blobs)?));
        }
        Ok(files.into_values().collect())
    }

    fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for repository in self.all() {
            gaps.extend(repository.misnamed.iter().cloned().map(Gap::misnamed));
            for (path, Submodule { url, fetched, .. }) in &repository.submodules {
                let state = match (fetched.get(), super::absent::add_command(&shown(url))) {
                    (Some(Ok(_)), _) => continue,
                    (Some(Err(error)), _) => format!("cannot be had: {error}; {WITHOUT}"),
                    (None, Some(command)) => format!("is in no usual place; {command} looks in it"),
                    (None, None) => "is in no usual place".into(),
                };
                let cause = submodule::describe(url, &state);
                gaps.push(Gap { path: path.clone(), cause, is_lasting: false });
            }
        }
        gaps
    }

    fn need(&self, gap: &Gap) {
        for submodule in self.all().iter().filter_map(|it| it.submodules.get(&gap.path)) {
            submodule.is_needed.store(true, Ordering::Relaxed);
        }
    }

    fn large_file(&self, path: &str, pointer: &[u8]) -> Option<Result<Vec<u8>>> {
        let repository = self.all().into_iter().find(|it| it.blobs.contains_key(path))?;
        // Without the attribute, a checkout would have the pointer too.
        let uses_lfs = |folder| {
            let attributes = repository.settings(&format!("{folder}.gitattributes"));
            attributes.is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("filter=lfs"))
        };
        let failed = |cause| {
            let message = format!("`{path}` is in Git LFS, and cannot be fetched: {cause}");
            Error::new(ErrorKind::Unavailable, message)
                .with_hint(format!("it needs git-lfs; {WITHOUT}"))
        };
        let is_stored = super::files::parents(path).any(uses_lfs);
        is_stored.then(|| repository.smudge(pointer).map_err(failed))
    }
}
