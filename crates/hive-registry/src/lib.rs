//! Finds skills in folders and at other sources, merges them into one catalog, keeps their index,
//! and admits them on demand. It also installs, packs and publishes them.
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

mod admission;
mod archive;
mod availability;
mod content;
mod document;
mod embedded;
mod feed;
mod finder;
mod gate;
mod install;
mod linked;
mod links;
mod loader;
mod merge;
mod mirror;
mod naming;
mod open;
mod origin;
mod plugin;
mod publish;
mod read;
mod record;
mod registry;
mod resources;
mod root;
mod router;
mod sharing;
mod skill_paths;
mod snapshot;
mod source;
mod stamp;
mod store;
mod trust_store;
mod vectors;
mod versions;
mod view;
mod walk;
mod words;
mod workspace;

pub use {hive_admit, hive_core, hive_parse};

pub use crate::admission::Admission;
pub use crate::feed::{Feed, Updates};
pub use crate::finder::Finder;
pub use crate::install::{Action, Change, Installer, Project};
pub use crate::publish::{Published, Release, publish, releases};
pub use crate::read::read_bounded;
pub use crate::registry::{Options, Registry};
pub use crate::root::Root;
pub use crate::sharing::{Scanned, bundle, pack, scan, sign, verify};
pub use crate::snapshot::Snapshot;
pub use crate::source::{Address, Fetcher};
pub use crate::trust_store::TrustStore;
pub use crate::view::View;
pub use crate::workspace::Workspace;
