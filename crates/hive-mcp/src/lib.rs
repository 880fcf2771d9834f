//! The tools of MCP servers, over stdio or streamable HTTP, behind `hive-core`'s [`Tool`](hive_core::Tool).

mod client;
mod processes;
mod server;
mod tool;

pub use crate::client::McpClient;
pub use crate::server::McpServer;
