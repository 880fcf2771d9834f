//! Decides what becomes of each fetched skill, and commits that.

use std::collections::HashSet;
use std::path::Path;

use hive_admit::{Bundle, Digest, Judgement, Origin};
use hive_core::{Error, ErrorKind, Manifest, Parsed, Result, Setting, SkillName, VersionRange};
use hive_registry::project::lock::{Entry, Lock};
use hive_registry::skill_paths::{self, WalkScope};
use hive_registry::{content, document, links};
use rayon::prelude::*;

use super::transaction::{FolderState, Transaction};
use super::{Action, Change, permissions};
use crate::Installer;

/// A skill on its way in.
pub(super) struct PendingInstall {
    pub(super) entry: Entry,
    pub(super) bundle: Bundle,
    /// Why it is not whole.
    pub(super) fault: Option<Error>,
    pub(super) reason: Reason,
}

impl PendingInstall {
    pub(super) fn of(entry: &Entry, bundle: Bundle, reason: Reason) -> Self {
        Self { entry: entry.clone(), bundle, fault: None, reason }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    Added,
    /// It is the newer form of the entry with this digest.
    Updates(Digest),
    /// The lock file lists it.
    Locked,
    /// `npx skills` may have put it in its folder already.
    Imported,
}

impl Installer {
    /// With `prunes`, the folders that Hive filled and the lock file no longer lists are removed.
    pub(super) fn settle(
        &self,
        mut pending_installs: Vec<PendingInstall>,
        prunes: bool,
    ) -> Result<Vec<Change>> {
        let judge =
            |it: &PendingInstall| self.admission.judge(&it.bundle, Vec::new(), Origin::Outside);
        let judgements: Vec<Judgement> =
            pending_installs.par_iter().map(judge).collect::<Result<_>>()?;
        let mut transaction = Transaction::begin(&self.project)?;
        let held_before = Lock::read(&self.project.held_file())?;
        let (mut held, mut changes) = (held_before.clone(), Vec::new());
        for (pending, judgement) in pending_installs.iter_mut().zip(judgements) {
            if pending.reason != Reason::Locked {
                let known = transaction.lock.skills.iter().chain(&held.skills);
                pending.entry.name = pending.entry.name_among(known);
            }
            held.skills.retain(|it| it.folder() != pending.entry.folder());
            let mut change = self.decide(&mut transaction, pending, &judgement)?;
            let is_whole = pending.fault.is_none() && content::check_links(&pending.bundle).is_ok();
            if is_whole && !judgement.allows() {
                self.project.store().put(
                    pending.entry.digest,
                    pending.entry.name.as_str(),
                    &pending.bundle,
                )?;
                held.insert(pending.entry.clone());
            }
            change.judgement = Some(judgement);
            changes.push(change);
        }
        if prunes {
            changes.extend(self.prune(&mut transaction));
        }
        let lock = transaction.lock.clone();
        if held != held_before {
            document::write(&self.project.held_file(), &held)?;
        }
        self.carry_out(transaction)?;
        self.project.protect_line_endings();

        for (change, PendingInstall { entry, bundle, .. }) in changes
            .iter_mut()
            .zip(&pending_installs)
            .filter(|it| !matches!(it.0.action, Action::Held | Action::Removed))
        {
            let is_newest =
                lock.versions(&entry.folder()).first().is_some_and(|it| it.digest == entry.digest);
            let folder = if is_newest {
                self.project.skills_folder().join(entry.folder())
            } else {
                self.project.store().folder(entry.digest, entry.name.as_str())
            };
            if change.action != Action::Unchanged {
                self.warn_of_lost_links(entry, bundle, &folder);
            }
            change.path = Some(folder);
        }
        Ok(changes)
    }

    fn carry_out(&self, transaction: Transaction<'_>) -> Result<()> {
        if self.force {
            for loss in transaction.losses() {
                self.fetcher.events.warn(format!("{} deletes {loss}", Setting::Force));
            }
        }
        transaction.commit(self.force)
    }

