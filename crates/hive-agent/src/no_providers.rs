//! What stands in for the providers in a build without them.

use std::sync::Arc;

use hive_core::{Embedder, Error, ErrorKind, Model, Result};

use crate::{ModelSpec, Resilience};

#[derive(Clone, Default)]
pub(crate) struct Connections;

pub(crate) fn model(spec: ModelSpec, _: &Connections) -> Result<Arc<dyn Model>> {
    Err(missing(spec))
}

pub(crate) fn embedder(spec: ModelSpec, _: Resilience) -> Result<Arc<dyn Embedder>> {
    Err(missing(spec))
}

pub(crate) fn check_key(spec: &ModelSpec) -> Result<()> {
    Err(missing(spec.clone()))
}

pub(crate) fn vendor_of(_: &str) -> Option<&'static str> {
    None
}

fn missing(ModelSpec { name, .. }: ModelSpec) -> Error {
    Error::new(ErrorKind::Config, format!("this build has no provider for `{name}`"))
        .with_hint("turn on the feature `providers`, or bring a model of your own")
}
