//! The model loop, its providers, the skill pool and delegation. It meets skills and tools only as
//! `hive-core`'s traits.

mod activation;
mod agent;
mod assembly;
mod briefing;
mod context;
mod conversation;
mod delegation;
mod driver;
mod model_service;
mod pool;
mod provider;
mod route;
mod scripted;
mod skill_tools;
mod stop;

pub use crate::agent::{Agent, Bounds, Models, Task};
pub use crate::assembly::{Assembly, Preview};
pub use crate::model_service::{ModelService, Resilience};
pub use crate::pool::{Loan, Pool, Retirement, Standing, Unloading};
pub use crate::provider::{Connections, ModelSpec, Provider, ProviderEmbedder};
pub use crate::route::Route;
pub use crate::scripted::ScriptedModel;
pub use crate::stop::{Cancel, Stop};

/// No holder of these locks leaves its data half changed, so a panic need not spread.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
