//! What kind of root a skill was found under.

use std::path::Path;
use std::sync::Arc;

use hive_admit::Origin;
use hive_core::Skill;

use crate::mirror::Mirror;
use crate::root::{self, Kind, Root};
use crate::{Finder, Project};

impl Finder {
    /// A folder that is a root twice is the user's own if either is.
    pub(crate) fn origin(&self, skill: &Skill) -> Origin {
        if self.roots_of(skill).any(|root| root.1 == Origin::Own) {
            Origin::Own
        } else {
            Origin::Outside
        }
    }

    /// Whether it is in a folder where people edit skills.
    pub(crate) fn is_editable(&self, skill: &Skill) -> bool {
        !self.is_defined(skill) && !self.is_stored(skill) && self.embedded(skill.folder()).is_none()
    }

    pub(crate) fn is_defined(&self, skill: &Skill) -> bool {
        self.roots.iter().any(
            |root| matches!(&root.0, Kind::Defined(skills) if skills.contains_key(skill.folder())),
        )
    }

    /// Whether it is in one of the home's stores.
    pub(crate) fn is_stored(&self, skill: &Skill) -> bool {
        let is_spare = |root: &Root| matches!(&root.0, Kind::Spares(project) if project.lock_file() == skill.root());
        self.mirror(skill).is_some() || self.roots.iter().any(is_spare)
    }

    /// Whether a lock file lists its folder.
    pub(crate) fn is_installed(&self, skill: &Skill) -> bool {
        self.project_of(skill.root()).is_some_and(|project| project.lists(skill.folder()))
    }

    /// The project whose installed skills, or older versions, are under this real root.
    pub(crate) fn project_of(&self, root: &Path) -> Option<Project> {
        let known = self.roots.iter().find_map(|known| match &known.0 {
            Kind::Spares(project) if project.has_root(root) => Some(project.clone()),
            _ => None,
        });
        known.or_else(|| Project::of_skills(root))
    }

    pub(crate) fn mirror(&self, skill: &Skill) -> Option<&Arc<dyn Mirror>> {
        self.mirrors().find(|mirror| mirror.root() == skill.root())
    }

    pub(crate) fn mirrors(&self) -> impl Iterator<Item = &Arc<dyn Mirror>> {
        self.roots
            .iter()
            .filter_map(|root| if let Kind::Mirror(mirror) = &root.0 { Some(mirror) } else { None })
    }

    fn roots_of(&self, skill: &Skill) -> impl Iterator<Item = &Root> {
        self.roots.iter().filter(|root| match &root.0 {
            Kind::Folder { path, .. } => {
                root::resolve(path, true).is_ok_and(|it| it.as_deref() == Some(skill.root()))
            }
            Kind::Embedded(embedded) => embedded.folder == skill.root(),
            Kind::Defined(skills) => skills.contains_key(skill.folder()),
            Kind::Spares(_) | Kind::Mirror(_) => false,
        })
    }
}
