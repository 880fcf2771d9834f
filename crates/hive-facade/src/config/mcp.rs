//! One entry under `mcp`, in the shape that other clients use.

use std::collections::BTreeMap;

use hive_mcp::McpServer;
use serde::Deserialize;

use super::layer::Seconds;

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Fields")]
pub(super) struct McpEntry(pub(super) McpServer);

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

impl TryFrom<Fields> for McpEntry {
    type Error = &'static str;

    fn try_from(
        Fields { command, args, env, pass_env, url, token_env, timeout }: Fields,
    ) -> Result<Self, Self::Error> {
        let server = match (command, url) {
            (Some(command), None) if token_env.is_none() => McpServer::stdio(command),
            (None, Some(url)) if args.is_empty() && env.is_empty() && pass_env.is_empty() => {
                McpServer::http(url)
            }
            _ => {
                return Err(
                    "an MCP server has a `command` with `args` and `env`, or a `url` with `token_env`",
                );
            }
        };
        let passed = pass_env
            .into_iter()
            .filter_map(|name| std::env::var(&name).ok().map(|value| (name, value)));
        let server =
            passed.chain(env).fold(server, |server, (name, value)| server.env(name, value));
        let server = args.into_iter().fold(server, McpServer::arg);
        let server = token_env.into_iter().fold(server, McpServer::token_env);
        Ok(Self(timeout.into_iter().fold(server, |server, seconds| server.timeout(seconds.0))))
    }
}
