//! Finds skills in folders, merges them into one catalog, keeps their index, and loads their bodies
//! on demand.

mod availability;
mod embedded;
mod footprint;
mod library;
mod links;
mod merge;
mod open;
mod read;
mod record;
mod registry;
mod resources;
mod root;
mod router;
mod scanner;
mod snapshot;
mod stamp;
mod store;
mod vectors;
mod versions;
mod view;
mod walk;
mod words;
mod workspace;

pub use crate::read::read_bounded;
pub use crate::registry::{Options, Registry};
pub use crate::root::Root;
pub use crate::scanner::Scanner;
pub use crate::snapshot::Snapshot;
pub use crate::view::View;
pub use crate::workspace::Workspace;

/// Runs `work` off the runtime's workers.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
