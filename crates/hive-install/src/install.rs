//! Adds, updates and removes a project's skills, and keeps its lock file.

mod change;
mod entry;
mod import;
mod losses;
mod permissions;
mod settle;
mod transaction;

use std::collections::BTreeMap;
use std::path::Path;

use hive_admit::{Digest, Judgement, Origin};
use hive_core::{
    Error, ErrorKind, Manifest, RemoteFile, RemoteSkill, Result, Setting, SkillName, VersionRange,
};
use hive_io::blocking;
use hive_registry::content::folder_name;
use hive_registry::project::lock::{Entry, Lock};
use hive_registry::{Project, plugin};

pub use self::change::{Action, Change};
use self::entry::new_entry;
use self::settle::{PendingInstall, Reason};
use self::transaction::Transaction;
use crate::source::{Package, Place, SourceContents};
use crate::{Address, Fetcher, Installer};

/// Finishes an install that was killed at its last step. It blocks.
pub fn recover(project: &Project) -> Result<()> {
    if project.journal().exists() { Transaction::begin(project).map(drop) } else { Ok(()) }
}

impl Installer {
    pub(crate) async fn install(&self, source: &str, names: &[&str]) -> Result<Vec<Change>> {
        self.commit(self.fetch_source(source, names).await?).await
    }

    /// Installs a source's only skill or, if it has several, the one of this name.
    pub(crate) async fn install_one(&self, source: &str, name: &SkillName) -> Result<Vec<Change>> {
        let mut pending_installs = self.fetch_source(source, &[]).await?;
        if pending_installs.len() > 1 {
            let position =
                pending_installs.iter().position(|it| it.entry.name == *name).ok_or_else(|| {
                    let names = pending_installs.iter().map(|it| it.entry.name.as_str());
                    Error::unknown("skill", name.as_str(), names)
                        .context("the source has several skills")
                })?;
            pending_installs = vec![pending_installs.swap_remove(position)];
        }
        self.commit(pending_installs).await
    }

    async fn fetch_source(&self, source: &str, names: &[&str]) -> Result<Vec<PendingInstall>> {
        let mut address = Address::parse(source, Path::new(""))?;
        if matches!(&address.place, Place::Web(url) if url.as_str() != address.source()) {
            self.fetcher.events.warn(
                "the URL's credentials are kept out of hive.lock; for `sync` and `update` to have \
                 them, name it under `registries` in your own configuration",
            );
        }
        address = self.with_credentials(address);
        let wanted: Vec<String> = names
            .iter()
            .map(ToString::to_string)
            .chain(address.skill.take())
            .filter(|it| it != "*")
            .collect();
        if address.place == Place::Registry {
            address = self.registry_with(source.trim()).await?;
        }
        self.fetch(&address, &wanted).await
    }

    /// A lock file and a search result name a registry without them.
    fn with_credentials(&self, address: Address) -> Address {
        let is_bare = matches!(&address.place, Place::Web(url) if url.as_str() == address.source());
        match self.fetcher.registries.iter().find(|it| is_bare && it.source() == address.source()) {
            Some(registry) => Address { place: registry.place.clone(), ..address },
            None => address,
        }
    }

    pub(crate) async fn uninstall(&self, names: Vec<String>) -> Result<Vec<Change>> {
        let installer = self.clone();
        blocking(move || installer.take_out(&names)).await
    }

    pub(crate) async fn install_newest(&self, names: &[&str]) -> Result<Vec<Change>> {
        let lock = self.lock().await?;
        let mut entries = if names.is_empty() { lock.skills.iter().collect() } else { Vec::new() };
        for name in names {
            match lock.versions(&lock.folder_of(name)) {
                [] => {
                    return Err(Error::unknown(
                        "installed skill",
                        name,
                        lock.skills.iter().map(|it| it.name.as_str()),
                    ));
                }
                versions => entries.extend(versions),
            }
        }
        // An older version is there to stay what it is, unless it was asked for by a range.
        entries.retain(|it| it.range.is_some() || lock.versions(&it.folder()).first() == Some(it));
        let (mut pending_installs, mut gone) = (Vec::new(), Vec::new());
        for (address, entries) in self.by_source(entries, |it| it.reference.clone())? {
            let source_contents = self.fetcher.open_aloud(&address).await?;
            for old in entries {
                let in_update =
                    |it: Error| it.context(format_args!("cannot update `{}`", old.name));
                let Some(package) =
                    self.successor(&source_contents, old).await.map_err(in_update)?
                else {
                    let error = Error::new(ErrorKind::NotFound, "its source no longer has it")
                        .with_hint("it stays installed until `hive remove`");
                    gone.push(Change::new(old, Action::Held).held(in_update(error)));
                    continue;
                };
                let entry = new_entry(&package, &address, old.range.clone(), &self.project.base());
                pending_installs.push(PendingInstall {
                    entry: Entry { source: old.source.clone(), ..entry },
                    bundle: package.bundle,
                    fault: package.flaws.fault,
                    reason: Reason::Updates(old.digest),
                });
            }
        }
        Ok([self.commit(pending_installs).await?, gone].concat())
    }

