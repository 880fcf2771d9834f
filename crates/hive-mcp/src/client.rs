use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Result, Tool};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient};
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, timeout};

use crate::McpServer;
use crate::processes::Processes;
use crate::tool::McpTool;

/// A server that does not come up would otherwise delay every run by its timeout.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// One server's connection, made when it is first needed and again after it is lost. Clones share it.
#[derive(Clone)]
pub struct McpClient(Arc<Inner>);

struct Inner {
    name: String,
    server: McpServer,
    state: Mutex<State>,
    closing: Notify,
}

enum State {
    Idle,
    Connected(Connection),
    Failed(Instant, Error),
}

struct Connection {
    service: RunningService<RoleClient, ()>,
    tools: Arc<[rmcp::model::Tool]>,
    processes: Processes,
}

impl McpClient {
    /// A client that has not yet connected. Its tools are named `NAME__TOOL`.
    pub fn new(name: impl Into<String>, server: McpServer) -> Self {
        let (state, closing) = (Mutex::new(State::Idle), Notify::new());
        Self(Arc::new(Inner { name: name.into(), server, state, closing }))
    }

    /// The tools that the server had when the connection was made. If `patience` runs out first,
    /// connecting goes on, for a later caller.
    pub async fn tools(&self, patience: Option<Duration>) -> Result<Vec<Arc<dyn Tool>>> {
        let connected = timeout(patience.unwrap_or(Duration::MAX), self.connected()).await;
        let (_, tools) = connected.map_err(|_| self.unusable("it is not ready yet"))??;
        Ok(tools.iter().map(|tool| Arc::new(McpTool::new(self.clone(), tool)) as _).collect())
    }

    /// Ends the connection, and waits for a program to exit. Dropping the client kills it.
    pub async fn close(&self) {
        self.0.closing.notify_waiters();
        let state = std::mem::replace(&mut *self.0.state.lock().await, State::Idle);
        if let State::Connected(mut connection) = state {
            connection.service.close().await.ok();
        }
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.0.server.timeout
    }

    pub(crate) async fn peer(&self) -> Result<Peer<RoleClient>> {
        Ok(self.connected().await?.0)
    }

    pub(crate) fn unusable(&self, cause: &str) -> Error {
        let message = format!("cannot use the MCP server `{}`: {cause}", self.name());
        Error::new(ErrorKind::Unavailable, message)
    }

    /// In a task of its own, so that a run which gives up does not undo the attempt.
    async fn connected(&self) -> Result<Link> {
        if let Some(known) = self.0.state.try_lock().ok().and_then(|state| state.link()) {
            return known;
        }
        let client = self.clone();
        let attempt = tokio::spawn(async move {
            tokio::select! {
                () = client.0.closing.notified() => None,
                link = client.connect() => link,
            }
        });
        attempt.await.ok().flatten().unwrap_or_else(|| Err(self.unusable("it was closed")))
    }

    async fn connect(&self) -> Option<Result<Link>> {
        let mut state = self.0.state.lock().await;
        if state.link().is_none() {
            let connect = async {
                let (service, processes) = self.0.server.connect().await?;
                let has_none =
                    service.peer_info().is_some_and(|it| it.capabilities.tools.is_none());
                let tools = service.list_all_tools().await.ok().or_else(|| has_none.then(Vec::new));
                let tools = tools.ok_or("it does not list its tools")?;
                Ok::<_, String>(Connection { service, tools: tools.into(), processes })
            };
            *state = match timeout(self.timeout(), connect).await {
                Ok(Ok(connection)) => State::Connected(connection),
                Ok(Err(cause)) => State::Failed(Instant::now(), self.unusable(&cause)),
                Err(_) => State::Failed(Instant::now(), self.unusable("it did not answer in time")),
            };
        }
        state.link()
    }
}

type Link = (Peer<RoleClient>, Arc<[rmcp::model::Tool]>);

impl State {
    /// `None` if it is time to connect.
    fn link(&self) -> Option<Result<Link>> {
        match self {
            Self::Connected(Connection { service, tools, .. })
                if !service.is_transport_closed() =>
            {
                Some(Ok((service.peer().clone(), Arc::clone(tools))))
            }
            Self::Failed(since, error) if since.elapsed() < PAUSE_AFTER_FAILURE => {
                Some(Err(error.clone()))
            }
            _ => None,
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // rmcp has ended that group, and its number may have passed to a stranger.
        if self.service.is_transport_closed() {
            self.processes.leader = None;
        }
    }
}
