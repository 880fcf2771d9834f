//! Changes a project's skills and its lock file together.
//!
//! All that can fail for want of space is written aside first. A journal then commits the change,
//! and only renames follow, which the next run finishes if this one is killed among them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hive_admit::{Bundle, Digest};
use hive_core::{Error, ErrorKind, Result, Setting};
use hive_registry::project::edits;
use hive_registry::project::lock::Lock;
use hive_registry::project::placed::Placed;
use hive_registry::skill_paths::{self, WalkScope};
use hive_registry::{Project, content, document};
use serde::{Deserialize, Serialize};

use super::losses;

pub(super) struct Transaction<'a> {
    project: &'a Project,
    before: Lock,
    placed: Placed,
    pub(super) lock: Lock,
    /// The folders that must come to hold what the lock says.
    pub(super) folders: BTreeSet<String>,
    _exclusive: File,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    swaps: Vec<Swap>,
}

#[derive(Serialize, Deserialize)]
struct Swap {
    folder: String,
    before: FolderState,
}

/// What is at a skill's place.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FolderState {
    Nothing,
    Skill(Digest),
    /// Something that Hive never writes, such as a link or a repository.
    Other,
}

impl FolderState {
    pub(super) fn at(path: &Path) -> Self {
        let is_plain = |it: &fs::Metadata| {
            it.is_dir() && [".git", ".github"].iter().all(|name| !path.join(name).exists())
        };
        match path.symlink_metadata() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Self::Nothing,
            Ok(metadata) if is_plain(&metadata) => skill_paths::read_whole(path, WalkScope::Shared)
                .map_or(Self::Other, |it| Self::Skill(it.digest())),
            _ => Self::Other,
        }
    }

    fn in_lock(lock: &Lock, folder: &str) -> Self {
        lock.versions(folder).first().map_or(Self::Nothing, |it| Self::Skill(it.digest))
    }
}

impl<'a> Transaction<'a> {
    /// Waits for any other install in the project.
    pub(super) fn begin(project: &'a Project) -> Result<Self> {
        let exclusive = document::lock_folder(&project.base())?;
        let mut transaction = Self {
            project,
            before: Lock::default(),
            placed: Placed::read(project)?,
            lock: Lock::default(),
            folders: BTreeSet::new(),
            _exclusive: exclusive,
        };
        if let Some(mut journal) = document::read::<Journal>(&project.journal())? {
            // A folder that is no longer as it was has been swapped already, or edited since.
            journal.swaps.retain(|it| {
                [it.before, FolderState::Nothing]
                    .contains(&FolderState::at(&project.skills_folder().join(&it.folder)))
            });
            let is_undone = |it: &Swap| {
                let staged = FolderState::at(&transaction.staging().join(&it.folder));
                Lock::read(&transaction.draft())
                    .is_ok_and(|lock| staged == FolderState::in_lock(&lock, &it.folder))
            };
            journal.swaps.retain(is_undone);
            if transaction.draft().exists() {
                transaction.apply(&journal)?;
            }
        }
        transaction.clean_up();
        transaction.before = Lock::read(project.lock_file())?;
        transaction.lock = transaction.before.clone();
        Ok(transaction)
    }

    /// Without `force`, only a folder that is as Hive left it is replaced or removed.
    pub(super) fn commit(self, force: bool) -> Result<()> {
        let result =
            self.prepare(force).and_then(|journal| journal.map_or(Ok(()), |it| self.apply(&it)));
        self.clean_up();
        result?;
        // Failing here leaves a record with too much in it, which does no harm.
        self.record(false).ok();
        Ok(())
    }

    /// Whether replacing what was found in a folder would lose nobody's work.
    pub(super) fn is_as_placed(&self, folder: &str, found: FolderState) -> bool {
        [FolderState::Nothing, FolderState::in_lock(&self.before, folder)].contains(&found)
            || matches!(found, FolderState::Skill(digest)
                if self.placed.has(folder, digest) || self.is_unedited(folder))
    }

