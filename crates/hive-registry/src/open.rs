//! From a skill's entry in the catalog to its body, files and links.

use std::path::Path;
use std::sync::Arc;

use hive_core::{ActiveSkill, Diagnostic, Error, ErrorKind, Result, Skill};

use crate::linked::Linked;
use crate::versions::Version;
use crate::{Finder, availability, links, naming, resources, walk};

impl Finder {
    /// Opens the skill as it is on disk now, so that its body never meets an older manifest.
    pub(crate) fn open(&self, skill: &Skill) -> Result<ActiveSkill> {
        let (skill, body) = self.read_again(skill)?;
        self.open_with(skill, body)
    }

    pub(crate) fn open_copy(&self, Version { copy, .. }: &Version) -> Result<ActiveSkill> {
        let (skill, body) = self.read_again(copy.skill())?;
        Ok(copy.clone().with_text(skill, body))
    }

    pub(crate) fn read_again(&self, skill: &Skill) -> Result<(Arc<Skill>, String)> {
        let (record, body) = self.parse(skill.folder());
        let fault = record.diagnostics.iter().find(|it| it.is_error()).map(Diagnostic::to_string);
        let mut now = self.skill(&record, skill.root());
        if let Some(own) =
            now.as_ref().filter(|it| naming::is_qualified_form(skill.name(), it.name()))
        {
            now = Some(naming::renamed(own, skill.name().clone()));
        }
        let cause = match now {
            None => fault.unwrap_or_default(),
            Some(now) if now.name() != skill.name() => format!("it is now named `{}`", now.name()),
            Some(now) => match now.state().reason() {
                Some(reason) => reason,
                None => return Ok((Arc::new(now), body)),
            },
        };
        Err(Error::new(ErrorKind::InvalidSkill, cause)
            .context(format_args!("the skill `{}` no longer loads", skill.name())))
    }

    fn open_with(&self, skill: Arc<Skill>, body: String) -> Result<ActiveSkill> {
        let folder = skill.folder();
        if let Some(embedded) = self.embedded(folder) {
            embedded.unpack(folder)?;
        }
        let real = match folder.canonicalize() {
            Ok(real) => real,
            Err(_) if !folder.exists() => return Ok(ActiveSkill::new(skill, body)),
            Err(cause) => return Err(Error::io("open", folder, &cause)),
        };
        let is_installed = self.is_stored(&skill) || self.is_installed(&skill);
        let plugin = links::plugin_folder(&real, is_installed);
        let is_barred = |folder: &Path| self.is_barred(folder);
        // The bundled skills' root is not a real path yet, as it may not exist when they are listed.
        let root = skill.root().canonicalize().unwrap_or_else(|_| skill.root().to_owned());
        let links = links::resolve(&body, &real, &root, plugin.as_deref(), &is_barred);
        let files =
            resources::list(&real, &Linked::of(&real, self.origin(&skill)), self.parser.files());
        Ok(ActiveSkill::new(skill, body).with_plugin(plugin).with_files(files).with_links(links))
    }

    /// Whether this is a skill of another workspace, or one too broken to tell.
    fn is_barred(&self, folder: &Path) -> bool {
        let workspace = self.workspace.as_deref();
        walk::is_skill(folder, &*self.parser)
            && (self.parse(folder).0.content)
                .is_none_or(|it| availability::is_foreign(&it.manifest, workspace))
    }
}
