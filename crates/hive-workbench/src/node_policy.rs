use std::collections::HashSet;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::Path;
use std::sync::Arc;

use hive_core::{Error, Events, Result};
use hive_exec::PolicyCap;
use hive_registry::View;
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;

use crate::RunLimits;
use crate::run::invalid;

const VERSION: u64 = 1;

/// What a registry holds a node to. It narrows the node's own configuration, and never widens it.
#[derive(Debug, Clone, PartialEq)]
pub struct NodePolicy(Value);

/// The [`NodePolicy`]s that an engine is held to at this moment. Clones share them.
#[derive(Clone, Default)]
pub struct Policies(Arc<RwLock<Arc<[Rules]>>>);

impl Policies {
    /// Replaces them. One that cannot be read forbids everything, with a warning.
    pub async fn set(&self, policies: Vec<Value>, events: Events) {
        let read = move || policies.iter().map(|policy| Rules::here(policy, &events)).collect();
        let rules = hive_io::blocking(read).await;
        *self.0.write() = rules;
    }

    pub(crate) fn rules(&self) -> Arc<[Rules]> {
        Arc::clone(&self.0.read())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rules {
    version: Option<u64>,
    skills: Option<Arc<HashSet<String>>>,
    deny_skills: Arc<HashSet<String>>,
    max_steps: Option<NonZeroUsize>,
    max_run_tokens: Option<NonZeroU64>,
    pub(crate) scripts: PolicyCap,
}

impl NodePolicy {
    /// Reads a file of YAML or JSON. It blocks.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_value(hive_registry::read_document(path)?.0)
            .map_err(|it| it.context(path.display()))
    }

    /// Reads a policy from its JSON.
    pub fn from_value(mut value: Value) -> Result<Self> {
        Rules::parse(&value)?;
        value["version"] = VERSION.into();
        Ok(Self(value))
    }

    /// The policy as it was written, with its version.
    pub fn as_value(&self) -> &Value {
        &self.0
    }
}

impl Rules {
    /// A policy that this Hive cannot read may forbid anything, so it forbids all. It blocks.
    fn here(policy: &Value, events: &Events) -> Self {
        let mut rules = Self::parse(policy).unwrap_or_else(|error| {
            events.warn(format!(
                "no skill is used, since the registry's policy cannot be read: {error}"
            ));
            Self { skills: Some(Arc::default()), scripts: PolicyCap::off(), ..Self::default() }
        });
        rules.scripts.resolve_paths();
        rules
    }

    pub(crate) fn narrow_view(&self, mut view: View) -> View {
        if let Some(names) = &self.skills {
            view = view.only(Arc::clone(names));
        }
        view.without(Arc::clone(&self.deny_skills))
    }

    pub(crate) fn narrow_limits(&self, mut limits: RunLimits) -> RunLimits {
        limits.max_steps =
            self.max_steps.map_or(usize::MAX, NonZeroUsize::get).min(limits.max_steps);
        limits.max_run_tokens =
            self.max_run_tokens.map(NonZeroU64::get).into_iter().chain(limits.max_run_tokens).min();
        limits
    }

    fn parse(policy: &Value) -> Result<Self> {
        if !policy.is_object() {
            let found = hive_core::text::shorten(&policy.to_string(), 100).into_owned();
            return Err(invalid(format!(
                "a policy is a mapping, with keys such as `deny_skills`, and not {found}"
            )));
        }
        let mut keys =
            [policy, &policy["scripts"]].into_iter().filter_map(Value::as_object).flatten();
        if let Some((key, _)) = keys.find(|it| it.1.is_null()) {
            return Err(invalid(format!("`{key}` has no value"))
                .with_hint("write [] to allow none, or leave the key out to set no limit"));
        }
        let rules: Self =
            serde_path_to_error::deserialize(policy).map_err(|it| invalid(it.to_string()))?;
        if let Some(version) = rules.version.filter(|it| *it != VERSION) {
            return Err(Error::with_hint(
                invalid(format!("the policy has version {version}")),
                "update Hive",
            ));
        }
        let lists = rules.skills.iter().chain([&rules.deny_skills]);
        if let Some(name) = lists.flat_map(|it| it.iter()).find(|it| it.contains(['@', '*'])) {
            return Err(invalid(format!("`{name}` is not a skill's name"))
                .with_hint("name each skill whole; `hive yank` takes back one version"));
        }
        rules.scripts.check().map_err(|it| invalid(it.message())).map(|()| rules)
    }
}
