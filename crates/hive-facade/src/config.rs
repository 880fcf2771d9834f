//! `hive.yaml`.

mod apply;
mod layer;
mod merge;

use std::path::{Path, PathBuf};

use hive_agent::ModelSpec;
use hive_core::{Diagnostic, Error, ErrorKind, Result, Setting};
use hive_registry::{Root, TrustStore};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use self::layer::Layer;
use self::merge::Trust;
use crate::roots;

const FILE_NAME: &str = "hive.yaml";
const VERSION: u32 = 1;

/// The settings from one `hive.yaml` or several. Reading them blocks.
///
/// [`Builder::config`](crate::Builder::config) applies them. It also deserialises from a mapping with
/// the same keys, which is trusted in full, and whose paths start at the current folder.
#[derive(Debug, Clone, Default)]
pub struct Config {
    settings: Layer,
    /// The same without the project's file, which may not loosen what the host has set either.
    trusted: Layer,
    workspace: Option<String>,
    files: Vec<PathBuf>,
    replaced_roots: Vec<PathBuf>,
    /// Each of those, or the mapping, as it was read.
    layers: Vec<File>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone)]
struct File {
    /// Empty for settings that came from no file.
    path: PathBuf,
    trust: Trust,
    layer: Layer,
}

impl Config {
    /// One file, trusted in full, with the settings of a workspace in it on top.
    pub fn read(file: impl AsRef<Path>, workspace: Option<&str>) -> Result<Self> {
        Self::load([(file.as_ref().to_owned(), Trust::Full)], workspace)
    }

    /// The user's file in `home` and then the project's, where they exist.
    ///
    /// The project's may come from a stranger, so it can only name local skills and tighten limits
    /// until the project is [trusted](crate::sharing::trust_project).
    pub fn discover(home: &Path, project: &Path, workspace: Option<&str>) -> Result<Self> {
        let (own, found) = (home.join(FILE_NAME), project.join(FILE_NAME));
        let is_own =
            own.canonicalize().is_ok_and(|own| found.canonicalize().is_ok_and(|it| it == own));
        let trust =
            if TrustStore::new(home).trusts(project)? { Trust::Full } else { Trust::Stranger };
        let files = [(own, Trust::Full)].into_iter().chain((!is_own).then_some((found, trust)));
        let mut config =
            Self::load(files.filter(|(file, _)| file.symlink_metadata().is_ok()), workspace)?;
        for folder in [home, project] {
            for misnamed in ["hive.yml", "hive.yaml.txt"].map(|name| folder.join(name)) {
                if misnamed.is_file() {
                    let message = format!("this file is not read; name it {FILE_NAME}");
                    config.diagnostics.push(Diagnostic::warning(&misnamed, message));
                }
            }
        }
        Ok(config)
    }

    /// Only what the same files set for a workspace, if anything, to apply over
    /// [`Hive::workspace`](crate::Hive::workspace). It reads them again.
    pub fn of_workspace(&self, name: &str) -> Result<Self> {
        let mut layers = self.layers.clone();
        for file in layers.iter_mut().filter(|file| self.files.contains(&file.path)) {
            file.layer = read_layer(&file.path)?;
        }
        Self::of_layers(layers, Some(name), false)
    }

    /// Has the paths of one that was deserialised start at this folder.
    pub fn relative_to(mut self, folder: &Path) -> Result<Self> {
        for file in self.layers.iter_mut().filter(|file| file.path.as_os_str().is_empty()) {
            file.layer.resolve_paths(folder);
            for workspace in file.layer.workspaces.values_mut().flatten() {
                workspace.resolve_paths(folder);
            }
        }
        Self::of_layers(self.layers, self.workspace.as_deref(), true)
    }

    /// The files that were read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The settings that were left out, and why.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The model of a configured alias, or else the `PROVIDER:NAME` given.
    pub fn model(&self, name: &str) -> Result<ModelSpec> {
        let models = &self.settings.models;
        match models.get(name) {
            Some(entry) => Ok(entry.spec()),
            None if name.contains(':') => Ok(ModelSpec::new(name)),
            None => {
                let unknown = Error::unknown("model", name, models.keys().map(String::as_str));
                let aliases = match unknown.hint() {
                    Some(question) if question.ends_with('?') => format!("{question} Or "),
                    Some(choices) => format!("{choices}, or "),
                    None => String::new(),
                };
                Err(unknown.with_hint(format!(
                    "{aliases}name one as PROVIDER:NAME, such as {}",
                    ModelSpec::example_for(name)
                )))
            }
        }
    }

    /// The alias that stands in when the model of this one fails.
    pub fn fallback(&self, alias: &str) -> Option<&str> {
        self.settings.models.get(alias)?.fallback()
    }

    /// How long idle runs, conversations and plans are kept, if that is set.
    pub fn retention(&self) -> Option<std::time::Duration> {
        self.settings.retention.map(|age| age.0)
    }

    /// The address of Temporal, for the host to connect to.
    pub fn temporal(&self) -> Option<&str> {
        self.settings.temporal.as_deref()
    }

    /// The address of a store, for the host to open.
    pub fn store(&self) -> Option<&str> {
        self.settings.store.as_deref()
    }

