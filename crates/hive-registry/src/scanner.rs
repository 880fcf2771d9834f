use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{
    ActiveSkill, Catalog, Diagnostic, Error, ErrorKind, Parsed, Parser, Result, Skill, SkillFiles,
    State,
};
use rayon::prelude::*;

use crate::embedded::Embedded;
use crate::merge::{Candidate, merge};
use crate::read::read_skill;
use crate::root::{self, Kind, Root};
use crate::walk::{self, Walk};
use crate::{availability, links, resources};

/// Reads skills from their roots. Every call blocks; [`Registry`](crate::Registry) does not.
pub struct Scanner {
    roots: Vec<Root>,
    parser: Arc<dyn Parser>,
    workspace: Option<String>,
}

impl Scanner {
    /// A scanner of these roots, the strongest first. It reads nothing yet.
    pub fn new(roots: Vec<Root>, parser: Arc<dyn Parser>) -> Self {
        Self { roots, parser, workspace: None }
    }

    /// Makes the skills of this workspace available too.
    #[must_use]
    pub fn workspace(self, workspace: Option<String>) -> Self {
        Self { workspace, ..self }
    }

    /// Reads every skill, and keeps its metadata.
    pub fn scan(&self) -> Result<Catalog> {
        self.scan_roots(&self.roots)
    }

    /// The files of every skill, broken or shadowed too, and what was met on the way.
    pub fn files(&self) -> Result<(Vec<SkillFiles>, Vec<Diagnostic>)> {
        let (places, mut diagnostics) = self.locate(&self.roots)?;
        let read = |place: &Place| self.read(&place.folder).map_err(|it| diagnostics.push(it)).ok();
        let files = places.iter().filter_map(read).collect();
        Ok((files, diagnostics))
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
                && let (Some(found), _) =
                    self.load(&Place { folder: root.join(name), root, rank: 0 })
                && *found.skill.name() == name
                && *found.skill.state() == State::Active
            {
                return Ok(Some(Arc::new(found.skill)));
            }
            if let Some(skill) = self.scan_roots(std::slice::from_ref(root))?.get(name) {
                return Ok(Some(Arc::clone(skill)));
            }
        }
        Ok(None)
    }

    pub(crate) fn body(&self, skill: &Skill) -> Result<String> {
        let (parsed, diagnostics) = self.parse(skill.folder());
        parsed.map(|(_, parsed)| parsed.body).ok_or_else(|| {
            let cause = diagnostics.iter().find(|it| it.is_error()).map(Diagnostic::to_string);
            Error::new(ErrorKind::InvalidSkill, cause.unwrap_or_default())
                .context(format_args!("the skill `{}` no longer loads", skill.name()))
        })
    }

    pub(crate) fn open(&self, skill: Arc<Skill>) -> Result<ActiveSkill> {
        if let Some(embedded) = self.embedded(skill.folder()) {
            embedded.unpack(skill.folder())?;
        }
        let body = self.body(&skill)?;
        let folder = skill.folder();
        let real = folder.canonicalize().map_err(|cause| Error::io("open", folder, &cause))?;
        let plugin = links::plugin_folder(&real);
        let is_barred = |folder: &Path| self.is_barred(folder);
        let links = links::resolve(&body, &real, skill.root(), plugin.as_deref(), &is_barred);
        let files = resources::list(&real, self.parser.files());
        Ok(ActiveSkill::new(skill, body).with_plugin(plugin).with_files(files).with_links(links))
    }

    /// Whether this is a skill of another workspace, or one too broken to tell.
    fn is_barred(&self, folder: &Path) -> bool {
        walk::is_skill(folder, &*self.parser)
            && self.parse(folder).0.is_none_or(|(_, parsed)| {
                availability::is_foreign(&parsed.manifest, self.workspace.as_deref())
            })
    }

    fn scan_roots(&self, roots: &[Root]) -> Result<Catalog> {
        let (places, mut diagnostics) = self.locate(roots)?;
        let (candidates, faults): (Vec<_>, Vec<_>) =
            places.par_iter().map(|it| self.load(it)).unzip();
        diagnostics.extend(faults.into_iter().flatten());
        Ok(merge(candidates.into_iter().flatten().collect(), diagnostics))
    }

    fn locate(&self, roots: &[Root]) -> Result<(Vec<Place>, Vec<Diagnostic>)> {
        let mut walk = Walk::new(&*self.parser);
        let mut places = Vec::new();
        for (rank, root) in roots.iter().enumerate() {
            let (folders, root) = match &root.0 {
                Kind::Embedded(embedded) => (embedded.skill_folders(), embedded.folder.clone()),
                Kind::Folder { path, required } => match root::resolve(path, *required)? {
                    Some(root) => (walk.skill_folders(&root), root),
                    None => continue,
                },
            };
            places.extend(folders.into_iter().map(|folder| Place {
                folder,
                root: root.clone(),
                rank,
            }));
        }
        Ok((places, walk.diagnostics))
    }

    fn load(&self, place: &Place) -> (Option<Candidate>, Vec<Diagnostic>) {
        let (parsed, diagnostics) = self.parse(&place.folder);
        let candidate = parsed.map(|(path, Parsed { manifest, body, .. })| {
            let obstacle = availability::obstacle(&manifest, self.workspace.as_deref());
            let state = obstacle.map_or(State::Active, State::Unavailable);
            Candidate {
                skill: Skill::new(manifest, path, &place.root).with_state(state),
                root: place.rank,
                body_hash: BuildHasherDefault::<DefaultHasher>::new().hash_one(body),
            }
        });
        (candidate, diagnostics)
    }

    fn parse(&self, folder: &Path) -> (Option<(PathBuf, Parsed)>, Vec<Diagnostic>) {
        match self.read(folder) {
            Ok(files) => {
                let (parsed, diagnostics) = self.parser.parse(&files);
                (parsed.map(|parsed| (files.main_path(), parsed)), diagnostics)
            }
            Err(fault) => (None, vec![fault]),
        }
    }

    fn read(&self, folder: &Path) -> Result<SkillFiles, Diagnostic> {
        match self.embedded(folder) {
            Some(embedded) => Ok(embedded.read(folder, &*self.parser)),
            None => read_skill(folder, &*self.parser),
        }
    }

    fn embedded(&self, folder: &Path) -> Option<&Embedded> {
        self.roots.iter().find_map(|root| match &root.0 {
            Kind::Embedded(embedded) if folder.starts_with(&embedded.folder) => Some(&**embedded),
            _ => None,
        })
    }
}

/// A skill's folder, and the root that it is under.
struct Place {
    folder: PathBuf,
    root: PathBuf,
    rank: usize,
}
