//! What the snapshots of one registry share, so that each new one redoes only what has changed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use hive_admit::Origin;
use hive_core::{Error, Events, Matcher, Result, Skill, State};
use moka::future::Cache;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::examples::Examples;
use crate::finder::{Inventory, Records};
use crate::gate::CachedAdmission;
use crate::record::Record;
use crate::vectors::Vectors;
use crate::versions::{self, Version};
use crate::words::LexicalIndex;
use crate::{Admission, Finder, Project, store};

const RECORDS_FILE: &str = "skills";
const WORDS_FILE: &str = "words";

pub(crate) struct Loader {
    pub(crate) finder: Finder,
    pub(crate) matcher: Arc<dyn Matcher>,
    pub(crate) vectors: Option<Arc<Vectors>>,
    pub(crate) examples: Arc<Examples>,
    pub(crate) events: Events,
    /// The folder for these roots' index.
    pub(crate) stored: Option<PathBuf>,
    /// The folder for copies of skills.
    pub(crate) copies: PathBuf,
    /// Whether each snapshot has a copy of every skill, for the runs that outlast it.
    pub(crate) keeps_versions: bool,
    pub(crate) admission: Admission,
    /// Those whose lock files tell which skills were installed.
    pub(crate) projects: Arc<[Project]>,
    /// By path, kept copy and workspace, on which a skill's links depend.
    pub(crate) cached_admissions:
        Cache<(PathBuf, Option<PathBuf>, Option<String>), Arc<CachedAdmission>>,
    pub(crate) latest_words: Mutex<Option<Arc<LexicalIndex>>>,
    pub(crate) has_unsaved_records: AtomicBool,
}

impl Loader {
    /// The first scan. The stored index loads meanwhile.
    pub(crate) fn first_inventory(&self) -> Result<Arc<Inventory>> {
        let load_words =
            || LexicalIndex::load(&self.stored.as_ref()?.join(WORDS_FILE), &*self.matcher);
        let (inventory, words) =
            rayon::join(|| self.inventory(&self.load_records(), None), load_words);
        *self.latest_words.lock() = words.map(Arc::new);
        inventory
    }

    pub(crate) fn inventory(
        &self,
        known: &Records,
        earlier: Option<&Inventory>,
    ) -> Result<Arc<Inventory>> {
        let mut inventory =
            self.finder.inventory(known, self.keeps_versions || self.stored.is_some())?;
        if self.keeps_versions {
            self.keep_versions(&mut inventory, earlier);
        }
        let is_new = |(folder, record): (_, &Arc<Record>)| {
            record.is_worth_saving()
                && known.get(folder).is_none_or(|old| !Arc::ptr_eq(old, record))
        };
        self.has_unsaved_records.fetch_or(inventory.records.iter().any(is_new), Ordering::Relaxed);
        Ok(Arc::new(inventory))
    }

    /// The skills that routing may pick, and their index, which is stored if it has changed.
    pub(crate) fn index(&self, inventory: &Inventory) -> (Vec<Arc<Skill>>, Arc<LexicalIndex>) {
        let routable = inventory.catalog.skills().filter(|skill| skill.manifest().model_invocable);
        let skills = self.with_digests(inventory, routable);

        let mut latest = self.latest_words.lock();
        let words = match latest.clone() {
            Some(words) if words.is_of(&skills) => words,
            earlier => {
                let body = |skill: &Skill| self.body(inventory, skill);
                let words = LexicalIndex::new(&*self.matcher, earlier.as_deref(), &skills, body);
                if let Some(folder) = &self.stored {
                    words.save(&folder.join(WORDS_FILE));
                }
                self.has_unsaved_records.store(true, Ordering::Relaxed);
                Arc::new(words)
            }
        };
        *latest = Some(Arc::clone(&words));
        self.save_records(&inventory.records);
        (skills.into_iter().map(|(skill, _)| skill).collect(), words)
    }

