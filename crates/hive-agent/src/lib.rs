//! Hive's own model loop, and the providers.
//!
//! A host names its models in [`ModelChoices`]: a provider's by a [`ModelSpec`], or its own, such as
//! a [`ScriptedModel`]. Each becomes a [`ModelService`], with the retries and limits of
//! [`Resilience`]. The resulting [`Models`] gives a workbench the loop for each request, which asks
//! the model and runs the workbench's tools until it answers. Without the feature `providers`, which
//! is on by default, there is no HTTP client.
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

mod budget;
mod conversation;
mod driver;
mod model_service;
mod models;
#[cfg_attr(not(feature = "providers"), path = "no_providers.rs")]
mod provider;
mod scripted;
mod spec;

pub use hive_core;

pub use crate::model_service::{ModelService, Resilience};
pub use crate::models::{ModelChoices, Models};
pub use crate::scripted::ScriptedModel;
pub use crate::spec::{Api, ModelSpec};
