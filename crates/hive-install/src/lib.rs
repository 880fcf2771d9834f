//! Other people's skills: fetching, installing, finding, packing and publishing them.
//!
//! An [`Address`] names a folder, an archive, a repository or an index, and a [`Fetcher`] reads the
//! skills there, or makes a root of them for the registry. An [`Installer`] judges what was fetched,
//! and changes a project's skills and its lock file in one transaction. [`Discovery`] searches the
//! catalog, the registries and GitHub. A [`Node`] follows a registry's skills and policy. [`scan`],
//! [`pack`], [`sign`] and [`publish`] are for authors.
//!
//! ```
//! use hive_install::hive_parse::StandardParser;
//!
//! let folder = tempfile::tempdir()?;
//! let skill = folder.path().join("invoices");
//! std::fs::create_dir(&skill)?;
//! std::fs::write(skill.join("SKILL.md"), "---\nname: invoices\ndescription: Totals invoices.\n---\n")?;
//! let (archive, _) = hive_install::pack(&skill, Some(&folder.path().join("invoices.zip")), &StandardParser)?;
//! assert!(archive.is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod discovery;
mod feed;
mod install;
mod installer;
mod mirror;
mod node;
mod publish;
mod sharing;
mod source;

pub use {hive_core, hive_parse};

pub use crate::discovery::{Candidate, Discovery, FoundIn, Query, ScoreParts, Screened};
pub use crate::install::{Action, Change, recover};
pub use crate::installer::{Approved, Installer};
pub use crate::node::{Follower, Following, Node};
pub use crate::publish::{Published, Release, publish, releases};
pub use crate::sharing::{Scanned, bundle, new_key, pack, scan, sign, verify};
pub use crate::source::{Address, Fetcher};
