//! The tools and skills of MCP servers, over stdio or streamable HTTP, behind `hive-core`'s traits.

mod client;
mod processes;
mod server;
mod skills;
mod tool;

pub use crate::client::McpClient;
pub use crate::server::McpServer;
