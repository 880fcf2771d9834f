//! Keeps the user's folder equal to the base under what the accepted steps have written.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use hive_core::{Error, ErrorKind, Events, Result};
use hive_plan::{Event, Plan};

use super::layers::Overlay;
use super::tree::{self, Entry, Tree};
use super::{Blobs, Layers, Rank, Stages};
use crate::journal::Log;

pub(crate) struct WorkFolder {
    folder: PathBuf,
    base: Tree,
    blobs: Blobs,
    paths: BTreeMap<PathBuf, Writes>,
    by_step: HashMap<Rank, Vec<PathBuf>>,
    /// The paths that may not yet hold what they should.
    pending: BTreeSet<PathBuf>,
}

#[derive(Default)]
struct Writes {
    accepted: BTreeMap<Rank, Option<Entry>>,
    /// All that the run has ever put there. Anything else is the user's.
    ever: HashSet<Option<Entry>>,
    /// Whether the base holds what the user has made of a step's file, which no step has had yet.
    is_edited: bool,
}

impl WorkFolder {
    pub(crate) fn new(folder: PathBuf, log: &Log, blobs: Blobs) -> Result<Self> {
        let (paths, by_step, pending) = Default::default();
        Ok(Self { folder, base: log.base()?.unwrap_or_default(), blobs, paths, by_step, pending })
    }

    /// Notes what an event means for the files. [`Self::join`] then makes it so.
    pub(crate) fn follow(&mut self, event: &Event, plan: &Plan, layers: &Layers) -> Result<()> {
        let (node, layer) = match event {
            Event::Accepted { node, product, .. } => (node, product.layer.as_ref()),
            Event::Discarded { node } => (node, None),
            _ => return Ok(()),
        };
        let step = plan.step(node)?;
        self.accept((plan.graph().depth(step), step), &layers.top(layer)?);
        Ok(())
    }

    /// Takes a step's own part of an overlay in place of what the step had written before.
    fn accept(&mut self, rank: Rank, overlay: &Overlay) {
        for path in self.by_step.remove(&rank).unwrap_or_default() {
            self.paths.entry(path.clone()).or_default().accepted.remove(&rank);
            self.pending.insert(path);
        }
        for (path, (_, entry)) in overlay.iter().filter(|(_, (writer, _))| *writer == rank) {
            let writes = self.paths.entry(path.clone()).or_default();
            writes.accepted.insert(rank, entry.clone());
            writes.ever.insert(entry.clone());
            self.by_step.entry(rank).or_default().push(path.clone());
            self.pending.insert(path.clone());
        }
    }

    /// For a replay, of what an earlier process has already joined.
    pub(crate) fn forget_pending(&mut self) {
        self.pending.clear();
    }

    pub(crate) fn join(&mut self, events: &Events) -> Result<()> {
        let pending = std::mem::take(&mut self.pending);
        let (gone, there): (Vec<_>, Vec<_>) =
            pending.iter().partition(|it| self.wanted(it).is_none());
        gone.into_iter().rev().chain(there).try_for_each(|path| {
            let failed = |cause| Error::io("write", &self.folder.join(path), &cause);
            self.join_one(path, events).map_err(failed)
        })
    }

    fn join_one(&self, path: &Path, events: &Events) -> io::Result<()> {
        let (place, wanted) = (self.folder.join(path), self.wanted(path));
        if !tree::is_reachable(&self.folder, path, wanted.is_some())? {
            if wanted.is_some() {
                events
                    .warn(format!("{} is left out, since its folder is not one", place.display()));
            }
            return Ok(());
        }
        let found = place.symlink_metadata().ok().map(|it| Entry::read(&place, &it, &self.blobs));
        let found = found.transpose()?.flatten();
        if found.as_ref() == wanted {
            return Ok(());
        }
        let is_folder = found == Some(Entry::Folder);
        if is_folder {
            tree::remove(&place)?;
        }
        let is_input = found.as_ref() == self.base.get(path)
            && !self.paths.get(path).is_some_and(|it| it.is_edited);
        let is_users = !is_folder && !is_input && !self.wrote(path, found.as_ref());
        if is_folder && wanted.is_some() && place.exists() || found.is_some() && is_users {
            let mut names =
                (1..=usize::MAX).map(|it| place.with_added_extension(format!("kept{it}")));
            let aside = names.find(|it| it.symlink_metadata().is_err()).unwrap_or_default();
            fs::rename(&place, &aside)?;
            events.warn(format!(
                "{} was changed meanwhile, and is kept as {}",
                path.display(),
                aside.display()
            ));
        }
        wanted.map_or_else(|| tree::remove(&place), |entry| tree::put(&place, entry, &self.blobs))
    }

