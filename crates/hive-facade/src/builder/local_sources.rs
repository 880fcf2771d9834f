//! What stands in for the sources in a build that can only read local skills.
#![allow(clippy::unused_self, clippy::unused_async, reason = "it has the calls of the real one")]

use std::path::Path;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
use hive_registry::{Registry, Root};

use super::Builder;

pub(crate) struct Sources;

impl Sources {
    pub(super) async fn open(builder: &mut Builder, _: &Path) -> Result<Self> {
        if builder.followed.is_some() { Err(missing()) } else { Ok(Self) }
    }

    #[cfg(feature = "mcp")]
    pub(super) fn add_server(&mut self, _: &str, _: Arc<dyn hive_core::Remote>) {}

    pub(super) fn root(&self, _: &str, _: &Path) -> Result<Root> {
        Err(missing())
    }

    pub(super) fn custom_root(&self, _: &str, _: &Path) -> Result<Root> {
        Err(missing())
    }

    pub(super) fn follow(&mut self, _: &Arc<Registry>, _: &mut hive_workbench::Options) {}
}

fn missing() -> Error {
    Error::new(ErrorKind::Config, "this build reads skills only from folders")
        .with_hint("turn on the feature `install` for archives, URLs and registries")
}
