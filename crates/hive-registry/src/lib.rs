//! Finds skills in folders and at other sources, merges them into one catalog, keeps their index,
//! and admits them on demand. It also installs, packs and publishes them.

mod admission;
mod archive;
mod availability;
mod consent;
mod content;
mod document;
mod embedded;
mod feed;
mod footprint;
mod gate;
mod install;
mod library;
mod links;
mod merge;
mod mirror;
mod open;
mod origin;
mod publish;
mod read;
mod record;
mod registry;
mod resources;
mod root;
mod router;
mod scanner;
mod sharing;
mod snapshot;
mod source;
mod stamp;
mod store;
mod vectors;
mod versions;
mod view;
mod walk;
mod words;
mod workspace;

pub use crate::admission::Admission;
pub use crate::consent::Consent;
pub use crate::feed::{Feed, Updates};
pub use crate::install::{Action, Change, Installer, Project};
pub use crate::publish::{Published, Release, publish, releases};
pub use crate::read::read_bounded;
pub use crate::registry::{Options, Registry};
pub use crate::root::Root;
pub use crate::scanner::Scanner;
pub use crate::sharing::{Scanned, bundle, pack, scan, sign, verify};
pub use crate::snapshot::Snapshot;
pub use crate::source::{Address, Fetcher};
pub use crate::view::View;
pub use crate::workspace::Workspace;

/// Runs `work` off the runtime's workers.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