    fn prune(&self, transaction: &mut Transaction<'_>) -> Vec<Change> {
        let mut changes = Vec::new();
        for folder in transaction.unlisted() {
            let found = FolderState::at(&self.project.skills_folder().join(&folder));
            if !self.force && !transaction.is_as_placed(&folder, found) {
                self.fetcher.events.warn(format!(
                    "`{folder}` is no longer in hive.lock, but stays since it has been edited"
                ));
                continue;
            }
            let name = SkillName::new(&folder).ok().filter(|_| found != FolderState::Nothing);
            changes.extend(name.map(Change::foreign));
            transaction.folders.insert(folder);
        }
        changes
    }

    pub(super) fn take_out(&self, names: &[String]) -> Result<Vec<Change>> {
        let (mut transaction, mut changes) = (Transaction::begin(&self.project)?, Vec::new());
        for wanted in names {
            let (name, range) = VersionRange::split(wanted)?;
            let (folder, lock) = (transaction.lock.folder_of(name), &mut transaction.lock);
            let newest = lock.versions(&folder).first().cloned();
            let is_meant = |it: &mut Entry| {
                it.folder() == folder
                    && range.as_ref().is_none_or(|range| range.contains(it.version.as_deref()))
            };
            let gone: Vec<Entry> = lock.skills.extract_if(.., is_meant).collect();
            // A folder that Hive did not install goes only by its exact name, and `commit` wants force.
            let is_foreign = newest.is_none()
                && *wanted == folder
                && self.project.skills_folder().join(&folder).symlink_metadata().is_ok();
            if gone.is_empty() && !is_foreign {
                return Err(Error::unknown(
                    "installed skill",
                    wanted,
                    lock.skills.iter().map(|it| it.name.as_str()),
                ));
            }
            if is_foreign {
                changes.push(Change::foreign(SkillName::new(name)?));
            }
            changes.extend(gone.iter().map(|it| Change::new(it, Action::Removed)));
            if newest.is_none_or(|it| gone.contains(&it)) {
                transaction.folders.insert(folder);
            }
        }
        self.carry_out(transaction).map(|()| changes)
    }

    /// The content of an entry, if this machine has it.
    pub(super) fn at_hand(&self, entry: &Entry) -> Option<Bundle> {
        let installed = || {
            skill_paths::read_whole(
                &self.project.skills_folder().join(entry.folder()),
                WalkScope::Shared,
            )
            .ok()
        };
        let is_right = |it: &Bundle| it.digest() == entry.digest;
        self.project
            .store()
            .get(entry.digest, entry.name.as_str())
            .filter(is_right)
            .or_else(|| installed().filter(is_right))
    }