    /// Forgets the configured skill roots, for a caller that names its own in their place.
    #[must_use]
    pub fn without_skills(mut self) -> Self {
        self.replaced_roots.append(&mut self.settings.skills.0);
        self
    }

    /// Forgets the configured trusted keys, for a caller that names its own in their place.
    #[must_use]
    pub fn without_keys(mut self) -> Self {
        self.settings.admission.trusted_keys.0.clear();
        self
    }

    /// Takes the configured embedder out, for a caller that may not route and so need not load it.
    pub fn take_embedder(&mut self) -> Option<ModelSpec> {
        self.settings.loading.embedder.take().map(|entry| entry.spec())
    }

    /// Its files, and the roots that a later run may use though this one does not.
    fn deciding_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(&self.replaced_roots)
    }

    fn load(
        files: impl IntoIterator<Item = (PathBuf, Trust)>,
        workspace: Option<&str>,
    ) -> Result<Self> {
        let read =
            |(path, trust): (PathBuf, _)| Ok(File { layer: read_layer(&path)?, path, trust });
        Self::of_layers(files.into_iter().map(read).collect::<Result<_>>()?, workspace, true)
    }

    fn of_layers(layers: Vec<File>, workspace: Option<&str>, with_base: bool) -> Result<Self> {
        let mut config = Self { workspace: workspace.map(str::to_owned), ..Self::default() };
        let mut workspaces = Vec::new();
        for File { path: file, trust, mut layer } in layers.clone() {
            workspaces.extend(layer.workspaces.keys().cloned());
            let overlay = workspace.and_then(|name| layer.workspaces.remove(name)).flatten();
            for mut layer in with_base.then_some(layer).into_iter().chain(overlay) {
                let folder = file.parent().unwrap_or(&file);
                layer.resolve_paths(folder);
                let is_too_wide =
                    |root: &mut PathBuf| trust == Trust::Stranger && roots::encloses(root, folder);
                let too_wide = layer.skills.0.extract_if(.., is_too_wide).count() > 0;
                let is_remote = |root: &mut PathBuf| {
                    trust == Trust::Stranger && Root::is_source(root) && !root.is_file()
                };
                let has_remote = layer.skills.0.extract_if(.., is_remote).count() > 0;
                if trust == Trust::Full {
                    config.trusted.merge(layer.clone(), trust);
                }
                let mut ignored = config.settings.merge(layer, trust);
                ignored.extend(too_wide.then_some("skills above the project"));
                ignored.extend(has_remote.then_some("remote skills"));
                config.diagnostics.extend((!ignored.is_empty()).then(|| left_out(&file, &ignored)));
            }
            if !file.as_os_str().is_empty() {
                config.files.push(file);
            }
        }
        config.layers = layers;
        if !cfg!(feature = "mcp") && !config.settings.mcp.is_empty() {
            return Err(Error::new(ErrorKind::Config, "this build has no MCP client")
                .with_hint("turn on the feature `mcp`, or take out that key"));
        }
        match workspace.filter(|name| with_base && !workspaces.iter().any(|known| known == name)) {
            Some(name) if workspaces.is_empty() => Err(Error::unknown("workspace", name, [])
                .with_hint("declare it under `workspaces` in hive.yaml")),
            Some(name) => {
                Err(Error::unknown("workspace", name, workspaces.iter().map(String::as_str)))
            }
            None => Ok(config),
        }
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let layer: Layer =
            serde_path_to_error::deserialize(from).map_err(serde::de::Error::custom)?;
        check_version("the configuration", layer.version.as_ref())
            .map_err(serde::de::Error::custom)?;
        Self::of_layers(vec![File { path: PathBuf::new(), trust: Trust::Full, layer }], None, true)
            .map_err(serde::de::Error::custom)
    }
}

fn check_version(what: impl std::fmt::Display, version: Option<&Value>) -> Result<()> {
    match version.filter(|version| version.to_string().trim_matches('"') != VERSION.to_string()) {
        Some(version) => {
            let message = format!("{what} has version {version}, and this Hive reads {VERSION}");
            Err(Error::new(ErrorKind::Config, message).with_hint("update Hive"))
        }
        None => Ok(()),
    }
}

fn read_layer(file: &Path) -> Result<Layer> {
    let wrong = |message: String| Error::new(ErrorKind::Config, message);
    let bytes = hive_registry::read_bounded(file)
        .map_err(|cause| wrong(format!("cannot read {}: {cause}", file.display())))?;
    // The version comes first, so that a newer file is not reported by its new keys.
    if let Ok(values) = hive_parse::from_yaml::<Value>(file, &bytes) {
        check_version(file.display(), values.get("version"))?;
    }
    hive_parse::from_yaml(file, &bytes).map_err(|fault| wrong(fault.to_string()))
}

fn left_out(file: &Path, keys: &[&str]) -> Diagnostic {
    let message = format!(
        "ignoring {}: a project's file can only name skills and tighten limits; if it is yours, \
         run `hive trust`, or pass it with {}",
        keys.join(", "),
        Setting::ConfigFile
    );
    Diagnostic::warning(file, message)
}
