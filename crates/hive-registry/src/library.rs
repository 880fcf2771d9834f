//! What the snapshots of one registry share, so that each new one redoes only what has changed.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use hive_core::{ActiveSkill, Events, Matcher, Result, Skill};
use moka::future::Cache;

use crate::record::Record;
use crate::scanner::{Keep, Records, Survey};
use crate::vectors::Vectors;
use crate::versions::{self, Bodies};
use crate::words::Words;
use crate::{Scanner, blocking, store};

const RECORDS_FILE: &str = "skills";
const WORDS_FILE: &str = "words";

pub(crate) struct Library {
    pub(crate) scanner: Scanner,
    pub(crate) matcher: Arc<dyn Matcher>,
    pub(crate) vectors: Option<Arc<Vectors>>,
    pub(crate) events: Events,
    /// The folder for these roots' index.
    pub(crate) stored: Option<PathBuf>,
    /// Earlier bodies, and the folder for copies, if skills are reloaded.
    pub(crate) versions: Option<(Arc<Bodies>, PathBuf)>,
    /// By path, digest and workspace, on which a skill's links depend.
    pub(crate) opened: Cache<(PathBuf, Option<u128>, Option<String>), ActiveSkill>,
    pub(crate) latest_words: Mutex<Option<Arc<Words>>>,
    pub(crate) has_unsaved_records: AtomicBool,
}

impl Library {
    /// The first scan. The stored index loads meanwhile.
    pub(crate) fn first_survey(&self) -> Result<Arc<Survey>> {
        // Stored records have no bodies, so a host that keeps those starts by reading every skill.
        let known =
            || if self.versions.is_some() { Records::default() } else { self.load_records() };
        let load_words = || Words::load(&self.stored.as_ref()?.join(WORDS_FILE), &*self.matcher);
        let (survey, words) = rayon::join(|| self.survey(&known()), load_words);
        *self.latest_words.lock().unwrap_or_else(PoisonError::into_inner) = words.map(Arc::new);
        survey
    }

    pub(crate) fn survey(&self, known: &Records) -> Result<Arc<Survey>> {
        let bodies = self.versions.as_ref().map(|(bodies, _)| &**bodies);
        let keep = Keep { stamps: bodies.is_some() || self.stored.is_some(), bodies };
        let survey = self.scanner.survey(known, keep)?;
        let is_new = |(folder, record): (_, &Arc<Record>)| {
            record.is_worth_saving()
                && known.get(folder).is_none_or(|old| !Arc::ptr_eq(old, record))
        };
        self.has_unsaved_records.fetch_or(survey.records.iter().any(is_new), Ordering::Relaxed);
        Ok(Arc::new(survey))
    }

    /// The skills that routing may pick, and their index, which is stored if it has changed.
    pub(crate) fn index(&self, survey: &Survey) -> (Vec<Arc<Skill>>, Arc<Words>) {
        let record = |skill: &Skill| survey.records.get(skill.folder().as_os_str());
        let routable = survey.catalog.skills().filter(|skill| skill.manifest().model_invocable);
        let skills: Vec<_> =
            routable.filter_map(|it| Some((Arc::clone(it), record(it)?.digest))).collect();

        let mut latest = self.latest_words.lock().unwrap_or_else(PoisonError::into_inner);
        let words = match latest.clone() {
            Some(words) if words.is_of(&skills) => words,
            earlier => {
                let body = |skill: &Skill| self.body(record(skill)?);
                let words = Words::new(&*self.matcher, earlier.as_deref(), &skills, body);
                if let Some(folder) = &self.stored {
                    words.save(&folder.join(WORDS_FILE));
                }
                self.has_unsaved_records.store(true, Ordering::Relaxed);
                Arc::new(words)
            }
        };
        *latest = Some(Arc::clone(&words));
        self.save_records(&survey.records);
        (skills.into_iter().map(|(skill, _)| skill).collect(), words)
    }

    /// Opens the version in `record` if that was kept, and else the one on disk.
    pub(crate) async fn open(
        self: Arc<Self>,
        skill: Arc<Skill>,
        record: Option<Arc<Record>>,
    ) -> Result<ActiveSkill> {
        let key = (
            skill.path().to_owned(),
            record.as_ref().map(|it| it.digest),
            self.scanner.workspace.clone(),
        );
        let library = Arc::clone(&self);
        let load = blocking(move || {
            tracing::debug!(skill = %skill.name(), "loading a body");
            let active =
                match record.map(|it| library.open_kept(&skill, &it)).transpose()?.flatten() {
                    Some(kept) => kept,
                    None => library.scanner.open(&skill)?,
                };
            let is_editable = library.scanner.embedded(active.skill().folder()).is_none();
            let copies = library.versions.iter().filter(|_| is_editable);
            Ok(copies.fold(active, |active, (_, copies)| versions::freeze(active, copies)))
        });
        // No record tells of a change to a skill's other files.
        if self.versions.is_some() {
            return load.await;
        }
        if let Some(cached) = self.opened.get(&key).await {
            return Ok(cached);
        }
        let opened = self.opened.try_get_with(key, load).await;
        // The cache evicts only when it is told to or now and then, and its size is a promise.
        self.opened.run_pending_tasks().await;
        opened.map_err(Arc::unwrap_or_clone)
    }

    /// `None` too for an edited skill that has other files, since those are at their new version.
    fn open_kept(&self, skill: &Arc<Skill>, record: &Record) -> Result<Option<ActiveSkill>> {
        let Some(body) = self.kept_body(record) else { return Ok(None) };
        let kept = self.scanner.open_with(Arc::clone(skill), body)?;
        let is_whole = kept.files().is_empty() || record.is_current(SystemTime::now());
        Ok(is_whole.then_some(kept))
    }

    fn body(&self, record: &Record) -> Option<String> {
        self.kept_body(record).or_else(|| {
            let (now, body) = self.scanner.parse(&record.folder);
            (now.digest == record.digest).then_some(body)
        })
    }

    fn kept_body(&self, record: &Record) -> Option<String> {
        self.versions.as_ref()?.0.get(record.content.as_ref()?.body?)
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
            folder
                .parent()
                .into_iter()
                .for_each(|indexes| store::prune(indexes, store::UNUSED_LIFE));
        }
    }
}
