use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::{Diagnostic, Error, ErrorKind, Manifest, SkillName, Version, VersionRange};

/// The metadata of every known skill, and what was wrong with the ones that are missing.
#[derive(Debug, Default)]
pub struct Catalog {
    all: Vec<Arc<Skill>>,
    active: BTreeMap<SkillName, Arc<Skill>>,
    diagnostics: Vec<Diagnostic>,
    by_intent: OnceLock<BTreeMap<String, Vec<Arc<Skill>>>>,
}

impl Catalog {
    /// A catalog of these skills. At most one of each name may be [`State::Active`].
    pub fn new(skills: impl IntoIterator<Item = Skill>, diagnostics: Vec<Diagnostic>) -> Self {
        let mut all: Vec<Arc<Skill>> = skills.into_iter().map(Arc::new).collect();
        all.sort_by(|a, b| a.name().cmp(b.name()));
        let active = all
            .iter()
            .filter(|skill| skill.state == State::Active)
            .map(|skill| (skill.name().clone(), Arc::clone(skill)))
            .collect();
        Self { all, active, diagnostics, by_intent: OnceLock::new() }
    }

    /// The skills that can be used, by name.
    pub fn skills(&self) -> impl ExactSizeIterator<Item = &Arc<Skill>> {
        self.active.values()
    }

    /// The shadowed and unavailable skills too, by name.
    pub fn all(&self) -> &[Arc<Skill>] {
        &self.all
    }

    /// What the skills' authors should know.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The usable skills that have an intent of this name.
    pub fn offering(&self, intent: &str) -> &[Arc<Skill>] {
        let by_intent = self.by_intent.get_or_init(|| {
            let mut by_intent = BTreeMap::<_, Vec<_>>::new();
            for skill in self.skills() {
                for intent in &skill.manifest.intents {
                    by_intent.entry(intent.name.clone()).or_default().push(Arc::clone(skill));
                }
            }
            by_intent
        });
        by_intent.get(intent).map_or(&[], Vec::as_slice)
    }

    /// The usable skill of this name.
    pub fn get(&self, name: &str) -> Option<&Arc<Skill>> {
        self.active.get(name)
    }

    /// The same or, for `name@range`, the newest version in the range. Failing that, it is the newest
    /// whose `compatibility` lets it stand in.
    pub fn select(&self, wanted: &str) -> Option<&Arc<Skill>> {
        let (None, Ok((name, range))) = (self.get(wanted), VersionRange::split(wanted)) else {
            return self.get(wanted);
        };
        let Some(range) = range else { return self.get(name) };
        let newest = |fits: &dyn Fn(&Manifest) -> bool| {
            let usable =
                self.namesakes(name).iter().filter(|it| !matches!(it.state, State::Unavailable(_)));
            // Of equals this takes the last, and the strongest root's comes first.
            usable
                .rev()
                .filter(|it| fits(&it.manifest))
                .max_by_key(|it| it.manifest.version.as_deref().and_then(Version::parse))
        };
        newest(&|it| range.contains(it.version.as_deref()))
            .or_else(|| newest(&|it| range.accepts_stand_in(it.stands_in_for.as_deref())))
    }

    fn namesakes(&self, name: &str) -> &[Arc<Skill>] {
        let from = &self.all[self.all.partition_point(|it| it.name().as_str() < name)..];
        &from[..from.partition_point(|it| *it.name() == name)]
    }

    /// Why [`Catalog::select`] finds nothing: the skill is unavailable, broken, misspelt or too old.
    pub fn explain_missing(&self, wanted: &str) -> Error {
        let name = wanted
            .rsplit_once('@')
            .map(|it| it.0)
            .filter(|it| !self.namesakes(it).is_empty())
            .unwrap_or(wanted);
        if self.get(name).is_some() {
            let versions = self.namesakes(name).iter().map(|it| it.manifest());
            return VersionRange::split(wanted)
                .err()
                .unwrap_or_else(|| Error::no_version(wanted, versions));
        }
        let mut namesakes = self.namesakes(name).iter();
        if let Some(reason) = namesakes.find_map(|skill| skill.state.reason()) {
            let message = format!("the skill `{name}` is unavailable: {reason}");
            return Error::new(ErrorKind::Unavailable, message);
        }
        let in_its_folder = |path: &Path| path.parent().is_some_and(|dir| dir.ends_with(name));
        let mut faults = self.diagnostics.iter().filter(|fault| fault.is_error());
        match faults.find(|fault| !name.is_empty() && in_its_folder(&fault.path)) {
            Some(fault) => Error::new(ErrorKind::InvalidSkill, fault.to_string())
                .context(format_args!("the skill `{name}` did not load")),
            None => Error::unknown("skill", name, self.active.keys().map(SkillName::as_str)),
        }
    }
}

/// A skill's manifest, and where it was found.
#[derive(Debug, Clone)]
pub struct Skill {
    manifest: Arc<Manifest>,
    path: PathBuf,
    root: PathBuf,
    state: State,
}

impl Skill {
    /// A usable skill whose SKILL.md (or lone skill.json) is at `path`, somewhere under `root`.
    pub fn new(
        manifest: impl Into<Arc<Manifest>>,
        path: impl Into<PathBuf>,
        root: impl Into<PathBuf>,
    ) -> Self {
        Self {
            manifest: manifest.into(),
            path: path.into(),
            root: root.into(),
            state: State::Active,
        }
    }

    /// The same skill in another state.
    #[must_use]
    pub fn with_state(mut self, state: State) -> Self {
        self.state = state;
        self
    }

    /// The same skill with its SKILL.md at another path.
    #[must_use]
    pub fn moved_to(self, path: PathBuf) -> Self {
        Self { path, ..self }
    }

    /// The skill's name.
    pub fn name(&self) -> &SkillName {
        &self.manifest.name
    }

    /// What the skill says about itself.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Its SKILL.md, or its skill.json where that stands alone.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.root)
    }

    /// The skill root that it was found under.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether it can be used.
    pub fn state(&self) -> &State {
        &self.state
    }
}

/// Whether a skill can be used.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It can.
    Active,
    /// The skill of the same name at this path is used in its place.
    Shadowed(PathBuf),
    /// Not here, for this reason.
    Unavailable(String),
}

impl State {
    /// `active`, `shadowed` or `unavailable`.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Shadowed(_) => "shadowed",
            Self::Unavailable(_) => "unavailable",
        }
    }

    /// Why the skill cannot be used.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Active => None,
            Self::Shadowed(winner) => Some(format!("{} is used in its place", winner.display())),
            Self::Unavailable(reason) => Some(reason.clone()),
        }
    }
}
