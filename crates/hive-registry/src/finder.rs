use std::ffi::OsString;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashMap;
use hive_core::{Catalog, Diagnostic, Parser, Result, Skill, SkillFiles, State};
use xxhash_rust::xxh3::Xxh3Default;

use crate::availability;
use crate::embedded::Embedded;
use crate::merge::{Candidate, merge};
use crate::read::{Listing, unreadable};
use crate::record::Record;
use crate::root::{self, Kind, Root};
use crate::versions::Version;
use crate::walk::{self, Found, Walk};

/// Reads skills from their roots. Every call blocks; [`Registry`](crate::Registry) does not.
pub struct Finder {
    pub(crate) roots: Vec<Root>,
    pub(crate) parser: Arc<dyn Parser>,
    pub(crate) workspace: Option<String>,
    in_container: bool,
}

/// By folder.
pub(crate) type Records = HashMap<OsString, Arc<Record>>;

/// What one scan found.
pub(crate) struct Inventory {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) records: Records,
    /// By folder, if skills are reloaded.
    pub(crate) versions: HashMap<OsString, Arc<Version>>,
}

impl Inventory {
    /// Whether nothing has changed: no file, no stamp, and no skill's availability.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let (own, others) = (self.catalog.all().iter(), other.catalog.all().iter());
        self.records.len() == other.records.len()
            && self
                .records
                .iter()
                .all(|(key, it)| other.records.get(key).is_some_and(|other| it.is_same(other)))
            && self.versions.iter().all(|(key, it)| {
                other.versions.get(key).is_some_and(|other| Arc::ptr_eq(it, other))
            })
            && own.map(|it| it.state()).eq(others.map(|it| it.state()))
            && self.catalog.diagnostics() == other.catalog.diagnostics()
    }
}

impl Finder {
    /// A finder of these roots, the strongest first. It reads nothing yet.
    pub fn new(roots: Vec<Root>, parser: Arc<dyn Parser>) -> Self {
        Self { roots, parser, workspace: None, in_container: false }
    }

    /// Whether scripts run in a container, where the host's system and programs do not count.
    #[must_use]
    pub fn in_container(self, in_container: bool) -> Self {
        Self { in_container, ..self }
    }

    /// Makes the skills of this workspace available too.
    #[must_use]
    pub fn workspace(self, workspace: Option<String>) -> Self {
        Self { workspace, ..self }
    }

    /// The files of every skill, broken or shadowed too, and what was met on the way.
    pub fn files(&self) -> Result<(Vec<SkillFiles>, Vec<Diagnostic>)> {
        let (mut walk, mut found) = (Walk::default(), Vec::new());
        for root in &self.roots {
            let read = |folder: &Path, listing: Option<&Listing>| self.read(folder, listing);
            found.extend(
                self.under(root, &mut walk, |_| None, read)?.into_iter().flat_map(|it| it.1),
            );
        }
        let files =
            found.into_iter().filter_map(|it| it.map_err(|it| walk.diagnostics.push(it)).ok());
        Ok((files.collect(), walk.diagnostics))
    }

    /// Finds every skill, and reads those whose record in `known` is missing or out of date.
    pub(crate) fn inventory(&self, known: &Records, stamps: bool) -> Result<Inventory> {
        self.inventory_roots(&self.roots, known, stamps)
    }

    /// Looks first in each root's folder of that name, which spares the scan of that root and the rest.
    pub(crate) fn find(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        let is_folder_name =
            Path::new(name).file_name().is_some_and(|it| it == name && !walk::is_ignored(it));
        for root in &self.roots {
            if let Kind::Folder { path, required } = &root.0
                && let Some(root) = root::resolve(path, *required)?.filter(|_| is_folder_name)
                && !walk::is_skill(&root, &*self.parser)
                && walk::is_skill(&root.join(name), &*self.parser)
                && let Some(skill) = self.skill(&self.parse(&root.join(name)).0, &root)
                && *skill.name() == name
                && *skill.state() == State::Active
            {
                return Ok(Some(Arc::new(skill)));
            }
            let inventory =
                self.inventory_roots(std::slice::from_ref(root), &Records::default(), false)?;
            if let Some(skill) = inventory.catalog.get(name) {
                return Ok(Some(Arc::clone(skill)));
            }
        }
        Ok(None)
    }

    /// The record and the body of a skill as it is now.
    pub(crate) fn parse(&self, folder: &Path) -> (Record, String) {
        self.parse_listed(folder, None)
    }

    fn parse_listed(&self, folder: &Path, listing: Option<&Listing>) -> (Record, String) {
        let defined = self.roots.iter().find_map(|root| match &root.0 {
            Kind::Defined(skills) => skills.get(folder).cloned(),
            Kind::Mirror(mirror) => mirror.listed(folder),
            _ => None,
        });
        match defined {
            Some(parsed) => Record::defined(folder, &parsed),
            None => Record::parse(folder, self.read(folder, listing), &*self.parser),
        }
    }

    pub(crate) fn skill(&self, record: &Record, root: &Path) -> Option<Skill> {
        let content = record.content.as_ref()?;
        let obstacle =
            availability::obstacle(&content.manifest, self.workspace.as_deref(), self.in_container);
        let skill = Skill::new(Arc::clone(&content.manifest), &content.path, root);
        Some(skill.with_state(obstacle.map_or(State::Active, State::Unavailable)))
    }

