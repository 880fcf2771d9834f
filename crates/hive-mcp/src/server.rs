use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};

/// What the official clients pass on. The host's keys are not among them.
const INHERITED: &[&str] = &[
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "USER",
    "APPDATA",
    "SYSTEMROOT",
    "TEMP",
    "USERPROFILE",
];

/// How to reach an MCP server.
#[derive(Clone)]
#[must_use]
pub struct McpServer {
    transport: Transport,
    args: Vec<String>,
    env: Vec<(String, String)>,
    token: Option<String>,
    pub(crate) timeout: Duration,
}

#[derive(Clone)]
enum Transport {
    Stdio(String),
    Http(String),
}

impl McpServer {
    /// A program to start. It is the host's own, and is not confined.
    pub fn stdio(program: impl Into<String>) -> Self {
        Self::new(Transport::Stdio(program.into()))
    }

    /// A server that speaks streamable HTTP.
    pub fn http(url: impl Into<String>) -> Self {
        Self::new(Transport::Http(url.into()))
    }

    /// Adds an argument for the program.
    pub fn arg(mut self, arg: impl Into<String>) -> Self {
        self.args.push(arg.into());
        self
    }

    /// Sets a variable for the program, which otherwise sees only `PATH`, `HOME` and the like.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Sends this bearer token over HTTP.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// How long connecting, or one call, may take. The default is a minute.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn new(transport: Transport) -> Self {
        Self {
            transport,
            args: Vec::new(),
            env: Vec::new(),
            token: None,
            timeout: Duration::from_mins(1),
        }
    }

    pub(crate) async fn connect(&self) -> Result<RunningService<RoleClient, ()>, String> {
        let connected = match &self.transport {
            Transport::Stdio(program) => {
                let inherited =
                    INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
                let mut command = tokio::process::Command::new(program);
                command
                    .args(&self.args)
                    .env_clear()
                    .envs(inherited)
                    .envs(self.env.clone())
                    .kill_on_drop(true);
                let child = TokioChildProcess::builder(command)
                    .stderr(Stdio::null())
                    .process_tree_cleanup(true)
                    .spawn();
                ().serve(child.map_err(|cause| format!("cannot start {program}: {cause}"))?.0).await
            }
            Transport::Http(url) => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                let config = self
                    .token
                    .iter()
                    .fold(config, StreamableHttpClientTransportConfig::auth_header);
                ().serve(StreamableHttpClientTransport::from_config(config)).await
            }
        };
        // rmcp's own texts hold the URL, which can hold a key.
        connected.map_err(|error| match error {
            error if error.is_authorization_required() => "it wants a valid token".into(),
            ClientInitializeError::JsonRpcError(error) => error.message.into_owned(),
            _ => "it did not answer the handshake".into(),
        })
    }
}

/// Shows nothing, since an argument, a variable or the URL can hold a key.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").finish_non_exhaustive()
    }
}
