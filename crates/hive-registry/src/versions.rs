//! What a host that reloads its skills keeps of their earlier versions, for the runs in flight.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use hive_core::{ActiveSkill, Skill};
use walkdir::{DirEntry, WalkDir};

use crate::stamp::stamp;
use crate::store;

/// A larger skill is used where it is.
const MAX_COPIED_ENTRIES: usize = 2_000;
const MAX_COPIED_BYTES: u64 = 32 * 1024 * 1024;
/// Longer than any run.
const COPY_LIFE: Duration = Duration::from_hours(24);

/// Every body that was read, in a nameless file, so that they cost no memory.
pub(crate) struct Bodies(Mutex<(File, HashMap<u64, KeptBody>)>);

#[derive(Clone, Copy)]
pub(crate) struct KeptBody {
    start: u64,
    length: usize,
}

impl Bodies {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self(Mutex::new((tempfile::tempfile()?, HashMap::new()))))
    }

    pub(crate) fn keep(&self, body: &str, hash: u64) -> Option<KeptBody> {
        let mut guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (file, kept) = &mut *guard;
        if let Some(same) = kept.get(&hash).filter(|it| read(file, **it).is_ok_and(|it| it == body))
        {
            return Some(*same);
        }
        let place = KeptBody { start: file.seek(SeekFrom::End(0)).ok()?, length: body.len() };
        file.write_all(body.as_bytes()).ok()?;
        kept.insert(hash, place);
        Some(place)
    }

    pub(crate) fn get(&self, place: KeptBody) -> Option<String> {
        read(&self.0.lock().unwrap_or_else(PoisonError::into_inner).0, place).ok()
    }
}

fn read(mut file: &File, KeptBody { start, length }: KeptBody) -> io::Result<String> {
    file.seek(SeekFrom::Start(start))?;
    io::read_to_string(file.take(length as u64))
}

/// The same skill in a copy of its folder under `copies`, which later edits do not reach. One that
/// may depend on its place stays there.
pub(crate) fn freeze(active: ActiveSkill, copies: &Path) -> ActiveSkill {
    let skill = active.skill();
    let is_tied = !active.links().is_empty()
        || active.plugin_folder() != skill.folder()
        || skill.manifest().permissions.as_ref().is_some_and(|it| !it.write.is_empty());
    if is_tied || active.files().is_empty() {
        return active;
    }
    match copy(skill.folder(), copies) {
        Ok(copy) => {
            let path = copy.join(skill.path().file_name().unwrap_or_default());
            let moved = Skill::new(skill.manifest().clone(), path, skill.root());
            ActiveSkill::new(Arc::new(moved), active.body()).with_files(active.files().into())
        }
        Err(cause) => {
            tracing::debug!(skill = %skill.name(), %cause, "used in place, not from a copy");
            active
        }
    }
}

fn copy(folder: &Path, copies: &Path) -> io::Result<PathBuf> {
    let entries = entries(folder)?;
    let stamp = stamp(entries.iter().map(|it| it.path().into()), SystemTime::now());
    let named = stamp.map(|stamp| copies.join(format!("{stamp:016x}")));
    let name = folder.file_name().unwrap_or_default();
    if let Some(version) = named.as_ref().filter(|it| it.join(name).is_dir()) {
        store::touch(version);
        return Ok(version.join(name));
    }

    store::prune(copies, COPY_LIFE);
    fs::create_dir_all(copies)?;
    let draft = tempfile::tempdir_in(copies)?;
    for entry in &entries {
        let target = draft
            .path()
            .join(name)
            .join(entry.path().strip_prefix(folder).map_err(io::Error::other)?);
        if entry.path().is_dir() {
            fs::create_dir(target)?;
        } else {
            fs::copy(entry.path(), target).map(drop)?;
        }
    }
    // Files too fresh to have a stamp get a copy of their own, as does the loser of a race.
    let version = named.filter(|version| fs::rename(&draft, version).is_ok());
    Ok(version.unwrap_or_else(|| draft.keep()).join(name))
}

fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|it| it.file_name() != ".git").take(MAX_COPIED_ENTRIES + 1);
    let entries = walk.collect::<Result<Vec<_>, _>>()?;
    let bytes: u64 = entries.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
    if entries.len() > MAX_COPIED_ENTRIES || bytes > MAX_COPIED_BYTES {
        return Err(io::Error::other("it is too large"));
    }
    if entries.iter().skip(1).any(|it| !it.file_type().is_file() && !it.file_type().is_dir()) {
        return Err(io::Error::other("it has links or special files"));
    }
    Ok(entries)
}
