//! One entry under `mcp` in hive.yaml, in the shape that other clients use.

use std::collections::BTreeMap;

use hive_core::Seconds;
use serde::{Deserialize, Deserializer};

use crate::McpServer;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// Variables of Hive's own that the program gets too.
    pass_env: Vec<String>,
    url: Option<String>,
    token_env: Option<String>,
    timeout: Option<Seconds>,
}

impl<'de> Deserialize<'de> for McpServer {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::from_fields(Fields::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}

impl McpServer {
    fn from_fields(
        Fields { command, args, env, pass_env, url, token_env, timeout }: Fields,
    ) -> Result<Self, &'static str> {
        let mut server = match (command, url) {
            (Some(command), None) if token_env.is_none() => Self::stdio(command),
            (None, Some(url)) if args.is_empty() && env.is_empty() && pass_env.is_empty() => {
                Self::http(url)
            }
            _ => {
                return Err(
                    "an MCP server has a `command` with `args` and `env`, or a `url` with `token_env`",
                );
            }
        };
        let passed =
            pass_env.into_iter().filter_map(|name| Some((name.clone(), std::env::var(name).ok()?)));
        for (name, value) in passed.chain(env) {
            server = server.env(name, value);
        }
        for arg in args {
            server = server.arg(arg);
        }
        if let Some(variable) = token_env {
            server = server.token_env(variable);
        }
        if let Some(Seconds(timeout)) = timeout {
            server = server.timeout(timeout);
        }
        Ok(server)
    }
}
