//! Hive as a service: an MCP server, an HTTP gateway, a registry and a dashboard.
//!
//! A [`Server`] holds a [`Hive`](hive_facade::Hive) and the settings for HTTP. Binding it to a port
//! gives a [`Listening`], which serves until it is told to stop. [`Tokens`] keeps each bearer
//! [`Token`], which gives its holder a [`Role`] in one workspace. A [`RegistryClient`] changes the
//! registry of a running server, and [`serve_mcp`] serves MCP on stdin and stdout.
//!
//! ```no_run
//! # async fn example(hive: hive_facade::Hive, stop: impl Future<Output = ()>) -> hive_facade::Result<()> {
//! let server = hive_server::Server::new(hive).admin_token("a long secret").bind("127.0.0.1:7878").await?;
//! server.serve(stop).await;
//! # Ok(())
//! # }
//! ```

mod access;
mod app;
mod approvals;
mod attachment;
mod client;
mod connections;
mod containers;
mod conversation;
mod database;
mod disk;
mod download;
mod events;
mod failure;
mod file_store;
mod folder;
mod guards;
mod mcp;
mod metrics;
mod openai;
mod quota;
mod registry;
mod routes;
mod server;
mod skill_store;
mod tasks;
mod tenant;
mod tokens;

pub use crate::client::RegistryClient;
pub use crate::mcp::serve_mcp;
pub use crate::server::{Listening, Server};
pub use crate::tokens::{Role, Token, Tokens};

/// The workspace of the admin token, and of any token that names none.
pub const DEFAULT_WORKSPACE: &str = "default";

/// Such a name is part of paths and keys.
fn check_name(what: &str, name: &str) -> hive_facade::Result<()> {
    let is_plain = |it: char| it.is_alphanumeric() && !it.is_uppercase() || matches!(it, '-' | '_');
    if (1..=64).contains(&name.len()) && name.chars().all(is_plain) {
        return Ok(());
    }
    let message = format!("`{}` cannot name a {what}", hive_facade::text::shorten(name, 80));
    Err(hive_facade::Error::new(hive_facade::ErrorKind::InvalidInput, message)
        .with_hint("use up to 64 bytes of lower-case letters, digits, `-` and `_`"))
}

fn since_epoch() -> std::time::Duration {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// In RFC 3339, which sorts as time does.
fn now() -> String {
    humantime::format_rfc3339_millis(std::time::UNIX_EPOCH + since_epoch()).to_string()
}

fn unix_time() -> u64 {
    since_epoch().as_secs()
}

/// Later ones sort after earlier ones, so a list can go on after one that has been deleted.
fn new_id(prefix: &str) -> hive_facade::Result<String> {
    Ok(format!("{prefix}{:014x}{}", since_epoch().as_micros(), hive_io::random_hex::<8>()?))
}
