//! The skills that are elsewhere.

use std::path::Path;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
use hive_install::{Address, Fetcher, Follower, Node};
use hive_registry::{Registry, Root};
use hive_workbench::Options;

use super::Builder;

const TOKEN_VARIABLE: &str = "HIVE_NODE_TOKEN";

pub(crate) struct Sources {
    pub(crate) fetcher: Fetcher,
    /// A registry that has been joined, until there is a catalog to pass its changes to.
    node: Option<Node>,
    pub(crate) follower: Option<Arc<Follower>>,
}

impl Sources {
    /// Joins the registry that the builder follows, which adds its skills and its policies there.
    pub(super) async fn open(builder: &mut Builder, home: &Path) -> Result<Self> {
        let mut node = None;
        if let Some((url, token)) = builder.followed.take() {
            if builder.parent.is_some() {
                return Err(Error::new(
                    ErrorKind::Config,
                    "a workspace follows what its engine does",
                ));
            }
            let events = builder.engine.events.clone();
            let joined = node.insert(Node::join(&url, &read_token(token)?, home, events).await?);
            builder.engine.policies = joined.policies();
            builder.add_remote(Node::SOURCE.into(), joined.skills());
        }
        let mut fetcher = Fetcher::new(Arc::clone(&builder.parser), builder.engine.events.clone());
        for (name, remote) in &builder.remotes {
            fetcher = fetcher.server(name, Arc::clone(remote));
        }
        for registry in &builder.registries {
            fetcher = fetcher.registry(Address::parse(registry, Path::new(""))?);
        }
        let follower = builder.parent.as_ref().and_then(|parent| parent.0.sources.follower.clone());
        Ok(Self { fetcher, node, follower })
    }

    /// Has `mcp:NAME` stand for this server.
    #[cfg(feature = "mcp")]
    pub(super) fn add_server(&mut self, name: &str, server: Arc<dyn hive_core::Remote>) {
        self.fetcher = self.fetcher.clone().server(name, server);
    }

    pub(super) fn root(&self, source: &str, cache: &Path) -> Result<Root> {
        let address = Address::parse(source, &std::env::current_dir().unwrap_or_default())?;
        Ok(self.fetcher.root(address, cache))
    }

    #[expect(clippy::unnecessary_wraps, reason = "a build without sources refuses")]
    pub(super) fn custom_root(&self, name: &str, cache: &Path) -> Result<Root> {
        Ok(self.fetcher.root(Address::of_host(name), cache))
    }

    pub(super) fn follow(&mut self, registry: &Arc<Registry>, options: &mut Options) {
        if let Some(node) = self.node.take() {
            options.follower = Some(self.follower.insert(Arc::new(node.follow(registry))).clone());
        }
    }
}

fn read_token(given: Option<String>) -> Result<String> {
    let token = given.or_else(|| std::env::var(TOKEN_VARIABLE).ok());
    token.filter(|token| !token.trim().is_empty()).ok_or_else(|| {
        Error::new(ErrorKind::Config, "following a registry needs a token").with_hint(format!(
            "set {TOKEN_VARIABLE} to one from `hive token create`, in the role `node`"
        ))
    })
}
