use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Result, Tool, ToolServer, async_trait};
use rmcp::{Peer, RoleClient};
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, timeout};

use crate::listing::{Listener, Listing};
use crate::processes::Processes;
use crate::server::Service;
use crate::stderr::Stderr;
use crate::{McpServer, tool};

/// A server that does not come up would otherwise delay every run by its timeout.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// One server's connection, made when it is first needed and again after it is lost. Clones share it.
#[derive(Clone)]
pub struct McpClient(Arc<Inner>);

struct Inner {
    name: String,
    server: McpServer,
    state: Mutex<State>,
    listing: Arc<Listing>,
    closing: Notify,
}

enum State {
    Idle,
    Connected(Connection),
    Failed(Instant, Error),
}

struct Connection {
    service: Service,
    stderr: Stderr,
    processes: Processes,
}

#[async_trait]
impl ToolServer for McpClient {
    async fn tools(&self, patience: Option<Duration>) -> Result<Vec<Arc<dyn Tool>>> {
        let link = timeout(patience.unwrap_or(Duration::MAX), self.link()).await;
        let link = link.map_err(|_| self.unusable("it is not ready yet"))??;
        self.0.listing.refresh(&link.peer).await;
        Ok(self.known_tools())
    }

    fn known_tools(&self) -> Vec<Arc<dyn Tool>> {
        tool::all(self, &self.0.listing.tools())
    }

    async fn close(&self) {
        self.0.closing.notify_waiters();
        let state = std::mem::replace(&mut *self.0.state.lock().await, State::Idle);
        if let State::Connected(mut connection) = state {
            connection.service.close().await.ok();
        }
    }

    fn name(&self) -> &str {
        &self.0.name
    }
}

impl McpClient {
    /// A client that has not yet connected. Dropping it kills its program. Its tools are named `NAME__TOOL`.
    pub fn new(name: impl Into<String>, server: McpServer) -> Self {
        let (state, closing) = (Mutex::new(State::Idle), Notify::new());
        Self(Arc::new(Inner { name: name.into(), server, state, listing: Arc::default(), closing }))
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.0.server.timeout
    }

    pub(crate) fn listing(&self) -> &Listing {
        &self.0.listing
    }

    pub(crate) fn unusable(&self, cause: &str) -> Error {
        let message = format!("cannot use the MCP server `{}`: {cause}", self.name());
        Error::new(ErrorKind::Unavailable, message)
    }

    /// In a task of its own, so that a run which gives up does not undo the attempt.
    pub(crate) async fn link(&self) -> Result<Link> {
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
            let mut stderr = Stderr::default();
            let connect = async {
                let listener = Listener(Arc::clone(&self.0.listing));
                let (service, processes) = self.0.server.connect(listener, &mut stderr).await?;
                self.0.listing.start(&service).await.map_err(|_| "it does not list its tools")?;
                Ok::<_, String>((service, processes))
            };
            let connected = timeout(self.timeout(), connect).await;
            *state = match connected.unwrap_or_else(|_| Err("it did not answer in time".into())) {
                Ok((service, processes)) => {
                    State::Connected(Connection { service, stderr, processes })
                }
                Err(cause) => {
                    State::Failed(Instant::now(), self.unusable(&stderr.explain(&cause).await))
                }
            };
        }
        state.link()
    }
}

/// What a request needs of a connection.
pub(crate) struct Link {
    pub(crate) peer: Peer<RoleClient>,
    pub(crate) stderr: Stderr,
}

impl State {
    /// `None` if it is time to connect.
    fn link(&self) -> Option<Result<Link>> {
        match self {
            Self::Connected(Connection { service, stderr, .. })
                if !service.is_transport_closed() =>
            {
                Some(Ok(Link { peer: service.peer().clone(), stderr: stderr.clone() }))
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
