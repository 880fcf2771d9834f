use std::fs::File;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hive_facade::cluster::Store;
use hive_facade::{Config, Error, ErrorKind, Hive, Result, Setting};
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use crate::app::App;
use crate::database::Database;
use crate::tokens::{has_stored_form, hash};
use crate::{DEFAULT_WORKSPACE, Tokens, connections, disk, routes, tasks};

/// The settings of an HTTP server. Each tenant is a [workspace](Hive::workspace) of its engine.
#[derive(Clone)]
#[must_use]
pub struct Server {
    pub(crate) hive: Hive,
    pub(crate) config: Config,
    pub(crate) admin_hash: Option<String>,
    pub(crate) hosts: Vec<String>,
    pub(crate) is_registry_public: bool,
    pub(crate) rate: u32,
    pub(crate) max_tasks: usize,
    pub(crate) quota: u64,
    drain: Duration,
    store: Option<Store>,
}

/// A server that has its port.
pub struct Listening {
    app: Arc<App>,
    listener: TcpListener,
    address: SocketAddr,
    new_token: Option<String>,
    _only_server: File,
}

impl Server {
    /// A server for an engine that is not itself a workspace. It keeps its records in that engine's home.
    pub fn new(hive: Hive) -> Self {
        Self {
            hive,
            config: Config::default(),
            admin_hash: None,
            hosts: Vec::new(),
            is_registry_public: false,
            rate: 1000,
            max_tasks: 512,
            quota: 10 << 10,
            drain: Duration::from_secs(25),
            store: None,
        }
    }

    /// Gives each tenant what this configuration has for it under `workspaces`.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Keeps the registry, the policies and the tokens in this store, which other servers may share.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Takes this secret as an admin of the default workspace, beside the stored [`Tokens`].
    ///
    /// A secret that [`Tokens::create`] made is ignored here: it keeps its role, and can be revoked.
    pub fn admin_token(self, secret: &str) -> Self {
        let secret = Some(secret.trim()).filter(|it| !has_stored_form(it));
        Self { admin_hash: secret.map(hash), ..self }
    }

    /// Answers to this name too, beside `localhost` and any IP address.
    pub fn host(mut self, name: &str) -> Self {
        self.hosts.push(name.split(':').next().unwrap_or(name).to_lowercase());
        self
    }

    /// Serves the default workspace's index and archives with no token.
    pub fn public_registry(self, is_registry_public: bool) -> Self {
        Self { is_registry_public, ..self }
    }

    /// How many requests a second each workspace may make. The default is 1,000, and 0 is any number.
    pub fn rate(self, rate: u32) -> Self {
        Self { rate, ..self }
    }

    /// How many tasks each workspace may have at once, and a quarter of what all may. The default is 512.
    pub fn max_tasks(self, tasks: usize) -> Self {
        Self { max_tasks: tasks.clamp(1, 1 << 20), ..self }
    }

    /// How many MB of the disk each workspace may use. The default is 10,240, and 0 is any amount.
    pub fn quota(self, megabytes: u64) -> Self {
        Self { quota: megabytes, ..self }
    }

    /// How long a stop waits for the work in flight. The default is 25 seconds.
    pub fn drain(self, drain: Duration) -> Self {
        Self { drain, ..self }
    }

    /// Opens the records and the port. One home serves one server at a time.
    pub async fn bind(mut self, address: &str) -> Result<Listening> {
        let database = Database::open(self.hive.home()).await?;
        let folder = Arc::clone(&database.folder);
        let only_server = hive_io::blocking(move || claim(&folder)).await?;
        let store = database.store_or(self.store.take()).await?;
        let has_token = self.admin_hash.is_some()
            || !Tokens::new(&store, database.clone()).list().await?.is_empty();
        let new_token = (!has_token)
            .then(hive_io::random_hex::<32>)
            .transpose()?
            .map(|it| format!("hive_admin_{it}"));
        self.admin_hash = self.admin_hash.or(new_token.as_deref().map(hash));
        let app = Arc::new(App::new(self, database, store));
        app.tenant(DEFAULT_WORKSPACE).await?;
        let (listener, address) = listen(address).await.map_err(|cause| {
            Error::new(ErrorKind::Config, format!("cannot listen on {address}: {cause}")).with_hint(
                format!("name another address, as in {}", Setting::ServerAddress("127.0.0.1:8000")),
            )
        })?;
        tasks::recover(&app).await?;
        Ok(Listening { app, listener, address, new_token, _only_server: only_server })
    }
}

impl Listening {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The admin token that it made for this start, since there was no other.
    pub fn new_token(&self) -> Option<&str> {
        self.new_token.as_deref()
    }

    /// Serves until `stop`, and then drains. Tasks that outlast that go on at the next start.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let (app, open) = (&self.app, TaskTracker::new());
        tokio::select! {
            () = connections::accept(self.listener, routes::router(app), &open, &app.draining) => {}
            () = tasks::expire_hourly(app) => {}
            () = disk::recover_when_possible(app) => {}
            () = stop => {}
        }
        app.draining.cancel();
        app.tasks.close();
        open.close();
        timeout(app.settings.drain, app.tasks.wait()).await.ok();
        app.stopped.cancel();
        // For the last answers to be sent.
        timeout(Duration::from_secs(3), async { tokio::join!(app.tasks.wait(), open.wait()) })
            .await
            .ok();
        for tenant in app.tenants() {
            tenant.containers.close().await;
            tenant.hive.close().await;
        }
    }
}

/// A second server would take the first one's tasks for those of a crash.
fn claim(folder: &std::path::Path) -> Result<File> {
    let failed = |cause| Error::io("write in", folder, &cause);
    let lock = File::create(folder.join("lock")).map_err(failed)?;
    lock.try_lock().map_err(|_| {
        Error::new(ErrorKind::Config, format!("another server is using {}", folder.display()))
            .with_hint("stop it, or set HIVE_HOME to another folder")
    })?;
    Ok(lock)
}

async fn listen(address: &str) -> std::io::Result<(TcpListener, SocketAddr)> {
    /// The usual 128 would make a burst of clients wait for their retransmissions.
    const BACKLOG: u32 = 4096;
    let address =
        tokio::net::lookup_host(address).await?.next().ok_or(std::io::ErrorKind::NotFound)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let listener = socket.listen(BACKLOG)?;
    listener.local_addr().map(|address| (listener, address))
}
