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
        if builder.followed.is_some() { Err(missing("a registry to follow")) } else { Ok(Self) }
    }

    #[cfg(feature = "mcp")]
    pub(super) fn add_server(&mut self, _: &str, _: Arc<dyn hive_core::Remote>) {}

    pub(super) fn root(&self, source: &str, _: &Path) -> Result<Root> {
        // The rest of a URL can hold a password.
        let kind = source.split_once(':').map_or("an archive or an index".into(), |(scheme, _)| {
            format!("a source with `{scheme}:`")
        });
        Err(missing(&kind))
    }

    pub(super) fn custom_root(&self, name: &str, _: &Path) -> Result<Root> {
        Err(missing(&format!("the source `{name}`")))
    }

    pub(super) fn follow(&mut self, _: &Arc<Registry>, _: &mut hive_workbench::Options) {}
}

fn missing(what: &str) -> Error {
    Error::new(
        ErrorKind::Config,
        format!("this build reads skills only from folders, and was given {what}"),
    )
    .with_hint("turn on the feature `install`, and for a source with `mcp:` the feature `mcp` too")
}