    /// A skill that has taken another name is another skill, whose permissions nobody has seen.
    async fn successor(
        &self,
        source_contents: &SourceContents,
        old: &Entry,
    ) -> Result<Option<Package>> {
        let range = old.range.as_ref().map(|range| format!("@{range}")).unwrap_or_default();
        let own = old.own_name();
        // It may have moved within its source.
        for within in old.path.as_deref().map(Some).into_iter().chain([None]) {
            let qualified = plugin::qualified(&old.plugins, own).filter(|_| within.is_none());
            let name = qualified.as_ref().map_or(own, SkillName::as_str);
            let packages = match self
                .fetcher
                .select(source_contents, within, &[format!("{name}{range}")])
                .await
            {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                packages => packages?,
            };
            let is_same = |package: &Package| {
                let name = plugin::unqualified(&old.plugins, package.manifest.name.as_str());
                folder_name(name) == folder_name(own)
            };
            if let Some(package) = packages.into_iter().find(is_same) {
                return Ok(Some(package));
            }
        }
        Ok(None)
    }

    pub(crate) async fn install_locked(&self) -> Result<Vec<Change>> {
        let (lock, installer) = (self.lock().await?, self.clone());
        let entries = lock.skills.clone();
        let (found, imports) = blocking(move || {
            (
                entries.iter().map(|it| installer.at_hand(it)).collect::<Vec<_>>(),
                import::read(&installer.project.base()),
            )
        })
        .await;
        let (mut pending_installs, mut missing) = (Vec::new(), Vec::new());
        for (entry, bundle) in lock.skills.iter().zip(found) {
            match bundle {
                Some(bundle) => {
                    pending_installs.push(PendingInstall::of(entry, bundle, Reason::Locked));
                }
                None => missing.push(entry),
            }
        }
        for (address, entries) in self.by_source(missing, |it| it.commit.clone())? {
            let source_contents = self.fetcher.open_aloud(&address).await?;
            for entry in entries {
                let package = self
                    .pinned(&source_contents, entry)
                    .await
                    .map_err(|it| it.context(format_args!("cannot restore `{}`", entry.name)))?;
                pending_installs.push(PendingInstall::of(entry, package.bundle, Reason::Locked));
            }
        }
        for (name, address) in
            imports?.into_iter().filter(|it| lock.versions(&folder_name(&it.0)).is_empty())
        {
            let fetched = async { self.fetch(&address?, std::slice::from_ref(&name)).await };
            let fetched = fetched.await.map_err(|it| {
                it.context(format_args!("cannot import `{name}` from skills-lock.json"))
                    .with_hint(format!("add it from its source, with {}", Setting::Force))
            })?;
            pending_installs.extend(
                fetched.into_iter().map(|it| PendingInstall { reason: Reason::Imported, ..it }),
            );
        }
        let installer = self.clone();
        blocking(move || installer.settle(pending_installs, true)).await
    }

    /// The judgement on the skill of this name that an install has held back, if there is one.
    pub(crate) async fn held(&self, name: &str) -> Result<Option<Judgement>> {
        let (installer, name) = (self.clone(), name.to_owned());
        blocking(move || {
            let judge = |it: PendingInstall| {
                installer.admission.judge(&it.bundle, Vec::new(), Origin::Outside)
            };
            installer.held_install(&name)?.map(judge).transpose()
        })
        .await
    }

    /// Installs the content with this digest that was held back, as far as it is now allowed.
    pub(crate) async fn install_held(&self, name: &str, digest: Digest) -> Result<Vec<Change>> {
        let (installer, name) = (self.clone(), name.to_owned());
        blocking(move || {
            let held = installer.held_install(&name)?.filter(|it| it.entry.digest == digest);
            installer.settle(Vec::from_iter(held), false)
        })
        .await
    }

    fn held_install(&self, name: &str) -> Result<Option<PendingInstall>> {
        let held = Lock::read(&self.project.held_file())?;
        let pending =
            |entry: &Entry| Some(PendingInstall::of(entry, self.at_hand(entry)?, Reason::Added));
        Ok(held.versions(&held.folder_of(name)).first().and_then(pending))
    }

