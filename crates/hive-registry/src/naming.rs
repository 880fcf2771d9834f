//! The names of the form `plugin:skill`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hive_core::{Catalog, Manifest, Skill, SkillName, State, VersionRange};
use serde::{Deserialize, Serialize};

use crate::content::folder_name;
use crate::{Finder, plugin};

/// What is on record of a plugin's skill that has been taken out of the plugin's folder.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Member {
    /// It has a plugin's name in front if another skill had the plain name first.
    pub(crate) name: SkillName,
    pub(crate) plugins: Vec<String>,
}

/// By the name of each skill's folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Members(HashMap<String, Member>);

impl Members {
    pub fn insert(&mut self, name: &SkillName, plugins: &[String]) {
        if !plugins.is_empty() {
            let member = Member { name: name.clone(), plugins: plugins.into() };
            self.0.insert(folder_name(name.as_str()), member);
        }
    }

    /// The skill under the name that is on record for it.
    pub(crate) fn name(&self, skill: Skill) -> Skill {
        match self.of(&skill).filter(|member| member.name.as_str().contains(':')) {
            Some(member) => renamed(&skill, member.name.clone()),
            None => skill,
        }
    }

    fn of(&self, skill: &Skill) -> Option<&Member> {
        self.0.get(skill.folder().file_name()?.to_str()?)
    }
}

impl Finder {
    /// The skill for `plugin:skill`, perhaps with a range, whatever its name in the catalog.
    pub(crate) fn find_in_plugin(&self, catalog: &Catalog, wanted: &str) -> Option<Arc<Skill>> {
        let (name, range) = VersionRange::split(wanted).ok()?;
        let (plugin, name) = name.split_once(':')?;
        let is_meant = |skill: &&Arc<Skill>| {
            let version = skill.manifest().version.as_deref();
            skill.name().as_str().rsplit(':').next() == Some(name)
                && !matches!(skill.state(), State::Unavailable(_))
                && range.as_ref().is_none_or(|range| range.contains(version))
                && self
                    .plugins_of(skill, &self.members(skill.root()))
                    .iter()
                    .any(|own| own == plugin)
        };
        catalog.all().iter().find(is_meant).cloned()
    }

    /// The names of the plugins that have this skill. `members` are those of its root.
    pub(crate) fn plugins_of(&self, skill: &Skill, members: &Members) -> Vec<String> {
        if let Some(member) = members.of(skill) {
            return member.plugins.clone();
        }
        let real = skill.folder().canonicalize().ok().filter(|_| self.is_editable(skill));
        let names = real.iter().flat_map(|real| plugin::around(real)).map(|(name, _)| name);
        names.filter(|name| plugin::is_name(name)).collect()
    }

    /// What a lock file or a listing says of the skills under this real root.
    pub(crate) fn members(&self, root: &Path) -> Members {
        match self.mirrors().find(|mirror| mirror.root() == root) {
            Some(mirror) => mirror.members(),
            None => self.project_of(root).map(|project| project.members()).unwrap_or_default(),
        }
    }
}

pub(crate) fn renamed(skill: &Skill, name: SkillName) -> Skill {
    let mut manifest = Manifest::clone(skill.manifest());
    manifest.name = name;
    Skill::new(manifest, skill.path(), skill.root()).with_state(skill.state().clone())
}

/// Whether the catalog's name for a skill is its own with a plugin's in front.
pub(crate) fn is_qualified_form(known: &SkillName, own: &SkillName) -> bool {
    // A skill that gives no name has its folder's.
    let is_own = |(_, skill)| *own == skill || own.as_str() == folder_name(known.as_str());
    known.as_str().split_once(':').is_some_and(is_own)
}

#[cfg(test)]
mod tests {
    use hive_admit::Policy;
    use hive_core::SkillSource;

    use super::*;
    use crate::{Admission, Options, Registry, Root, View};

    #[tokio::test]
    async fn a_denied_name_is_not_reached_with_a_plugins_in_front() {
        let home = tempfile::tempdir().unwrap();
        for name in ["kiln", "loom"] {
            let text = format!("---\ndescription: Sets up the {name}.\n---\n");
            for (file, text) in [(plugin::MANIFEST, "{}"), ("skills/setup/SKILL.md", &text)] {
                let file = home.path().join("plugins").join(name).join(file);
                crate::document::write_bytes(&file, text.as_bytes()).unwrap();
            }
        }
        let roots = vec![Root::folder(home.path().join("plugins"))];
        let finder = Finder::new(roots, Arc::new(hive_parse::StandardParser));
        let admission = Admission::new(Policy::default(), home.path());
        let registry = Registry::new(finder, admission, home.path(), Options::default());
        let all = View::new(registry.snapshot().await);
        let denied = all.fork().without(Arc::new(["setup".to_owned()].into()));
        for (view, is_shown) in [(all, true), (denied, false)] {
            for name in ["kiln:setup", "loom:setup"] {
                assert_eq!(view.find(name).await.unwrap().is_some(), is_shown, "{name}");
            }
            assert_eq!(view.search("set up the loom", 5).await.unwrap().is_empty(), !is_shown);
        }
    }
}
