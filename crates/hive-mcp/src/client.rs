use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Result, Tool};
use rmcp::service::RunningService;
use rmcp::{Peer, RoleClient};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::McpServer;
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
}

enum State {
    Idle,
    Connected(RunningService<RoleClient, ()>, Vec<rmcp::model::Tool>),
    Failed(Instant, Error),
}

impl McpClient {
    /// A client that has not yet connected. Its tools are named `NAME__TOOL`.
    pub fn new(name: impl Into<String>, server: McpServer) -> Self {
        Self(Arc::new(Inner { name: name.into(), server, state: Mutex::new(State::Idle) }))
    }

    /// The tools that the server had when the connection was made.
    pub async fn tools(&self) -> Result<Vec<Arc<dyn Tool>>> {
        let offer = |tool: &_| Arc::new(McpTool::new(self.clone(), tool)) as Arc<dyn Tool>;
        self.with_connection(|_, tools| tools.iter().map(offer).collect()).await
    }

    /// Ends the connection, and waits for a program to exit.
    pub async fn close(&self) {
        if let State::Connected(service, _) =
            std::mem::replace(&mut *self.0.state.lock().await, State::Idle)
        {
            service.cancel().await.ok();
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
        self.with_connection(|peer, _| peer.clone()).await
    }

    async fn with_connection<T>(
        &self,
        read: impl FnOnce(&Peer<RoleClient>, &[rmcp::model::Tool]) -> T,
    ) -> Result<T> {
        let mut state = self.0.state.lock().await;
        match &*state {
            State::Connected(service, tools) if !service.is_transport_closed() => {
                return Ok(read(service.peer(), tools));
            }
            State::Failed(since, error) if since.elapsed() < PAUSE_AFTER_FAILURE => {
                return Err(error.clone());
            }
            _ => {}
        }
        let connect = async {
            let service = self.0.server.connect().await?;
            let tools = service
                .list_all_tools()
                .await
                .map_err(|_| "it does not list its tools".to_owned())?;
            Ok((service, tools))
        };
        match timeout(self.timeout(), connect)
            .await
            .unwrap_or_else(|_| Err("it did not answer in time".into()))
        {
            Ok((service, tools)) => {
                let found = read(service.peer(), &tools);
                *state = State::Connected(service, tools);
                Ok(found)
            }
            Err::<_, String>(cause) => {
                let error = Error::new(
                    ErrorKind::Unavailable,
                    format!("cannot use the MCP server `{}`: {cause}", self.name()),
                );
                *state = State::Failed(Instant::now(), error.clone());
                Err(error)
            }
        }
    }
}
