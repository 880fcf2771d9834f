//! The store and Temporal, from the flags or else the configuration.

#[cfg(feature = "temporal")]
mod temporal;

use hive_facade::cluster::Store;
use hive_facade::{Config, Result};

#[cfg(feature = "temporal")]
pub(crate) use self::temporal::{submit_to, work};
use crate::args::{ClusterFlags, StoreFlag};

impl StoreFlag {
    pub(crate) async fn open(&self, config: &Config) -> Result<Option<Store>> {
        match named(self.store.as_deref().or(config.store())) {
            Some(address) => Store::open(address).await.map(Some),
            None => Ok(None),
        }
    }
}

impl ClusterFlags {
    pub(crate) fn address<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        named(self.temporal.as_deref().or(config.temporal()))
    }
}

/// An empty value turns off what a variable or a file has set.
fn named(value: Option<&str>) -> Option<&str> {
    value.filter(|it| !it.is_empty())
}

#[cfg(not(feature = "temporal"))]
pub(crate) use self::absent::{submit_to, work};

#[cfg(not(feature = "temporal"))]
mod absent {
    use hive_facade::cluster::Store;
    use hive_facade::{Error, ErrorKind, Result};

    use crate::args::{ClusterFlags, Common, Worker};
    use crate::console::Verdict;
    use crate::setup::Setup;

    pub(crate) async fn submit_to(
        setup: Setup,
        flags: &ClusterFlags,
        _: Option<Store>,
    ) -> Result<Setup> {
        if flags.address(&setup.config).is_some() { Err(missing()) } else { Ok(setup) }
    }

    pub(crate) async fn work(_: &Common, _: &Worker) -> Result<Verdict> {
        Err(missing())
    }

    fn missing() -> Error {
        Error::new(ErrorKind::Config, "this build has no Temporal")
            .with_hint("use the release archive, or build with `--features temporal,s3`")
    }
}