    fn wanted(&self, path: &Path) -> Option<&Entry> {
        let last = self.paths.get(path).and_then(|it| it.accepted.last_key_value());
        last.map_or_else(|| self.base.get(path), |(_, entry)| entry.as_ref())
    }

    fn wrote(&self, path: &Path, entry: Option<&Entry>) -> bool {
        self.paths.get(path).is_some_and(|it| it.ever.contains(&entry.cloned()))
    }

    /// Reads the user's own files anew, since a resume often follows a mended input.
    pub(crate) fn read_base(&mut self, log: &Log, home: &Path, events: &Events) -> Result<()> {
        let blobs = Blobs { is_durable: false, ..self.blobs.clone() };
        let read = || -> io::Result<Tree> {
            fs::create_dir_all(&self.folder)?;
            let mut found = Tree::new();
            for (path, metadata) in tree::list(&self.folder, Some(&home.canonicalize()?))? {
                let entry = Entry::read(&self.folder.join(&path), &metadata, &blobs);
                let named = |it: io::Error| io::Error::other(format!("{}: {it}", path.display()));
                found.extend(entry.map_err(named)?.map(|it| (path, it)));
            }
            Ok(found)
        };
        let mut base = read().map_err(|cause| {
            Error::io("use the work folder", &self.folder, &cause)
                .with_hint("its steps work on copies; name the inputs with --file instead")
        })?;
        for (path, writes) in &mut self.paths {
            if writes.ever.contains(&base.get(path).cloned()) {
                base.remove(path);
                base.extend(self.base.remove_entry(path));
            } else {
                writes.is_edited = !writes.accepted.is_empty();
            }
        }
        let is_changed = |path: &&PathBuf| base.get(*path) != self.base.get(*path);
        if let Some(path) = self.base.keys().find(is_changed) {
            events.warn(format!(
                "{} has changed, and steps that are done have seen it as it was; to have all \
                 of them see it, run the plan anew",
                path.display()
            ));
        }
        log.set_base(&base)?;
        self.base = base;
        Ok(())
    }

    pub(crate) fn base(&self) -> &Tree {
        &self.base
    }

    pub(crate) fn stages(&self, folder: PathBuf) -> Stages {
        Stages::new(folder, self.base.clone(), self.blobs.clone())
    }

    /// The files that accepted steps have made or changed.
    pub(crate) fn produced(&self) -> Vec<PathBuf> {
        let is_produced = |path: &&PathBuf| {
            let wanted = self.wanted(path);
            matches!(wanted, Some(Entry::File { .. })) && wanted != self.base.get(*path)
        };
        self.paths.keys().filter(is_produced).map(|it| self.folder.join(it)).collect()
    }
}

/// Copies an input into a work folder, and never over another file.
pub(crate) fn copy_in(input: &Path, folder: &Path) -> Result<()> {
    let failed = |cause| Error::io("copy", input, &cause);
    let refused = |why: &str| {
        let message = format!("cannot copy {} into the work folder: {why}", input.display());
        Err(Error::new(ErrorKind::InvalidInput, message))
    };
    let is_file = fs::metadata(input).map_err(failed)?.is_file();
    let Some(target) = input.file_name().filter(|_| is_file).map(|it| folder.join(it)) else {
        return refused("it is not a regular file; to work in a folder, use --workdir");
    };
    if target.symlink_metadata().is_ok() {
        let is_same =
            target.is_file() && fs::read(&target).ok() == Some(fs::read(input).map_err(failed)?);
        return if is_same { Ok(()) } else { refused("another file of that name is there") };
    }
    let draft = tempfile::Builder::new().prefix(tree::DRAFT).tempfile_in(folder).map_err(failed)?;
    fs::copy(input, &draft).map_err(failed)?;
    draft.persist_noclobber(target).map(drop).map_err(|fault| failed(fault.error))
}
