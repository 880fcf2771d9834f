//! From the models that a host names to those that a run uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use hive_core::{Embedder, Error, ErrorKind, Model, Result};
use hive_workbench::{Agent, AgentFactory, ModelRequest, Request};

use crate::budget::Budget;
use crate::driver::ModelLoop;
use crate::provider::{self, Connections};
use crate::{ModelService, ModelSpec, Resilience};

/// The models that a host names, before they are checked.
#[derive(Clone, Default)]
pub struct ModelChoices {
    choices: BTreeMap<String, Choice>,
    fallbacks: BTreeMap<String, String>,
    connections: Connections,
    /// How their failures are met.
    pub resilience: Resilience,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "an engine has only a few")]
enum Choice {
    Provided(ModelSpec),
    Custom(Arc<dyn Model>),
    /// A workspace inherits it with its limit and its breaker, since the key is the same, unless
    /// it has other settings for those.
    Connected(NamedModel),
}

#[derive(Clone)]
struct NamedModel {
    model: Arc<dyn Model>,
    resilience: Resilience,
    /// Without its fallback.
    service: ModelService,
    /// `None` for a model of the host's own type.
    spec: Option<ModelSpec>,
}

/// A host's models, by alias. As [`AgentFactory`] it gives each request Hive's own loop.
pub struct Models {
    named: BTreeMap<String, NamedModel>,
    fallbacks: BTreeMap<String, String>,
    with_fallbacks: Arc<BTreeMap<String, ModelService>>,
    connections: Connections,
    resilience: Resilience,
}

impl ModelChoices {
    /// Names a provider's model, with no fallback.
    pub fn add(&mut self, alias: String, spec: ModelSpec) {
        self.fallbacks.remove(&alias);
        self.choices.insert(alias, Choice::Provided(spec));
    }

    /// Names a model of the host's own type, with no fallback.
    pub fn add_custom(&mut self, alias: String, model: Arc<dyn Model>) {
        self.fallbacks.remove(&alias);
        self.choices.insert(alias, Choice::Custom(model));
    }

    /// Has another model take the turns that this one fails at.
    pub fn fall_back(&mut self, alias: String, fallback: String) {
        self.fallbacks.insert(alias, fallback);
    }

    /// Forgets every model.
    pub fn clear(&mut self) {
        self.choices.clear();
        self.fallbacks.clear();
    }

    /// Checks each model and its fallbacks. Nothing is sent, and no key is read, yet.
    pub fn connect(self) -> Result<Models> {
        let Self { choices, fallbacks, connections, resilience } = self;
        let mut models = Models {
            named: BTreeMap::new(),
            fallbacks,
            with_fallbacks: Arc::default(),
            connections,
            resilience,
        };
        for (alias, choice) in choices {
            let model = models.connect(choice)?;
            models.named.insert(alias, model);
        }
        let aliases = models.named.keys().chain(models.fallbacks.keys());
        let chains = aliases.map(|alias| Ok((alias.clone(), models.chain(alias)?)));
        models.with_fallbacks = Arc::new(chains.collect::<Result<_>>()?);
        Ok(models)
    }

    /// A provider's embedding model, whose failures are met as the others' are.
    pub fn embedder(&self, spec: ModelSpec) -> Result<Arc<dyn Embedder>> {
        provider::embedder(spec, self.resilience)
    }
}

impl Models {
    /// The same models and connections, for a workspace to start from.
    pub fn inherit(&self) -> ModelChoices {
        let connected = |(alias, model): (&String, &NamedModel)| {
            (alias.clone(), Choice::Connected(model.clone()))
        };
        ModelChoices {
            choices: self.named.iter().map(connected).collect(),
            fallbacks: self.fallbacks.clone(),
            connections: self.connections.clone(),
            resilience: self.resilience,
        }
    }

    /// The aliases, in order.
    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(String::as_str)
    }

    /// The alias that stands in when the model of this one fails.
    pub fn fallback(&self, alias: &str) -> Option<&str> {
        self.fallbacks.get(alias).map(String::as_str)
    }

    /// What an alias stands for, unless its model needs a key and there is none.
    pub fn check(&self, alias: &str) -> Result<&str> {
        match &self.get(alias)?.spec {
            Some(spec) => provider::check_key(spec).map(|()| spec.name()),
            None => Ok("the host's own"),
        }
    }

    /// The model that answers a request, if there is one.
    pub fn main(&self, request: &Request) -> Result<Option<ModelService>> {
        let wanted = request.model_request();
        if has_own_access(wanted) {
            return self.with_own_access(wanted).map(Some);
        }
        if let Some(alias) = wanted.alias {
            self.get(alias)?;
        }
        Ok(self.with_fallbacks.get(wanted.alias.unwrap_or("default")).cloned())
    }

    /// A model, and then each fallback until one comes round again.
    fn chain(&self, first: &str) -> Result<ModelService> {
        let mut service = self.get(first)?.service.clone();
        let mut aliases = vec![first];
        while let Some(next) =
            self.fallback(aliases[aliases.len() - 1]).filter(|next| !aliases.contains(next))
        {
            let fallback = self
                .get(next)
                .map_err(|error| error.context(format_args!("the fallback of `{first}`")))?;
            service = service.or(fallback.service.clone());
            aliases.push(next);
        }
        Ok(service)
    }

    /// It has layers of its own and no fallback, so that a caller's bad key costs nobody else.
    fn with_own_access(&self, wanted: ModelRequest<'_>) -> Result<ModelService> {
        let alias = wanted.alias.unwrap_or("default");
        let Some(spec) = self.get(alias)?.spec.clone() else {
            let message =
                format!("the model `{alias}` is the host's own, and takes no key or endpoint");
            return Err(Error::new(ErrorKind::InvalidInput, message));
        };
        // The host's key never goes to a caller's endpoint.
        let mut spec = spec.without_key();
        if let Some(url) = wanted.base_url {
            spec = spec.base_url(url);
        }
        if let Some(key) = wanted.api_key {
            spec = spec.api_key(key);
        }
        Ok(self.connect(Choice::Provided(spec))?.service)
    }

    fn get(&self, alias: &str) -> Result<&NamedModel> {
        self.named.get(alias).ok_or_else(|| {
            let unknown = Error::unknown("model", alias, self.aliases());
            if alias.contains(':') {
                return unknown
                    .with_hint("give that model an alias of its own, and name the alias here");
            }
            unknown
        })
    }

    fn connect(&self, choice: Choice) -> Result<NamedModel> {
        let (model, spec) = match choice {
            Choice::Connected(named) if named.resilience == self.resilience => return Ok(named),
            Choice::Connected(named) => (named.model, named.spec),
            Choice::Custom(model) => (model, None),
            Choice::Provided(spec) => {
                (provider::model(spec.clone(), &self.connections)?, Some(spec))
            }
        };
        let service = ModelService::new(Arc::clone(&model), self.resilience);
        Ok(NamedModel { model, resilience: self.resilience, service, spec })
    }
}

impl AgentFactory for Models {
    fn for_request(&self, request: &Request) -> Result<Option<Arc<dyn Agent>>> {
        let Some(main) = self.main(request)? else { return Ok(None) };
        // With no aliases, no skill can move a caller's run to a model that the host pays for.
        let aliases = if has_own_access(request.model_request()) {
            Arc::default()
        } else {
            Arc::clone(&self.with_fallbacks)
        };
        Ok(Some(Arc::new(ModelLoop { main, aliases, budget: Budget::default() })))
    }
}

fn has_own_access(wanted: ModelRequest<'_>) -> bool {
    wanted.api_key.is_some() || wanted.base_url.is_some()
}
