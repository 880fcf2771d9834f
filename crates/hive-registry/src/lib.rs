//! Finds the skills on this machine, merges them into one catalog, keeps their index, and admits
//! them on demand. It makes no connection.
//!
//! A [`Finder`] reads skills from some [`Root`]s, of which a [`Mirror`] is one that another crate
//! fills. A [`Registry`] keeps them as a series of [`Snapshot`]s, and a [`Workspace`] lays a tenant's
//! own over those. Each request gets a [`View`], which never changes, to search and to admit from.
//! [`Admission`] judges a skill's content, with the approvals in the [`TrustStore`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use hive_registry::hive_admit::Policy;
//! use hive_registry::hive_core::SkillSource;
//! use hive_registry::hive_parse::StandardParser;
//! use hive_registry::{Admission, Finder, Options, Registry, Root};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let home = tempfile::tempdir()?;
//!     let skill = home.path().join("skills/invoices");
//!     std::fs::create_dir_all(&skill)?;
//!     std::fs::write(skill.join("SKILL.md"), "---\ndescription: Totals invoices.\n---\n")?;
//!
//!     let roots = vec![Root::folder(home.path().join("skills"))];
//!     let finder = Finder::new(roots, Arc::new(StandardParser));
//!     let admission = Admission::new(Policy::default(), home.path());
//!     let registry = Registry::new(finder, admission, home.path(), Options::default());
//!     let found = registry.snapshot().await.search("total this invoice", 1).await?;
//!     assert_eq!(found[0].skill.name().as_str(), "invoices");
//!     Ok(())
//! }
//! ```

mod authoring;
mod availability;
mod embedded;
mod examples;
mod finder;
mod gate;
mod loader;
mod merge;
mod mirror;
mod open;
mod origin;
mod read;
mod record;
mod registry;
mod resources;
mod router;
mod snapshot;
mod stamp;
mod trust_store;
mod vectors;
mod versions;
mod view;
mod words;
mod workspace;

// hive-install writes the files that these modules read. They are public for it alone.
#[doc(hidden)]
pub mod admission;
#[doc(hidden)]
pub mod content;
#[doc(hidden)]
pub mod document;
#[doc(hidden)]
pub mod linked;
#[doc(hidden)]
pub mod links;
#[doc(hidden)]
pub mod naming;
#[doc(hidden)]
pub mod plugin;
#[doc(hidden)]
pub mod project;
#[doc(hidden)]
pub mod root;
#[doc(hidden)]
pub mod skill_paths;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod walk;

pub use {hive_admit, hive_core, hive_parse};

pub use crate::admission::Admission;
pub use crate::authoring::{Validation, new_skill, validate};
pub use crate::finder::Finder;
pub use crate::mirror::Mirror;
pub use crate::project::Project;
pub use crate::read::{read_bounded, read_document, read_key};
pub use crate::registry::{Options, Registry};
pub use crate::root::Root;
pub use crate::snapshot::Snapshot;
pub use crate::trust_store::TrustStore;
pub use crate::view::View;
pub use crate::workspace::Workspace;