    pub(crate) fn embedded(&self, folder: &Path) -> Option<&Embedded> {
        self.roots.iter().find_map(|root| match &root.0 {
            Kind::Embedded(embedded) if folder.starts_with(&embedded.folder) => Some(&**embedded),
            _ => None,
        })
    }

    /// A name for what this finder finds. `None` if its parser's results may not be stored.
    pub(crate) fn key(&self) -> Option<String> {
        let mut hasher = Xxh3Default::new();
        (self.parser.version()?, self.parser.files(), &self.workspace).hash(&mut hasher);
        for root in &self.roots {
            match &root.0 {
                Kind::Folder { path, .. } => path.canonicalize().ok().hash(&mut hasher),
                Kind::Embedded(embedded) => embedded.folder.hash(&mut hasher),
                Kind::Defined(skills) => skills.len().hash(&mut hasher),
                Kind::Spares(project) => project.lock_file().hash(&mut hasher),
                Kind::Mirror(mirror) => mirror.root().hash(&mut hasher),
            }
        }
        Some(format!("{:016x}", hasher.digest()))
    }

    fn inventory_roots(&self, roots: &[Root], known: &Records, stamps: bool) -> Result<Inventory> {
        let now = SystemTime::now();
        let recall =
            |folder: &Path| known.get(folder.as_os_str()).filter(|it| it.is_current(now)).cloned();
        let load = |folder: &Path, listing: Option<&Listing>| {
            let (mut record, _) = self.parse_listed(folder, listing);
            if let Some(listing) = listing.filter(|_| stamps) {
                tracing::debug!(folder = %folder.display(), "reading");
                record.fingerprint(listing.nested(&*self.parser), now);
            }
            Arc::new(record)
        };
        let mut walk = Walk::default();
        let (mut records, mut candidates, mut faults) =
            (Records::default(), Vec::new(), Vec::new());
        let mut members_by_root = HashMap::default();
        for (rank, root) in roots.iter().enumerate() {
            let is_spare = matches!(root.0, Kind::Spares(_) | Kind::Mirror(_));
            let Some((root, found)) = self.under(root, &mut walk, recall, load)? else { continue };
            let members = self.members(&root);
            for record in found {
                faults.extend_from_slice(&record.diagnostics);
                if let (Some(skill), Some(content)) = (self.skill(&record, &root), &record.content)
                {
                    candidates.push(Candidate {
                        skill: members.name(skill),
                        root: rank,
                        body_hash: content.body_hash,
                        is_spare,
                    });
                }
                records.insert(record.folder.clone().into(), record);
            }
            members_by_root.insert(root, members);
        }
        let diagnostics = [walk.diagnostics, faults].concat();
        let plugins_of = |skill: &Skill| self.plugins_of(skill, &members_by_root[skill.root()]);
        let catalog = merge(candidates, diagnostics, &plugins_of);
        Ok(Inventory { catalog: Arc::new(catalog), records, versions: HashMap::default() })
    }

    /// A root's real path, and for each skill under it what `recall` or else `load` gives.
    fn under<T: Send>(
        &self,
        root: &Root,
        walk: &mut Walk,
        recall: impl Fn(&Path) -> Option<T> + Sync,
        load: impl Fn(&Path, Option<&Listing>) -> T + Sync,
    ) -> Result<Option<(PathBuf, Vec<T>)>> {
        let inspect = |folder: &Path| {
            if let Some(known) = recall(folder) {
                return Ok(Found::Skill(known));
            }
            let listing = Listing::of(folder)?;
            let is_skill = listing.is_skill(&*self.parser);
            Ok(if is_skill {
                Found::Skill(load(folder, Some(&listing)))
            } else {
                Found::Other(listing)
            })
        };
        Ok(match &root.0 {
            Kind::Defined(skills) => {
                Some((PathBuf::new(), skills.keys().map(|it| load(it, None)).collect()))
            }
            Kind::Mirror(mirror) => Some((
                mirror.root().to_owned(),
                mirror.folders().iter().map(|it| load(it, None)).collect(),
            )),
            Kind::Spares(project) => {
                let (lock, mut skills) = (project.lock_file(), Vec::new());
                let spares = project.spares().inspect_err(|it| walk.warn(lock, it.to_string()));
                for folder in spares.unwrap_or_default() {
                    if folder.exists() {
                        skills.push(load(&folder, None));
                    } else {
                        walk.warn(
                            lock,
                            "a version that it lists is missing; run `hive sync`".into(),
                        );
                    }
                }
                Some((lock.into(), skills))
            }
            Kind::Embedded(embedded) => {
                let skills = embedded.skill_folders().iter().map(|it| load(it, None)).collect();
                Some((embedded.folder.clone(), skills))
            }
            Kind::Folder { path, required } => root::resolve(path, *required)?.map(|root| {
                let skills = walk.skills(&root, inspect);
                (root, skills)
            }),
        })
    }

    fn read(&self, folder: &Path, listing: Option<&Listing>) -> Result<SkillFiles, Diagnostic> {
        if let Some(listing) = listing {
            return listing.read(folder, &*self.parser);
        }
        match self.embedded(folder) {
            Some(embedded) => Ok(embedded.read(folder, &*self.parser)),
            None => Listing::of(folder)
                .map_err(|it| unreadable(folder, &it))?
                .read(folder, &*self.parser),
        }
    }
}
