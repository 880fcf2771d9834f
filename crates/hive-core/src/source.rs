use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Catalog, Match, Result, Skill, SkillName};

/// Where skills come from.
#[async_trait]
pub trait SkillSource: Send + Sync {
    /// The metadata of every skill.
    async fn catalog(&self) -> Result<Arc<Catalog>>;

    /// The usable skill for `name` or `name@range`. A source may find it without reading the whole catalog.
    async fn find(&self, name: &str) -> Result<Option<Arc<Skill>>> {
        Ok(self.catalog().await?.select(name).cloned())
    }

    /// At most `limit` of the skills that routing may pick, best first.
    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Match>>;

    /// Loads a skill's body for a look at it, and sees that its files are on disk. Nothing is judged.
    async fn open(&self, skill: &Arc<Skill>) -> Result<ActiveSkill>;

    /// The usable skill of this name, or an error that says why there is none.
    async fn require(&self, name: &str) -> Result<Arc<Skill>> {
        match self.find(name).await? {
            Some(skill) => Ok(skill),
            None => Err(self.catalog().await?.explain_missing(name)),
        }
    }
}

/// A source whose skills can be used, and not only looked at.
#[async_trait]
pub trait AdmittingSource: SkillSource {
    /// Opens a skill, if the content that it has now is allowed.
    async fn admit(&self, skill: &Arc<Skill>) -> Result<Admitted>;
}

/// A skill that has passed admission. The pool lends no other, and the executor runs no other.
#[derive(Debug, Clone)]
pub struct Admitted {
    skill: ActiveSkill,
    digest: Arc<str>,
    needs_confinement: bool,
}

impl Admitted {
    /// Declares that the content with this digest is allowed. Nothing is checked here, so within
    /// Hive only a judgement of `hive-admit` calls this for a skill that has any content.
    pub fn assume_allowed(skill: ActiveSkill, digest: &str) -> Self {
        Self { skill, digest: digest.into(), needs_confinement: false }
    }

    /// Whether it is allowed only as long as its scripts run confined.
    pub fn needs_confinement(&self) -> bool {
        self.needs_confinement
    }

    /// Sets that.
    #[must_use]
    pub fn only_confined(self, needs_confinement: bool) -> Self {
        Self { needs_confinement, ..self }
    }

    /// The SHA-256 digest of the content that was judged, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }
}

impl Deref for Admitted {
    type Target = ActiveSkill;

    fn deref(&self) -> &ActiveSkill {
        &self.skill
    }
}

/// A skill whose body is loaded and whose files can be reached.
#[derive(Debug, Clone)]
pub struct ActiveSkill {
    skill: Arc<Skill>,
    body: Arc<str>,
    plugin: Option<Arc<Path>>,
    files: Arc<[String]>,
    links: Arc<[PathBuf]>,
}

impl ActiveSkill {
    /// A skill and its body, with no other files.
    pub fn new(skill: Arc<Skill>, body: impl Into<Arc<str>>) -> Self {
        Self { skill, body: body.into(), plugin: None, files: [].into(), links: [].into() }
    }

    /// The same files and links, for a skill that has been read again.
    #[must_use]
    pub fn with_text(self, skill: Arc<Skill>, body: impl Into<Arc<str>>) -> Self {
        Self { skill, body: body.into(), ..self }
    }

    /// Names the folder of the plugin that the skill belongs to.
    #[must_use]
    pub fn with_plugin(mut self, plugin: Option<PathBuf>) -> Self {
        self.plugin = plugin.map(Arc::from);
        self
    }

    /// Lists the skill's resources and scripts, relative to its folder and with `/` between names.
    #[must_use]
    pub fn with_files(mut self, files: Vec<String>) -> Self {
        self.files = files.into();
        self
    }

    /// Lists the real paths outside its folder that the skill may read.
    #[must_use]
    pub fn with_links(mut self, links: Vec<PathBuf>) -> Self {
        self.links = links.into();
        self
    }

    /// The skill's entry in the catalog.
    pub fn skill(&self) -> &Arc<Skill> {
        &self.skill
    }

    /// The skill's name.
    pub fn name(&self) -> &SkillName {
        self.skill.name()
    }

    /// Its instructions, as written.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The folder of its plugin, or else its own.
    pub fn plugin_folder(&self) -> &Path {
        self.plugin.as_deref().unwrap_or(self.skill.folder())
    }

    /// Its resources and scripts.
    pub fn files(&self) -> &[String] {
        &self.files
    }

    /// The real paths outside its folder that it may read.
    pub fn links(&self) -> &[PathBuf] {
        &self.links
    }
}
