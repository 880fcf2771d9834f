//! From a skill in the catalog to one that may be used.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hive_admit::{Bundle, Digest, File, Finding, Judgement, Origin, Risk};
use hive_core::{ActiveSkill, Admitted, Error, ErrorKind, Result, Skill};
use hive_io::blocking;

use crate::linked::Linked;
use crate::loader::{Loader, writes_to_itself};
use crate::project::edits::is_unedited;
use crate::skill_paths::{SkillPaths, WalkScope};
use crate::stamp::Fingerprint;
use crate::versions::Version;
use crate::{Project, content};

/// A skill that was admitted, and stays so while none of these paths changes.
pub(crate) struct CachedAdmission {
    admitted: Admitted,
    fingerprint: Fingerprint,
    /// The copy that was made for it.
    version: Option<Version>,
}

/// A skill, and the judgements on it and on each path that it links to.
struct Examined {
    active: ActiveSkill,
    judgement: Judgement,
    links: Vec<(PathBuf, Judgement)>,
    fingerprint: Fingerprint,
    version: Option<Version>,
}

pub(crate) struct Provenance {
    pub(crate) origin: Origin,
    /// The digest that it was installed or downloaded with.
    pub(crate) pin: Option<Digest>,
}

impl Loader {
    pub(crate) async fn admit(
        self: Arc<Self>,
        skill: Arc<Skill>,
        kept: Option<Arc<Version>>,
    ) -> Result<Admitted> {
        let copy = kept.as_ref().map(|it| it.copy.skill().path().to_owned());
        let key = (skill.path().to_owned(), copy, self.finder.workspace.clone());
        if let Some(cached) = self.cached_admissions.get(&key).await {
            if let Some(admitted) =
                blocking(move || cached.holds().then(|| cached.admitted.clone())).await
            {
                return Ok(admitted);
            }
            self.cached_admissions.invalidate(&key).await;
        }
        let loader = Arc::clone(&self);
        let cached = self
            .cached_admissions
            .try_get_with(
                key,
                blocking(move || loader.admit_uncached(&skill, kept.as_deref()).map(Arc::new)),
            )
            .await;
        // The cache evicts only when it is told to or now and then, and its size is a promise.
        self.cached_admissions.run_pending_tasks().await;
        Ok(cached.map_err(Arc::unwrap_or_clone)?.admitted.clone())
    }

    /// The judgement on a skill, and then those on the paths that it links to.
    pub(crate) fn judgements(
        &self,
        skill: &Skill,
        kept: Option<&Version>,
    ) -> Result<Vec<Judgement>> {
        let Examined { judgement, links, .. } = self.examine(skill, kept)?;
        Ok([judgement].into_iter().chain(links.into_iter().map(|it| it.1)).collect())
    }

    pub(crate) fn provenance(&self, skill: &Skill) -> Provenance {
        if self.finder.is_stored(skill) {
            return Provenance { origin: Origin::Outside, pin: content::pin(skill.folder()) };
        }
        let real = skill.folder().canonicalize().unwrap_or_default();
        let around = real
            .ancestors()
            .skip(3)
            .take(4)
            .map(|folder| Project::at(folder, &self.admission.home));
        let installed =
            self.projects.iter().cloned().chain(around).find_map(|it| it.provenance(&real));
        installed.unwrap_or_else(|| Provenance { origin: self.finder.origin(skill), pin: None })
    }

    fn admit_uncached(&self, skill: &Skill, kept: Option<&Version>) -> Result<CachedAdmission> {
        tracing::debug!(skill = %skill.name(), "loading a body");
        let Examined { active, judgement, links, fingerprint, version } =
            self.examine(skill, kept)?;
        let (name, mut open) = (skill.name(), Vec::new());
        for (link, judgement) in links {
            match judgement.findings().first().filter(|_| !judgement.allows()) {
                Some(finding) => self.events.warn(format!(
                    "`{name}` may not read a path that it names until you approve it: {finding}"
                )),
                None => open.push(link),
            }
        }
        if let Some(finding) = judgement.warning() {
            self.events
                .warn(format!("the skill `{name}` is allowed because it is your own: {finding}"));
        }
        Ok(CachedAdmission {
            admitted: judgement.admit(active.with_links(open))?,
            fingerprint,
            version,
        })
    }

    /// A skill from outside is judged in a copy and used from there, so it cannot change in between.
    fn examine(&self, skill: &Skill, kept: Option<&Version>) -> Result<Examined> {
        let (began, Provenance { origin, pin }) = (SystemTime::now(), self.provenance(skill));
        let unscanned = |cause: &dyn std::fmt::Display| {
            Error::new(
                ErrorKind::Refused,
                format!("the skill `{}` could not be scanned: {cause}", skill.name()),
            )
        };
        let needs_copy = kept.is_none()
            && self.finder.is_editable(skill)
            && (origin == Origin::Outside || has_linked_files(skill));
        let version = needs_copy.then(|| self.keep_version(skill, origin)).transpose();
        let version =
            version.map_err(|it| if it.kind() == ErrorKind::Io { unscanned(&it) } else { it })?;
        let active = match kept.or(version.as_ref()) {
            Some(version) => self.finder.open_copy(version)?,
            None => self.finder.open(skill)?,
        };

        let locks = self.projects.iter().map(Project::lock_file);
        let mut paths: Vec<PathBuf> = locks
            .chain([self.admission.trust_store.file(), active.skill().folder()])
            .map(Into::into)
            .collect();
        let mut judge = |top: &Path, pin: Option<Digest>| {
            let top = top.canonicalize().map_err(|cause| unscanned(&cause))?;
            let skill_paths = SkillPaths::of([&top], WalkScope::of(origin), &Linked::default())
                .map_err(|cause| unscanned(&cause))?;
            let (bundle, mut findings) = skill_paths.read(&top)?;
            // An approval is of a digest, which says nothing of a file that could not be read.
            if let Some(finding) = findings.first().filter(|_| origin == Origin::Outside) {
                return Err(unscanned(finding));
            }
            if pin.is_some_and(|pin| !is_unedited(&bundle, pin)) {
                let message = "the skill has changed from what hive.lock pins; `hive sync` restores it, \
                               or says what that would delete";
                findings.push(Finding::new("pin", Risk::Medium, "SKILL.md", 1, message));
            }
            paths.extend(skill_paths.paths());
            self.admission.judge(&bundle, findings, origin)
        };
        let judgement = if self.finder.is_defined(skill) {
            self.admission.judge(
                &Bundle::new([("SKILL.md".into(), File::plain(active.body()))])?,
                Vec::new(),
                origin,
            )?
        } else {
            judge(active.skill().folder(), pin)?
        };
        let links = active
            .links()
            .iter()
            .map(|link| Ok((link.clone(), judge(link, None)?)))
            .collect::<Result<_>>()?;
        Ok(Examined {
            active,
            judgement,
            links,
            fingerprint: Fingerprint::new(paths.into_iter(), began),
            version,
        })
    }
}

/// A script is confined to its skill's folder, so one of the user's own then runs from a copy too.
fn has_linked_files(skill: &Skill) -> bool {
    let Ok(real) = skill.folder().canonicalize() else { return false };
    let skill_paths = SkillPaths::of([&real], WalkScope::Own, &Linked::of(&real, Origin::Own));
    !writes_to_itself(skill) && skill_paths.is_ok_and(|it| it.is_whole && it.has_followed())
}

impl CachedAdmission {
    fn holds(&self) -> bool {
        self.fingerprint.holds() && self.version.as_ref().is_none_or(Version::is_current)
    }
}
