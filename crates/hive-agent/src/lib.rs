//! The model loop and its providers. It meets skills and tools only as `hive-core`'s traits.

mod activation;
mod agent;
mod briefing;
mod conversation;
mod model_service;
mod provider;
mod route;
mod scripted;
mod skill_tools;

pub use crate::agent::{Agent, Bounds, Preview, Task};
pub use crate::model_service::ModelService;
pub use crate::provider::{ModelSpec, Provider, ProviderEmbedder};
pub use crate::route::Route;
pub use crate::scripted::ScriptedModel;
