//! The settings for more than one machine.

use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
use hive_flow::Cluster;

use super::Builder;

const TOKEN_VARIABLE: &str = "HIVE_NODE_TOKEN";

#[derive(Clone)]
pub(super) struct Token(Option<String>);

impl Builder {
    /// Makes the engine a node of the registry at a `hive serve`, with the token in `HIVE_NODE_TOKEN`.
    ///
    /// It gets the registry's skills, below its own, and is held to the [policies](crate::cluster::NodePolicy)
    /// for that token. Changes reach it as they happen. Its workspaces share all this.
    pub fn follow(self, url: impl Into<String>) -> Self {
        Self { followed: Some((url.into(), Token(None))), ..self }
    }

    /// The same, with this token.
    pub fn follow_as(self, url: impl Into<String>, token: impl Into<String>) -> Self {
        Self { followed: Some((url.into(), Token(Some(token.into())))), ..self }
    }

    /// Has plans run on a cluster's workers, such as those of `hive_temporal::Temporal`.
    pub fn cluster(self, cluster: impl Cluster + 'static) -> Self {
        Self { cluster: Some(Arc::new(cluster)), ..self }
    }
}

impl Token {
    pub(super) fn read(&self) -> Result<String> {
        let token = self.0.clone().or_else(|| std::env::var(TOKEN_VARIABLE).ok());
        token.filter(|it| !it.trim().is_empty()).ok_or_else(|| {
            Error::new(ErrorKind::Config, "following a registry needs a token").with_hint(format!(
                "set {TOKEN_VARIABLE} to one from `hive token create --role node --name NAME`"
            ))
        })
    }
}
