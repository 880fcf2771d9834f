//! The keys of one file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use hive_admit::PatternRule;
use hive_agent::{Api, ModelSpec};
use hive_core::{Effort, ModelSettings, Seconds};
use hive_exec::{BySkill, Install, Runtime};
#[cfg(feature = "mcp")]
use hive_mcp::McpServer;
use hive_registry::Root;
use hive_sandbox::{Backend, Level};
use hive_workbench::Age;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, Visitor};
use serde_json::Value;

use crate::Loading;

/// It is refused only once it is known to be trusted.
#[cfg(not(feature = "mcp"))]
type McpServer = Value;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping")]
pub(super) struct Layer {
    pub(super) version: Option<Value>,
    pub(super) models: BTreeMap<String, ModelEntry>,
    pub(super) model_timeout: Option<Seconds>,
    pub(super) model_retries: Option<u32>,
    pub(super) model_concurrency: Option<usize>,
    pub(super) system_prompt: Option<String>,
    pub(super) mcp: BTreeMap<String, McpServer>,
    pub(super) max_call_depth: Option<usize>,
    pub(super) max_skill_calls: Option<usize>,
    pub(super) max_parallel_calls: Option<usize>,
    pub(super) context_tokens: Option<usize>,
    pub(super) max_run_tokens: Option<u64>,
    pub(super) run_timeout: Option<Seconds>,
    pub(super) retention: Option<Age>,
    pub(super) skills: Paths,
    pub(super) registries: Paths,
    pub(super) follow: Option<String>,
    pub(super) temporal: Option<String>,
    pub(super) store: Option<String>,
    pub(super) github: Option<GitHub>,
    pub(super) admission: AdmissionLayer,
    pub(super) loading: LoadingLayer,
    pub(super) max_steps: Option<usize>,
    pub(super) scripts: ScriptsLayer,
    pub(super) workspaces: BTreeMap<String, Option<Layer>>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping")]
pub(super) struct LoadingLayer {
    pub(super) strategy: Option<Loading>,
    pub(super) matcher: Option<MatcherName>,
    pub(super) embedder: Option<ModelEntry>,
    pub(super) store_index: Option<bool>,
    pub(super) reload_every: Option<Seconds>,
    pub(super) max_activated_skills: Option<usize>,
    pub(super) activated_tokens: Option<usize>,
    pub(super) cache_size: Option<u64>,
    pub(super) shortlist_skills: Option<usize>,
    pub(super) shortlist_tokens: Option<usize>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping")]
pub(super) struct AdmissionLayer {
    pub(super) trusted_keys: Paths,
    pub(super) require_signature: Option<bool>,
    pub(super) rules: Vec<PatternRule>,
}

/// The address of GitHub's API, or `false`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct GitHub(pub(super) Option<String>);

impl TryFrom<Value> for GitHub {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Bool(false) => Ok(Self(None)),
            Value::String(text) if text.eq_ignore_ascii_case("false") => Ok(Self(None)),
            Value::String(url) if url.starts_with("http") => Ok(Self(Some(url))),
            _ => Err("`github` is the URL of its API, or false"),
        }
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MatcherName {
    Bm25,
    Keyword,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping")]
pub(super) struct ScriptsLayer {
    pub(super) enabled: Option<bool>,
    pub(super) level: Option<Level>,
    pub(super) backend: Option<Backend>,
    pub(super) image: Option<String>,
    pub(super) cpu_time: Option<Seconds>,
    pub(super) max_processes: Option<usize>,
    pub(super) max_file_size: Option<u64>,
    pub(super) preflight: Option<bool>,
    pub(super) commands: Option<bool>,
    pub(super) install: Option<Install>,
    pub(super) install_timeout: Option<Seconds>,
    pub(super) packages: BTreeMap<String, Vec<String>>,
    pub(super) allowed_runtimes: Option<Vec<Runtime>>,
    pub(super) timeout: Option<Seconds>,
    pub(super) memory: Option<u64>,
    pub(super) max_output: Option<usize>,
    pub(super) require_approval: Option<bool>,
    pub(super) disk: Option<u64>,
    pub(super) allow_read: BySkill<PathBuf>,
    pub(super) allow_write: BySkill<PathBuf>,
    pub(super) allow_env: BySkill<String>,
    pub(super) allow_net: BySkill<bool>,
    pub(super) allow_hosts: BySkill<String>,
    pub(super) secrets: BySkill<String>,
}

impl Layer {
    /// Paths start at the file's own folder, or with `~` at the user's.
    pub(super) fn resolve_paths(&mut self, folder: &Path) {
        let resolve = |path: &Path| match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ if Root::is_remote(&path.to_string_lossy()) => path.into(),
            _ => folder.join(path),
        };
        let lists = [&mut self.skills, &mut self.registries, &mut self.admission.trusted_keys];
        let grants = self.scripts.allow_read.0.iter_mut().chain(&mut self.scripts.allow_write.0);
        for path in
            lists.into_iter().flat_map(|list| &mut list.0).chain(grants.map(|(_, path)| path))
        {
            *path = resolve(path);
        }
        if let Some(store) =
            self.store.as_mut().filter(|it| !it.starts_with("s3:") && !it.contains("://"))
        {
            *store = resolve(Path::new(store)).display().to_string();
        }
        if let Some(ModelEntry(ModelFields { model, .. })) = &mut self.loading.embedder
            && crate::embedder::is_path(model)
        {
            *model = resolve(Path::new(model)).display().to_string();
        }
    }
}

/// One path, or a list of them.
#[derive(Debug, Clone, Default)]
pub(super) struct Paths(pub(super) Vec<PathBuf>);

impl<'de> Deserialize<'de> for Paths {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(TextOr(|path: &str| vec![path.into()], "a path, or a list of paths"))
            .map(Self)
    }
}

/// `PROVIDER:NAME`, or a mapping with that as `model`.
#[derive(Debug, Clone)]
pub(super) struct ModelEntry(ModelFields);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelFields {
    model: String,
    base_url: Option<String>,
    api_key_env: Option<String>,
    fallback: Option<String>,
    api: Option<Api>,
    vision: Option<bool>,
    max_tokens: Option<u32>,
    temperature: Option<f64>,
    reasoning_effort: Option<Effort>,
    context_tokens: Option<usize>,
}

impl<'de> Deserialize<'de> for ModelEntry {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let named = |model: &str| ModelFields { model: model.into(), ..ModelFields::default() };
        from.deserialize_any(TextOr(named, "PROVIDER:NAME, or a mapping with `model`")).map(Self)
    }
}

