//! The tools and skills of MCP servers, behind `hive-core`'s traits.
//!
//! An [`McpServer`] says how to reach a server, over stdio or streamable HTTP. An [`McpClient`]
//! connects to it when it is first needed, and again if the connection is lost. The client offers
//! the server's tools as a [`ToolServer`](hive_core::ToolServer), and its skills as a
//! [`Remote`](hive_core::Remote).
//!
//! ```no_run
//! use hive_mcp::hive_core::ToolServer;
//! use hive_mcp::{McpClient, McpServer};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let client = McpClient::new("skills", McpServer::stdio("hive").arg("mcp"));
//!     let tools = client.tools(None).await?;
//!     assert!(tools.iter().any(|it| it.spec().name.contains("search")));
//!     client.close().await;
//!     Ok(())
//! }
//! ```

mod client;
mod listing;
mod processes;
mod server;
mod settings;
mod skills;
mod stderr;
mod tool;

pub use hive_core;

pub use crate::client::McpClient;
pub use crate::server::McpServer;