    fn is_unedited(&self, folder: &str) -> bool {
        let Ok(found) =
            skill_paths::read_whole(&self.project.skills_folder().join(folder), WalkScope::Shared)
        else {
            return false;
        };
        self.placed_digests(folder).any(|digest| edits::is_unedited(&found, digest))
            || self.originals(folder).iter().any(|original| edits::is_copy(&found, original))
    }

    fn placed_digests(&self, folder: &str) -> impl Iterator<Item = Digest> {
        let locked = self.before.versions(folder).first().map(|entry| entry.digest);
        self.placed.folders.get(folder).into_iter().flatten().copied().chain(locked)
    }

    /// What Hive put in a folder, as far as the store has it.
    fn originals(&self, folder: &str) -> Vec<Bundle> {
        let store = self.project.store();
        self.placed_digests(folder).filter_map(|digest| store.get(digest, folder)).collect()
    }

    /// What committing by force would cost the user, folder by folder.
    pub(super) fn losses(&self) -> impl Iterator<Item = String> {
        let is_users = |folder: &&String| {
            !self.is_as_placed(folder, FolderState::at(&self.project.skills_folder().join(folder)))
        };
        self.folders.iter().filter(is_users).map(|folder| self.loss(folder))
    }

    fn loss(&self, folder: &str) -> String {
        losses::describe(&self.project.skills_folder().join(folder), &self.originals(folder))
    }

    /// Takes a folder that another installer filled for one of Hive's.
    pub(super) fn adopt(&mut self, folder: &str, digest: Digest) {
        self.placed.folders.insert(folder.into(), vec![digest]);
    }

    /// The folders that Hive filled, and that the lock file does not list.
    pub(super) fn unlisted(&self) -> Vec<String> {
        let folders = self.placed.folders.keys();
        folders.filter(|it| self.lock.versions(it).is_empty()).cloned().collect()
    }

    fn record(&self, keeps_earlier: bool) -> Result<()> {
        let mut placed = self.placed.clone();
        for folder in &self.folders {
            let digests = placed.folders.entry(folder.clone()).or_default();
            digests.retain(|_| keeps_earlier);
            digests.extend(self.lock.versions(folder).first().map(|it| it.digest));
        }
        placed.folders.retain(|_, digests| !digests.is_empty());
        if placed == Placed::read(self.project)? {
            return Ok(());
        }
        document::write(&self.project.placed_file(), &placed)
    }

    /// `None` if there is nothing to do.
    fn prepare(&self, force: bool) -> Result<Option<Journal>> {
        let (store, mut swaps, mut contents) = (self.project.store(), Vec::new(), Vec::new());
        for folder in &self.folders {
            let path = self.project.skills_folder().join(folder);
            let (found, installed) =
                (FolderState::at(&path), FolderState::in_lock(&self.before, folder));
            let content = self.lock.versions(folder).first().map(|entry| {
                store.get(entry.digest, entry.name.as_str()).ok_or_else(|| {
                    Error::new(
                        ErrorKind::Unavailable,
                        format!("a version of `{}` is not in the store", entry.name),
                    )
                    .with_hint("run `hive sync`")
                })
            });
            let content = content.transpose()?;
            let wanted = FolderState::in_lock(&self.lock, folder);
            if !force && !self.is_as_placed(folder, found) {
                let is_known =
                    installed != FolderState::Nothing || self.placed.folders.contains_key(folder);
                let fault = if is_known { "has been edited" } else { "was not installed by Hive" };
                let losses: Vec<_> = self.losses().collect();
                return Err(Error::new(ErrorKind::Refused, format!("{} {fault}", path.display()))
                    .with_hint(format!(
                        "move it away; {} deletes {}",
                        Setting::Force,
                        losses.join("; and ")
                    )));
            }
            // The digest leaves out the executable bits.
            if found == wanted && content == skill_paths::read_whole(&path, WalkScope::Shared).ok()
            {
                continue;
            }
            swaps.push(Swap { folder: folder.clone(), before: found });
            contents.extend(content.map(|it| (folder, it)));
        }
        if swaps.is_empty() && self.lock == self.before {
            return Ok(None);
        }

        let made = fs::create_dir_all(self.project.skills_folder())
            .and_then(|()| fs::create_dir(self.staging()));
        made.map_err(|cause| Error::io("write in", self.project.skills_folder(), &cause))?;
        contents.iter().try_for_each(|(folder, bundle)| {
            content::write(bundle, &self.staging().join(folder))
        })?;
        self.record(true)?;
        document::write(&self.draft(), &self.lock)?;
        let journal = Journal { swaps };
        document::write(&self.project.journal(), &journal).map(|()| Some(journal))
    }

