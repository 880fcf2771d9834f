//! The types, events and traits that Hive's crates share. It does no I/O.
//!
//! A [`Parser`] reads a skill's files into a [`Manifest`], and a [`SkillSource`] lists each
//! [`Skill`] in a [`Catalog`]. A [`Matcher`] ranks the skills for a request, and only one that is
//! [`Admitted`] can be run. A [`Model`] answers a [`Prompt`] with a [`Reply`], which may call a
//! [`Tool`]. A run publishes each [`Event`] to its [`Events`], and ends in an [`Outcome`] or an
//! [`Error`].
//!
//! ```
//! use hive_core::{Manifest, SkillName, VersionRange};
//!
//! let mut manifest = Manifest::new(SkillName::new("pdf")?, "Fills in PDF forms.");
//! manifest.version = Some("1.4.0".into());
//! assert!(VersionRange::parse("^1.2")?.contains(manifest.version.as_deref()));
//! # Ok::<(), hive_core::Error>(())
//! ```
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod catalog;
mod diagnostic;
mod embedder;
mod error;
mod event;
mod explanation;
mod history;
mod intent;
mod manifest;
mod matcher;
mod media;
mod model;
mod model_settings;
mod name;
mod outcome;
mod parser;
mod phrase;
mod remote;
#[cfg(feature = "schema")]
mod schema;
mod seconds;
mod setting;
mod source;
pub mod text;
mod tool;
mod version;
mod violation;

pub use async_trait::async_trait;

pub use crate::catalog::{Catalog, Skill, State};
pub use crate::diagnostic::{Diagnostic, Severity};
pub use crate::embedder::Embedder;
pub use crate::error::{BoxError, Error, ErrorKind, Result};
pub use crate::event::{Delegation, Event, Events, OutputStream, PlanEvent, UseResult};
pub use crate::explanation::{Explanation, Field, Reason};
pub use crate::history::{Briefing, CarriedSkill, Counted, History, ShownSkill};
pub use crate::intent::{Effect, Intent};
pub use crate::manifest::{Manifest, Permissions, Requirements, Settings};
pub use crate::matcher::{Confidence, Document, Entry, Hit, Index, Match, Matcher};
pub use crate::media::Media;
pub use crate::model::{Message, Model, Prompt, Reply, ToolChoice, Usage};
pub use crate::model_settings::{Effort, ModelSettings};
pub use crate::name::SkillName;
pub use crate::outcome::{Ending, Mode, Outcome, ToolUse};
pub use crate::parser::{Parsed, Parser, SkillFiles};
pub use crate::phrase::{Phrase, PhrasePart};
pub use crate::remote::{Remote, RemoteFile, RemoteSkill};
#[cfg(feature = "schema")]
pub use crate::schema::Schema;
pub use crate::seconds::Seconds;
pub use crate::setting::Setting;
pub use crate::source::{ActiveSkill, Admitted, AdmittingSource, SkillSource};
pub use crate::tool::{Tool, ToolCall, ToolReply, ToolServer, ToolSpec};
pub use crate::version::{Version, VersionRange};
pub use crate::violation::SchemaViolation;
