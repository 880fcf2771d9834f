//! Keeps the user's folder equal to the base under what the accepted steps have written.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use hive_core::{Error, ErrorKind, Events, Result, Setting};
use hive_plan::{Event, Graph, Plan};
use hive_sandbox::{Change, Guard};

use super::layers::{Overlay, is_clash};
use super::pack::{MAX_PACKED_BYTES, Pack};
use super::tree::{self, Entry, Tree};
use super::{Blobs, Layers, Rank, Stages};
use crate::journal::Log;

pub(crate) struct WorkFolder {
    folder: PathBuf,
    /// In a step's copy, the paths that the host has named were other paths.
    guard: Guard,
    base: Arc<Tree>,
    blobs: Blobs,
    paths: BTreeMap<PathBuf, Writes>,
    by_step: HashMap<Rank, Vec<PathBuf>>,
    /// The paths that may not yet hold what they should.
    pending: BTreeSet<PathBuf>,
    /// The files that lost their path to another branch's, and are still to be put beside it.
    pending_losers: Vec<(PathBuf, Entry)>,
}

#[derive(Default)]
struct Writes {
    accepted: BTreeMap<Rank, Option<Entry>>,
    /// All that the run has ever put there. Anything else is the user's.
    ever: HashSet<Option<Entry>>,
    /// Whether the base holds what the user has made of a step's file, which no step has had yet.
    is_edited: bool,
    /// What has lost this path to another branch.
    losers: HashSet<Entry>,
}

impl WorkFolder {
    pub(crate) fn new(folder: PathBuf, guard: Guard, log: &Log, blobs: Blobs) -> Result<Self> {
        Ok(Self {
            folder,
            guard,
            base: log.base()?.unwrap_or_default(),
            blobs,
            paths: BTreeMap::new(),
            by_step: HashMap::new(),
            pending: BTreeSet::new(),
            pending_losers: Vec::new(),
        })
    }

    /// Notes what an event means for the files. [`Self::join`] then makes it so.
    pub(crate) fn follow(&mut self, event: &Event, plan: &Plan, layers: &Layers) -> Result<()> {
        let (node, layer) = match event {
            Event::Accepted { node, step_output, .. } => (node, step_output.layer.as_ref()),
            Event::Discarded { node } => (node, None),
            _ => return Ok(()),
        };
        let step = plan.step(node)?;
        self.accept((plan.graph().depth(step), step), &layers.top(layer)?, plan.graph());
        Ok(())
    }

    /// Takes a step's own part of an overlay in place of what the step had written before.
    fn accept(&mut self, rank: Rank, overlay: &Overlay, graph: &Graph) {
        for path in self.by_step.remove(&rank).unwrap_or_default() {
            self.paths.entry(path.clone()).or_default().accepted.remove(&rank);
            self.pending.insert(path);
        }
        for (path, (_, entry)) in overlay.iter().filter(|(_, (writer, _))| *writer == rank) {
            let writes = self.paths.entry(path.clone()).or_default();
            if let Some((other, theirs)) = writes.accepted.last_key_value() {
                let mut both = [(*other, theirs.as_ref()), (rank, entry.as_ref())];
                both.sort_by_key(|(rank, _)| *rank);
                if let (_, Some(loser @ Entry::File { .. })) = both[0]
                    && is_clash(path, both, graph)
                    && writes.losers.insert(loser.clone())
                {
                    self.pending_losers.push((path.clone(), loser.clone()));
                }
            }
            writes.accepted.insert(rank, entry.clone());
            writes.ever.insert(entry.clone());
            self.by_step.entry(rank).or_default().push(path.clone());
            self.pending.insert(path.clone());
        }
    }

    /// For a replay, of what an earlier process has already joined.
    pub(crate) fn forget_pending(&mut self) {
        self.pending.clear();
        self.pending_losers.clear();
    }