    async fn fetch(&self, address: &Address, wanted: &[String]) -> Result<Vec<PendingInstall>> {
        let source_contents = self.fetcher.open_aloud(address).await?;
        let packages =
            self.fetcher.select(&source_contents, address.path.as_deref(), wanted).await?;
        if packages.is_empty() {
            return Err(Error::new(
                ErrorKind::InvalidSkill,
                format!("there is no skill in {address}"),
            ));
        }
        let (base, mut wanted) = (self.project.base(), wanted.iter());
        let pending = |package: Package| {
            let range = wanted
                .next()
                .and_then(|it| VersionRange::split(it).ok()?.1)
                .map(|it| it.to_string());
            PendingInstall {
                entry: new_entry(&package, address, range, &base),
                bundle: package.bundle,
                fault: package.flaws.fault,
                reason: Reason::Added,
            }
        };
        Ok(packages.into_iter().map(pending).collect())
    }

    /// The content that an entry was installed with, and no other.
    async fn pinned(&self, source_contents: &SourceContents, entry: &Entry) -> Result<Package> {
        // The digest may be of the folder as it stands, with its litter and without its submodules.
        let mut fetchers = [self.fetcher.verbatim(), self.fetcher.clone()];
        if matches!(source_contents, SourceContents::Listed(_)) {
            // There the second try is a second download.
            fetchers.reverse();
        }
        let mut outcome = Ok(None);
        for fetcher in &fetchers {
            outcome = Self::locked(fetcher, source_contents, entry).await;
            if let Ok(found) = &mut outcome
                && let Some(package) = found.take_if(|it| it.bundle.digest() == entry.digest)
            {
                return Ok(package);
            }
        }
        Err(outcome?.and_then(|package| package.flaws.fault).unwrap_or_else(|| {
            let message = format!("its source no longer has the digest {}", entry.digest);
            Error::new(ErrorKind::InvalidSkill, message)
                .with_hint("`hive update` takes what is there now")
        }))
    }

    /// What a source has now at an entry's place.
    async fn locked(
        fetcher: &Fetcher,
        source_contents: &SourceContents,
        entry: &Entry,
    ) -> Result<Option<Package>> {
        Ok(match source_contents {
            SourceContents::Listed(remote) => {
                let is_listed = |it: &RemoteSkill| {
                    it.manifest.name == entry.name
                        && (it.manifest.version.is_none() || it.manifest.version == entry.version)
                };
                let listed = remote.offers().await?.into_iter().find(is_listed);
                // An index may have dropped the version, and still have its archive.
                let is_elsewhere = |url: &&String| {
                    listed
                        .as_ref()
                        .is_none_or(|it| it.parts.iter().all(|part| part.address != **url))
                };
                let archive = entry.url.as_ref().filter(is_elsewhere).map(|url| {
                    RemoteSkill::new(
                        Manifest::new(entry.name.clone(), ""),
                        vec![RemoteFile::new(None, url, None)],
                    )
                });
                let offer = archive.or(listed).ok_or_else(|| {
                    Error::new(ErrorKind::Unavailable, "its source no longer lists it")
                })?;
                Some(fetcher.download(&**remote, &offer).await?)
            }
            SourceContents::Files { .. } => fetcher
                .select(source_contents, entry.path.as_deref(), &[])
                .await?
                .into_iter()
                .next(),
        })
    }

    /// The first registry that has the name, so that a later one cannot take it over.
    async fn registry_with(&self, wanted: &str) -> Result<Address> {
        let (name, mut known) = (VersionRange::split(wanted)?.0, Vec::new());
        if self.fetcher.registries.is_empty() {
            return Err(Error::new(
                ErrorKind::Config,
                format!("there is no folder `{wanted}`, and no registry to look in"),
            )
            .with_hint(
                "name one under `registries` in hive.yaml, or write a repository as owner/repo",
            ));
        }
        for (address, (_, offers)) in
            self.fetcher.registries.iter().zip(self.fetcher.newest_offers().await)
        {
            known.extend(offers?.into_iter().map(|it| it.manifest.name));
            if known.iter().any(|it| *it == name) {
                return Ok(address.clone());
            }
        }
        Err(Error::unknown("skill", name, known.iter().map(SkillName::as_str)))
    }

    fn by_source<'a>(
        &self,
        entries: Vec<&'a Entry>,
        reference: impl Fn(&Entry) -> Option<String>,
    ) -> Result<Vec<(Address, Vec<&'a Entry>)>> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in entries {
            groups.entry((&entry.source, reference(entry))).or_default().push(entry);
        }
        let base = self.project.base();
        let address = |source: &str, reference| {
            Address { reference, ..self.with_credentials(Address::parse(source, &base)?) }.checked()
        };
        groups
            .into_iter()
            .map(|((source, reference), entries)| Ok((address(source, reference)?, entries)))
            .collect()
    }

    async fn lock(&self) -> Result<Lock> {
        let project = self.project.clone();
        blocking(move || recover(&project).and_then(|()| Lock::read(project.lock_file()))).await
    }

    async fn commit(&self, pending_installs: Vec<PendingInstall>) -> Result<Vec<Change>> {
        let installer = self.clone();
        blocking(move || installer.settle(pending_installs, false)).await
    }
}
