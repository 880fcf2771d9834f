use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};

use crate::processes::Processes;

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
    token: Option<Token>,
    pub(crate) timeout: Duration,
}

#[derive(Clone)]
enum Transport {
    Stdio(String),
    Http(String),
}

#[derive(Clone)]
enum Token {
    Given(String),
    Variable(String),
}

impl Token {
    fn read(&self) -> Result<String, String> {
        match self {
            Self::Given(token) => Ok(token.clone()),
            Self::Variable(name) => std::env::var(name).map_err(|_| format!("{name} is not set")),
        }
    }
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
        Self { token: Some(Token::Given(token.into())), ..self }
    }

    /// Reads that token from this variable.
    pub fn token_env(self, variable: impl Into<String>) -> Self {
        Self { token: Some(Token::Variable(variable.into())), ..self }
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

    pub(crate) async fn connect(
        &self,
    ) -> Result<(RunningService<RoleClient, ()>, Processes), String> {
        let mut processes = Processes::default();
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
                let (child, _) =
                    child.map_err(|cause| format!("cannot start {program}: {cause}"))?;
                processes.leader = child.id();
                ().serve(child).await
            }
            Transport::Http(url) => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                let token = self.token.as_ref().map(Token::read).transpose()?;
                let config = token
                    .into_iter()
                    .fold(config, StreamableHttpClientTransportConfig::auth_header);
                ().serve(StreamableHttpClientTransport::from_config(config)).await
            }
        };
        // rmcp's own texts hold the URL, which can hold a key.
        connected.map(|service| (service, processes)).map_err(|error| match error {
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