    pub(crate) fn join(&mut self, events: &Events) -> Result<()> {
        let pending = std::mem::take(&mut self.pending);
        let (gone, there): (Vec<_>, Vec<_>) =
            pending.iter().partition(|it| self.wanted(it).is_none());
        let losers = std::mem::take(&mut self.pending_losers);
        let failed = |path: &Path, cause| Error::io("write", &self.folder.join(path), &cause);
        for path in gone.into_iter().rev().chain(there) {
            self.join_one(path, events).map_err(|cause| failed(path, cause))?;
        }
        for (path, entry) in losers {
            self.keep_loser(&path, &entry, events).map_err(|cause| failed(&path, cause))?;
        }
        Ok(())
    }

    fn keep_loser(&self, path: &Path, entry: &Entry, events: &Events) -> io::Result<()> {
        let is_reachable =
            !self.is_protected(path) && tree::is_reachable(&self.folder, path, true)?;
        let place = if is_reachable { path } else { path.file_name().unwrap_or_default().as_ref() };
        let aside = name_aside(&self.folder.join(place));
        tree::put(&aside, entry, &self.blobs)?;
        events.warn(format!(
            "two branches wrote {}, and the earlier step's file is kept as {}",
            path.display(),
            aside.display()
        ));
        Ok(())
    }

    fn join_one(&self, path: &Path, events: &Events) -> io::Result<()> {
        let (place, wanted) = (self.folder.join(path), self.wanted(path));
        if !tree::is_reachable(&self.folder, path, wanted.is_some() && !self.is_protected(path))? {
            if wanted.is_some() {
                events
                    .warn(format!("{} is left out, since its folder is not one", place.display()));
            }
            return Ok(());
        }
        if let Some(digest) = self.base.get(path).and_then(Entry::digest) {
            self.blobs.unpack(digest)?;
        }
        let read = |metadata| Entry::read(&place, &metadata, |file| self.blobs.put(file));
        let found = place.symlink_metadata().ok().map(read);
        let found = found.transpose()?.flatten();
        if found.as_ref() == wanted {
            return Ok(());
        }
        if self.is_protected(path) {
            events.warn(format!(
                "{} is protected, so a step's change to it is left out",
                place.display()
            ));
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
            let aside = name_aside(&place);
            fs::rename(&place, &aside)?;
            events.warn(format!(
                "{} was changed meanwhile, and is kept as {}",
                path.display(),
                aside.display()
            ));
        }
        wanted.map_or_else(|| tree::remove(&place), |entry| tree::put(&place, entry, &self.blobs))
    }

    fn is_protected(&self, path: &Path) -> bool {
        self.guard.refuses(&self.guard.folder().join(path), Change::Name)
    }

    fn wanted(&self, path: &Path) -> Option<&Entry> {
        let last = self.paths.get(path).and_then(|it| it.accepted.last_key_value());
        last.map_or_else(|| self.base.get(path), |(_, entry)| entry.as_ref())
    }

    fn wrote(&self, path: &Path, entry: Option<&Entry>) -> bool {
        self.paths.get(path).is_some_and(|it| it.ever.contains(&entry.cloned()))
    }

    /// Reads the user's own files anew, and gives those that have changed or gone. Workers need
    /// each content as a file of its own, so `packs` is only for a run on this machine.
    pub(crate) fn read_base(&mut self, home: &Path, packs: bool) -> Result<Vec<PathBuf>> {
        let mut base = self.read_folder(home, packs).map_err(|cause| {
            Error::io("use the work folder", &self.folder, &cause).with_hint(format!(
                "its steps work on copies; name the inputs with {} instead",
                Setting::File("")
            ))
        })?;
        for (path, writes) in &mut self.paths {
            if writes.ever.contains(&base.get(path).cloned()) {
                base.remove(path);
                base.extend(self.base.get(path).map(|entry| (path.clone(), entry.clone())));
            } else {
                writes.is_edited = !writes.accepted.is_empty();
            }
        }
        let changed = self.base.iter().filter(|(path, entry)| base.get(*path) != Some(entry));
        let mut changed: Vec<PathBuf> = changed.map(|(path, _)| path.clone()).collect();
        // The steps below would otherwise go on with what a step wrote, and not with the user's edit.
        for (path, writes) in &self.paths {
            if writes.is_edited && base.contains_key(path) && !self.base.contains_key(path) {
                changed.push(path.clone());
            }
        }
        self.base = Arc::new(base);
        Ok(changed)
    }

