//! The settings for other people's skills.

use std::path::PathBuf;
use std::sync::Arc;

use hive_admit::Rule;
use hive_core::Remote;

use super::{Builder, Roots};

/// GitHub's own variable names another for an Enterprise server.
pub(super) const GITHUB_API: &str = "https://api.github.com";

impl Builder {
    /// Adds the skills of a source of the host's own. Each is fetched, checked and judged when it is
    /// first needed. Messages call it by the name, which also keys its cache, so it must be the only such source in this home.
    pub fn remote(mut self, name: impl Into<String>, remote: Arc<dyn Remote>) -> Self {
        self.add_remote(name.into(), remote);
        self
    }

    pub(super) fn add_remote(&mut self, name: String, remote: Arc<dyn Remote>) {
        self.remotes.insert(name.clone(), remote);
        self.roots.push(Roots::Remote(name));
    }

    /// Adds a folder of skills that are not the host's own, such as a tenant's uploads.
    pub fn unverified_skills(mut self, root: impl Into<PathBuf>) -> Self {
        self.roots.push(Roots::Unverified(root.into()));
        self
    }

    /// Has the installer work in this folder in place of the current
    /// one, and adds the skills that are installed there.
    pub fn project(mut self, folder: impl Into<PathBuf>) -> Self {
        self.project = folder.into();
        self.roots.push(Roots::Installed);
        self
    }

    /// Takes this folder for the project, in place of the current one, and adds no skills.
    /// [`Self::default_skills`] and the installer then look there.
    pub fn project_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.project = folder.into();
        self
    }

    /// Adds a well-known index, by URL or folder, in which to find skills by name and to search.
    pub fn registry(mut self, source: impl Into<String>) -> Self {
        self.registries.push(source.into());
        self
    }

    /// Makes the engine a node of the registry at a `hive serve`, with the token in `HIVE_NODE_TOKEN`.
    ///
    /// It gets the registry's skills, below its own, and is held to the [policies](crate::cluster::NodePolicy)
    /// for that token. Changes reach it as they happen. Its workspaces share all this.
    pub fn follow(self, url: impl Into<String>) -> Self {
        Self { followed: Some((url.into(), None)), ..self }
    }

    /// The same, with this token.
    pub fn follow_as(self, url: impl Into<String>, token: impl Into<String>) -> Self {
        Self { followed: Some((url.into(), Some(token.into()))), ..self }
    }

    /// Where GitHub's API is, or `None` to leave it out of searches.
    pub fn github(self, api: Option<String>) -> Self {
        Self { github: api, ..self }
    }

    /// Trusts what the public key or the root certificate in this PEM file has signed.
    pub fn trusted_key(mut self, file: impl Into<PathBuf>) -> Self {
        self.trusted_keys.push(file.into());
        self
    }

    /// Denies every skill that is neither the host's own nor signed by a trusted key.
    pub fn require_signature(self, is_required: bool) -> Self {
        Self { admission: self.admission.require_signature(is_required), ..self }
    }

    /// Adds a scan rule to Hive's own.
    pub fn rule(self, rule: impl Rule + 'static) -> Self {
        Self { admission: self.admission.rule(rule), ..self }
    }
}
