//! From the models that a host names to those that a run uses.

use std::collections::BTreeMap;
use std::sync::Arc;

use hive_agent::{Connections, ModelService, ModelSpec, Models, Provider, Resilience};
use hive_core::{Error, ErrorKind, Model, Result};

use crate::Request;

#[derive(Clone)]
pub(crate) enum ModelChoice {
    Provided(ModelSpec),
    Custom(Arc<dyn Model>),
    /// A workspace inherits it with its limit and its breaker, since the key is the same, unless
    /// it has other settings for those.
    Connected(NamedModel),
}

#[derive(Clone)]
pub(crate) struct NamedModel {
    model: Arc<dyn Model>,
    resilience: Resilience,
    /// Without its fallback.
    service: ModelService,
    /// `None` for a model of the host's own type.
    pub(crate) provider: Option<Arc<Provider>>,
}

pub(crate) struct HostModels {
    pub(crate) named: BTreeMap<String, NamedModel>,
    with_fallbacks: Arc<BTreeMap<String, ModelService>>,
    pub(crate) connections: Connections,
    resilience: Resilience,
}

impl HostModels {
    pub(crate) fn new(
        choices: &BTreeMap<String, ModelChoice>,
        fallbacks: &BTreeMap<String, String>,
        resilience: Resilience,
        connections: Connections,
    ) -> Result<Self> {
        let mut models = Self {
            named: BTreeMap::new(),
            with_fallbacks: Arc::default(),
            connections,
            resilience,
        };
        for (alias, choice) in choices {
            let model = models.connect(choice.clone())?;
            models.named.insert(alias.clone(), model);
        }
        let chain = |first: &String| {
            let mut aliases = vec![first];
            while let Some(next) =
                fallbacks.get(aliases[aliases.len() - 1]).filter(|it| !aliases.contains(it))
            {
                aliases.push(next);
            }
            let mut services =
                aliases[1..].iter().map(|it| models.get(it).map(|it| it.service.clone()));
            let service = services.try_fold(models.get(first)?.service.clone(), |chain, next| {
                next.map(|it| chain.or(it))
            });
            Ok((
                first.clone(),
                service.map_err(|it| it.context(format_args!("the fallback of `{first}`")))?,
            ))
        };
        models.with_fallbacks =
            Arc::new(choices.keys().chain(fallbacks.keys()).map(chain).collect::<Result<_>>()?);
        Ok(models)
    }

    /// With no main model, the request is answered in direct mode.
    pub(crate) fn for_request(&self, request: &Request) -> Result<Models> {
        let alias = request.model.as_deref().unwrap_or("default");
        if request.api_key.is_some() || request.base_url.is_some() {
            // With no aliases, no skill can move the run to a model that the host pays for.
            return Ok(Models::new(Some(self.with_own_access(alias, request)?), Arc::default()));
        }
        request.model.iter().try_for_each(|alias| self.get(alias).map(drop))?;
        Ok(Models::new(self.with_fallbacks.get(alias).cloned(), Arc::clone(&self.with_fallbacks)))
    }

    /// It has layers of its own and no fallback, so that a caller's bad key costs nobody else.
    fn with_own_access(&self, alias: &str, request: &Request) -> Result<ModelService> {
        let provider = self.get(alias)?.provider.as_ref().ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidInput,
                format!("the model `{alias}` is the host's own, and takes no key or endpoint"),
            )
        })?;
        // The host's key never goes to a caller's endpoint.
        let spec = request
            .base_url
            .iter()
            .fold(provider.spec().clone().without_key(), ModelSpec::base_url);
        let spec = request.api_key.iter().map(|key| &key.0).fold(spec, ModelSpec::api_key);
        Ok(self.connect(ModelChoice::Provided(spec))?.service)
    }

    fn get(&self, alias: &str) -> Result<&NamedModel> {
        self.named.get(alias).ok_or_else(|| {
            let unknown = Error::unknown("model", alias, self.named.keys().map(String::as_str));
            if alias.contains(':') {
                return unknown
                    .with_hint("give that model an alias of its own, and name the alias here");
            }
            unknown
        })
    }

    fn connect(&self, choice: ModelChoice) -> Result<NamedModel> {
        let (model, provider): (Arc<dyn Model>, _) = match choice {
            ModelChoice::Connected(it) if it.resilience == self.resilience => return Ok(it),
            ModelChoice::Connected(it) => (it.model, it.provider),
            ModelChoice::Custom(model) => (model, None),
            ModelChoice::Provided(spec) => {
                let provider = Arc::new(Provider::new(spec, self.connections.clone())?);
                (provider.clone(), Some(provider))
            }
        };
        let service = ModelService::new(Arc::clone(&model), self.resilience);
        Ok(NamedModel { model, resilience: self.resilience, service, provider })
    }
}