    /// The same for some of those skills, out of the index of them all.
    pub(crate) fn index_some<'a>(
        &self,
        inventory: &Inventory,
        skills: impl Iterator<Item = &'a Arc<Skill>>,
        all: &LexicalIndex,
    ) -> (Vec<Arc<Skill>>, LexicalIndex) {
        let skills = self.with_digests(inventory, skills);
        let body = |skill: &Skill| self.body(inventory, skill);
        let words = LexicalIndex::new(&*self.matcher, Some(all), &skills, body);
        (skills.into_iter().map(|(skill, _)| skill).collect(), words)
    }

    /// Asks each remote source for its listing.
    pub(crate) async fn refresh_mirrors(&self, is_forced: bool) {
        futures::future::join_all(self.finder.mirrors().map(|it| it.refresh(is_forced))).await;
    }

    fn keep_versions(&self, inventory: &mut Inventory, earlier: Option<&Inventory>) {
        let version = |skill: &Arc<Skill>| {
            let folder = skill.folder().as_os_str();
            let known = earlier.and_then(|it| it.versions.get(folder)).filter(|it| it.is_current());
            let version = known.cloned().or_else(|| {
                let failed =
                    |cause: &Error| tracing::warn!(skill = %skill.name(), %cause, "used in place");
                self.keep_version(skill, self.provenance(skill).origin)
                    .inspect_err(failed)
                    .ok()
                    .map(Arc::new)
            });
            Some((folder.to_owned(), version?))
        };
        let usable = inventory.catalog.all().par_iter().filter(|it| {
            !matches!(it.state(), State::Unavailable(_))
                && self.finder.is_editable(it)
                && !writes_to_itself(it)
        });
        inventory.versions = usable.filter_map(version).collect();
    }

    pub(crate) fn keep_version(&self, skill: &Skill, origin: Origin) -> Result<Version> {
        let began = SystemTime::now();
        let active = self.finder.open(skill)?;
        let copies = fs::create_dir_all(&self.copies).and_then(|()| self.copies.canonicalize());
        let copies = copies.map_err(|cause| Error::io("write in", &self.copies, &cause))?;
        store::prune_hourly(&copies, versions::COPY_LIFE);
        Version::keep(&active, origin, &copies, began)
            .map_err(|cause| Error::io("copy", skill.folder(), &cause))
    }

    fn with_digests<'a>(
        &self,
        inventory: &Inventory,
        skills: impl Iterator<Item = &'a Arc<Skill>>,
    ) -> Vec<(Arc<Skill>, u128)> {
        let examples = self.examples.written();
        let with_digest = |skill: &Arc<Skill>| {
            let record = inventory.records.get(skill.folder().as_os_str())?;
            Some((Arc::clone(skill), record.digest ^ examples.digest(skill.manifest())))
        };
        skills.filter_map(with_digest).collect()
    }

    /// The text to index after a skill's metadata. `None` if the skill has changed since it was listed.
    fn body(&self, inventory: &Inventory, skill: &Skill) -> Option<String> {
        let record = inventory.records.get(skill.folder().as_os_str())?;
        let (now, mut body) = self.finder.parse(&record.folder);
        if let Some(examples) = self.examples.written().get(skill.manifest()) {
            body.insert_str(0, &format!("{examples}\n"));
        }
        (now.digest == record.digest).then_some(body)
    }

    fn load_records(&self) -> Records {
        let by_folder = |records: Vec<Arc<Record>>, _: &[u8]| {
            Some(records.into_iter().map(|it| (it.folder.clone().into(), it)).collect())
        };
        let file = self.stored.as_ref().map(|folder| folder.join(RECORDS_FILE));
        file.and_then(|file| store::load(&file, by_folder)).unwrap_or_default()
    }

    fn save_records(&self, records: &Records) {
        let Some(folder) = &self.stored else { return };
        if self.has_unsaved_records.swap(false, Ordering::Relaxed) {
            let records: Vec<_> = records.values().filter(|it| it.is_worth_saving()).collect();
            store::save(&folder.join(RECORDS_FILE), &records, &[]);
            if let Some(indexes) = folder.parent() {
                store::prune(indexes, store::UNUSED_LIFE);
            }
        }
    }
}

/// Such a skill keeps its state in its folder, and would lose it with each copy.
pub(crate) fn writes_to_itself(skill: &Skill) -> bool {
    let mut writes = skill.manifest().permissions.iter().flat_map(|it| &it.write);
    writes.any(|path| Path::new(path).starts_with(skill.folder()))
}