    /// If a rename fails, the earlier ones are undone.
    fn apply(&self, Journal { swaps }: &Journal) -> Result<()> {
        let staging = self.staging();
        let swap = |it: &Swap| {
            content::swap(&staging.join(&it.folder), &self.project.skills_folder().join(&it.folder))
        };
        let mut done = 0;
        let result = swaps.iter().try_for_each(|it| swap(it).map(|()| done += 1));
        result.and_then(|()| fs::rename(self.draft(), self.project.lock_file())).map_err(|cause| {
            swaps[..done].iter().for_each(|it| drop(swap(it)));
            Error::io("change", self.project.skills_folder(), &cause)
        })
    }

    fn clean_up(&self) {
        fs::remove_file(self.project.journal()).ok();
        fs::remove_file(self.draft()).ok();
        fs::remove_dir_all(self.staging()).ok();
    }

    /// On the skills' file system, where no client looks for skills.
    fn staging(&self) -> PathBuf {
        self.project
            .skills_folder()
            .canonicalize()
            .unwrap_or_else(|_| self.project.skills_folder().to_owned())
            .with_file_name(".hive-staging")
    }

    fn draft(&self) -> PathBuf {
        self.project.lock_file().with_file_name(".hive.lock.new")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stage<'a>(project: &'a Project, skills: &[(&str, &str)]) -> Transaction<'a> {
        let mut transaction = Transaction::begin(project).unwrap();
        transaction.folders = ["a", "b", "c"].map(Into::into).into();
        transaction.lock = Lock::default();
        for (name, text) in skills {
            let bundle =
                Bundle::new([("SKILL.md".into(), hive_admit::File::plain(*text))]).unwrap();
            project.store().put(bundle.digest(), name, &bundle).unwrap();
            let entry =
                serde_json::json!({ "name": name, "source": ".", "digest": bundle.digest() });
            transaction.lock.insert(serde_json::from_value(entry).unwrap());
        }
        transaction
    }

    #[test]
    fn a_change_that_stops_after_any_rename_is_finished_by_the_next_run() {
        for renames in 0..=4 {
            let folder = tempfile::tempdir().unwrap();
            let project = Project::at(folder.path(), &folder.path().join("home"));
            stage(&project, &[("a", "old"), ("b", "gone")]).commit(false).unwrap();
            let killed = stage(&project, &[("a", "new"), ("c", "added")]);
            let (journal, lock) = (killed.prepare(false).unwrap().unwrap(), killed.lock.clone());
            for Swap { folder, .. } in journal.swaps.iter().take(renames) {
                content::swap(
                    &killed.staging().join(folder),
                    &project.skills_folder().join(folder),
                )
                .unwrap();
            }
            if renames == 4 {
                fs::rename(killed.draft(), project.lock_file()).unwrap();
            }
            drop(killed);

            crate::recover(&project).unwrap();
            let text = |name| {
                fs::read_to_string(project.skills_folder().join(name).join("SKILL.md"))
                    .unwrap_or_default()
            };
            assert_eq!(["a", "b", "c"].map(text), ["new", "", "added"], "after {renames}");
            assert!(
                Lock::read(project.lock_file()).unwrap() == lock && !project.journal().exists()
            );
        }
    }
}
