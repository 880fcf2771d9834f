//! The model loop, its providers, the skill pool and delegation. It meets skills and tools only as
//! `hive-core`'s traits.
//!
//! ```
//! use std::sync::Arc;
//!
//! use hive_agent::hive_core::{Events, Prompt, Reply};
//! use hive_agent::{ModelService, Resilience, ScriptedModel};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let model = Arc::new(ScriptedModel::new([Reply::say("Hello")]));
//!     let service = ModelService::new(model, Resilience::default());
//!     assert_eq!(service.ask(Prompt::default(), &Events::default(), false).await?.text, "Hello");
//!     Ok(())
//! }
//! ```

mod activation;
mod agent;
mod arguments;
mod assembly;
mod briefing;
mod conversation;
mod delegation;
mod disallowed;
mod driver;
mod host_loop;
mod media;
mod model_service;
mod pool;
mod provider;
mod route;
mod scripted;
mod skill_tools;
mod stop;
mod tool_list;
mod transcript;
mod turn;

pub use {hive_admit, hive_core};

pub use crate::agent::{Agent, Checkpoint, Models, RunLimits, Task};
pub use crate::assembly::{Assembly, Preview};
pub use crate::model_service::{ModelService, Resilience};
pub use crate::pool::{Loan, Pool, Retirement, Standing, Unloading};
pub use crate::provider::{Api, Connections, ModelSpec, Provider, ProviderEmbedder};
pub use crate::route::Route;
pub use crate::scripted::ScriptedModel;
pub use crate::stop::{Cancel, Stop};