    fn decide(
        &self,
        transaction: &mut Transaction<'_>,
        PendingInstall { entry, bundle, fault, reason }: &PendingInstall,
        judgement: &Judgement,
    ) -> Result<Change> {
        let (folder, mut change) = (entry.folder(), Change::new(entry, Action::Installed));
        let others = transaction.lock.versions(&folder).to_vec();
        if matches!(reason, Reason::Updates(_)) && others.is_empty() {
            // While the update was being fetched.
            return Ok(Change::new(entry, Action::Removed));
        }
        let is_rival = |it: &&Entry| {
            // `loom:setup` and `loom-setup` would share a folder.
            let is_other = it.source != entry.source
                || it.name != entry.name && (it.is_qualified() || entry.is_qualified());
            is_other && it.digest != entry.digest && *reason != Reason::Locked
        };
        if let Some(rival) = others.iter().find(is_rival) {
            self.give_up(rival)?;
        }
        let is_replaced = |it: &Entry| {
            it.has_version_of(entry) || *reason == Reason::Updates(it.digest) || is_rival(&it)
        };
        let (same, replaced) = (
            others.iter().find(|it| it.digest == entry.digest),
            others.iter().find(|it| is_replaced(it)),
        );
        if let (None, Some(earlier)) = (same, replaced.or(others.first())) {
            let old =
                self.at_hand(earlier).and_then(|it| self.parse(earlier, &it)).map(|it| it.manifest);
            let new: Option<Manifest> = self.parse(entry, bundle).map(|it| it.manifest);
            change.new_permissions =
                new.map(|new| permissions::gained(old.as_ref(), &new)).unwrap_or_default();
        }
        let fault = (fault.clone().or_else(|| content::check_links(bundle).err()))
            .map(|it| it.context(format_args!("`{}` cannot be installed", entry.name)));
        if let Some(refusal) = fault.or_else(|| self.refusal(entry, judgement)) {
            return Ok(change.held(refusal));
        }
        if !change.new_permissions.is_empty() && !(self.accepts)(&change) {
            let message = format!(
                "the new version of `{}` asks to {}",
                entry.name,
                change.new_permissions.join(", and to ")
            );
            return Ok(change.held(
                Error::new(ErrorKind::Refused, message)
                    .with_hint(format!("accept that with {}", Setting::AcceptPermissions)),
            ));
        }

        // What this pushes out of the folder must be in the store.
        if let Some(earlier) = others.first().filter(|it| !is_replaced(it))
            && let Some(content) = self.at_hand(earlier)
        {
            self.project.store().put(earlier.digest, earlier.name.as_str(), &content)?;
        }
        self.project.store().put(entry.digest, entry.name.as_str(), bundle)?;
        if *reason != Reason::Locked {
            // The same content leaves the lock file alone, and gives no stranger the next update.
            let is_asked_anew =
                |it: &Entry| *reason == Reason::Added && (it.source == entry.source || self.force);
            let kept = same.filter(|it| !is_asked_anew(it)).unwrap_or(entry).clone();
            transaction.lock.skills.retain(|it| it.folder() != folder || !is_replaced(it));
            transaction.lock.insert(kept);
        }
        let newest = transaction.lock.versions(&folder).first().map(|it| it.digest);
        let found = FolderState::at(&self.project.skills_folder().join(&folder));
        if *reason == Reason::Imported && found == FolderState::Skill(entry.digest) {
            transaction.adopt(&folder, entry.digest);
        }
        let is_kept_as_edited = same.is_some()
            && matches!(reason, Reason::Updates(_))
            && !self.force
            && !transaction.is_as_placed(&folder, found);
        let is_in_folder = newest == Some(entry.digest) && !is_kept_as_edited;
        change.action = match (same, replaced) {
            (Some(_), _) if is_in_folder && found != FolderState::Skill(entry.digest) => {
                Action::Installed
            }
            (Some(_), _) => Action::Unchanged,
            (None, Some(_)) => Action::Updated,
            (None, None) => Action::Installed,
        };
        if is_in_folder || newest != others.first().map(|it| it.digest) {
            transaction.folders.insert(folder);
        }
        Ok(change)
    }

    fn give_up(&self, rival: &Entry) -> Result<()> {
        let (name, source) = (&rival.name, crate::source::shown(&rival.source));
        let folder = self.project.skills_folder().join(rival.folder());
        if !self.force {
            let message = format!("`{name}` is installed from another source, {source}");
            return Err(Error::new(ErrorKind::Refused, message).with_hint(format!(
                "{} deletes {} to make room",
                Setting::Force,
                folder.display()
            )));
        }
        self.fetcher.events.warn(format!("{} replaces the `{name}` from {source}", Setting::Force));
        Ok(())
    }

    fn refusal(&self, entry: &Entry, judgement: &Judgement) -> Option<Error> {
        let refusal = judgement.refusal(&entry.name)?;
        let hint = refusal.hint().filter(|_| self.project.is_global());
        Some(match hint.map(|it| format!("{it} with {}", Setting::Global)) {
            Some(hint) => refusal.with_hint(hint),
            None => refusal,
        })
    }

    fn parse(&self, entry: &Entry, bundle: &Bundle) -> Option<Parsed> {
        let parser = &*self.fetcher.parser;
        parser.parse(&bundle.description(Path::new(entry.name.as_str()), parser)).0
    }

    fn warn_of_lost_links(&self, entry: &Entry, bundle: &Bundle, folder: &Path) {
        let body = self.parse(entry, bundle).map(|it| it.body).unwrap_or_default();
        let mut seen = HashSet::new();
        let lost = links::missing(&body, folder).into_iter().filter(|it| seen.insert(it.clone()));
        let lost: Vec<String> = lost.take(3).collect();
        if !lost.is_empty() {
            self.fetcher.events.warn(format!(
                "`{}` names paths that are not installed, such as {}",
                entry.name,
                lost.join(", ")
            ));
        }
    }
}
