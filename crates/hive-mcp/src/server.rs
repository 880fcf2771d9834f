use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

use crate::listing::Listener;
use crate::processes::Processes;
use crate::stderr::Stderr;

const WANTS_TOKEN: &str = "it wants a valid token";
const NO_HANDSHAKE: &str = "it did not answer the handshake";

pub(crate) type Service = RunningService<RoleClient, Listener>;

/// What the official clients pass on. The host's keys are not among them.
const INHERITED: &[&str] = &[
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "USER",
    "APPDATA",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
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

    /// Speaks the current revision, or an earlier one to a server that does not know it. `stderr`
    /// follows a program from its start, so that it can explain a timeout too.
    pub(crate) async fn connect(
        &self,
        listener: Listener,
        stderr: &mut Stderr,
    ) -> Result<(Service, Processes), String> {
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        match self.handshake(either, listener.clone(), stderr).await {
            // Some older servers end, or drop the connection, at a request that they do not know.
            Err(cause) if cause.starts_with(NO_HANDSHAKE) => {
                self.handshake(ClientLifecycleMode::Initialize, listener, stderr).await
            }
            connected => connected,
        }
    }

    async fn handshake(
        &self,
        mode: ClientLifecycleMode,
        listener: Listener,
        stderr: &mut Stderr,
    ) -> Result<(Service, Processes), String> {
        let mut processes = Processes::default();
        let connected = match &self.transport {
            Transport::Stdio(program) => {
                let child = self.spawn(program, stderr);
                let child = child.map_err(|cause| format!("cannot start {program}: {cause}"))?;
                processes.leader = child.id();
                listener.serve_with_lifecycle(child, mode).await
            }
            Transport::Http(url) => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                if let Some(token) = &self.token {
                    config = config.auth_header(token.read()?);
                }
                let transport = StreamableHttpClientTransport::from_config(config);
                listener.serve_with_lifecycle(transport, mode).await
            }
        };
        connected.map(|service| (service, processes)).map_err(describe)
    }

    fn spawn(&self, program: &str, stderr: &mut Stderr) -> std::io::Result<TokioChildProcess> {
        let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        // Windows itself finds only `.exe` files, and `npx` there is `npx.cmd`.
        let own_path =
            self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
        let found = which::which_in(program, own_path.or_else(|| std::env::var_os("PATH")), ".");
        let mut command = tokio::process::Command::new(found.unwrap_or_else(|_| program.into()));
        command.args(&self.args).env_clear().envs(inherited).envs(self.env.clone());
        command.kill_on_drop(true);
        let builder = TokioChildProcess::builder(command).stderr(Stdio::piped());
        let (child, pipe) = builder.process_tree_cleanup(true).spawn()?;
        if let Some(pipe) = pipe {
            *stderr = Stderr::follow(pipe, self.secrets());
        }
        Ok(child)
    }

    /// The variables' values, and the arguments that may be keys. A path or a package's name is what a
    /// message is about, so those stay.
    fn secrets(&self) -> impl Iterator<Item = String> {
        let names_a_key = |flag: &str| {
            ["key", "token", "secret", "pass", "auth"]
                .iter()
                .any(|it| flag.to_lowercase().contains(it))
        };
        let before = [""].into_iter().chain(self.args.iter().map(String::as_str));
        let arguments = self.args.iter().zip(before).filter_map(move |(argument, before)| {
            let (flag, value) = argument.split_once('=').unwrap_or((before, argument));
            let is_opaque = value.len() >= 20
                && value.contains(|c: char| c.is_ascii_digit())
                && !value.contains(['/', '.']);
            let has_password = value.contains("://") && value.contains('@');
            (names_a_key(flag) || is_opaque || has_password).then_some(value)
        });
        self.env.iter().map(|(_, value)| value.as_str()).chain(arguments).map(str::to_owned)
    }
}

/// rmcp's own texts hold the URL, which can hold a key.
fn describe(error: ClientInitializeError) -> String {
    match error {
        error if error.is_authorization_required() => WANTS_TOKEN.into(),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => describe(*fallback),
        ClientInitializeError::JsonRpcError(error) => error.message.into_owned(),
        error => {
            let text = error.to_string();
            let status = text.split("HTTP ").skip(1).find_map(|rest| rest.get(..3)?.parse().ok());
            match status {
                Some(401_u16 | 403) => WANTS_TOKEN.into(),
                Some(status) => format!("{NO_HANDSHAKE}, but with HTTP {status}; check its URL"),
                None => NO_HANDSHAKE.into(),
            }
        }
    }
}

/// Shows nothing, since an argument, a variable or the URL can hold a key.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").finish_non_exhaustive()
    }
}