impl ModelEntry {
    pub(super) fn fallback(&self) -> Option<&str> {
        self.0.fallback.as_deref()
    }

    pub(super) fn spec(&self) -> ModelSpec {
        let fields = &self.0;
        let mut settings = ModelSettings::default();
        settings.max_tokens = fields.max_tokens;
        settings.temperature = fields.temperature;
        settings.reasoning_effort = fields.reasoning_effort;
        settings.context_tokens = fields.context_tokens;
        let mut spec = ModelSpec::new(&fields.model).settings(settings);
        if let Some(url) = &fields.base_url {
            spec = spec.base_url(url);
        }
        if let Some(variable) = &fields.api_key_env {
            spec = spec.api_key_env(variable);
        }
        if let Some(api) = fields.api {
            spec = spec.api(api);
        }
        if let Some(can_see) = fields.vision {
            spec = spec.vision(can_see);
        }
        spec
    }
}

/// Reads a value or its short form. Unlike an untagged enum, it keeps the value's own errors.
struct TextOr<F>(F, &'static str);

impl<'de, T: Deserialize<'de>, F: FnOnce(&str) -> T> Visitor<'de> for TextOr<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.1)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        Ok(self.0(text))
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        T::deserialize(de::value::SeqDeserializer::new(std::iter::empty::<()>()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(entries))
    }
}