    fn read_folder(&mut self, home: &Path, packs: bool) -> io::Result<Tree> {
        fs::create_dir_all(&self.folder)?;
        let listed = tree::list(&self.folder, &[PathBuf::new()], Some(&home.canonicalize()?))?;
        let blobs = Blobs { is_durable: false, ..self.blobs.clone() };
        let mut pack =
            (packs && !listed.is_empty()).then(|| Pack::new(&blobs.folder)).transpose()?;
        let mut found = Vec::new();
        for (path, metadata) in listed {
            let keep = |file: &Path| match &mut pack {
                Some(pack) if metadata.len() <= MAX_PACKED_BYTES => pack.put(file),
                _ => blobs.put(file),
            };
            let entry = Entry::read(&self.folder.join(&path), &metadata, keep)
                .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
            found.extend(entry.map(|entry| (path, entry)));
        }
        self.blobs.pack = pack.map(Arc::new);
        Ok(found.into_iter().collect())
    }

    pub(crate) fn base(&self) -> &Tree {
        &self.base
    }

    pub(crate) fn stages(&self, folder: PathBuf) -> Stages {
        Stages::new(folder, Arc::clone(&self.base), self.blobs.clone())
    }

    /// The files that accepted steps have made or changed.
    pub(crate) fn produced(&self) -> Vec<PathBuf> {
        let is_produced = |path: &&PathBuf| {
            let wanted = self.wanted(path);
            matches!(wanted, Some(Entry::File { .. }))
                && wanted != self.base.get(*path)
                && !self.is_protected(path)
        };
        self.paths.keys().filter(is_produced).map(|it| self.folder.join(it)).collect()
    }
}

fn name_aside(place: &Path) -> PathBuf {
    let mut names =
        (1..=usize::MAX).map(|number| place.with_added_extension(format!("kept{number}")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

/// Copies an input into a work folder, and never over another file.
pub(crate) fn copy_in(input: &Path, folder: &Path) -> Result<()> {
    let failed = |cause| Error::io("copy", input, &cause);
    let target = folder.join(input.file_name().unwrap_or_default());
    if check_input(input, Some(&target))? {
        return Ok(());
    }
    let draft = tempfile::Builder::new().prefix(tree::DRAFT).tempfile_in(folder).map_err(failed)?;
    fs::copy(input, &draft).map_err(failed)?;
    draft.persist_noclobber(target).map(drop).map_err(|fault| failed(fault.error))
}

/// Refuses an input that could not be copied to `target`, and says whether it is there already.
pub(crate) fn check_input(input: &Path, target: Option<&Path>) -> Result<bool> {
    let failed = |cause| Error::io("copy", input, &cause);
    let refused = |why: &str| {
        let message = format!("cannot copy {} into the work folder: {why}", input.display());
        Err(Error::new(ErrorKind::InvalidInput, message))
    };
    if !fs::metadata(input).map_err(failed)?.is_file() {
        return refused(&format!(
            "it is not a regular file; to work in a folder, use {}",
            Setting::Workdir("")
        ));
    }
    fs::File::open(input).map_err(failed)?;
    let Some(target) = target.filter(|target| target.symlink_metadata().is_ok()) else {
        return Ok(false);
    };
    let is_same =
        target.is_file() && fs::read(target).ok() == Some(fs::read(input).map_err(failed)?);
    if is_same { Ok(true) } else { refused("another file of that name is there") }
}
