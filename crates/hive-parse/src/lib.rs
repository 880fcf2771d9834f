//! Reads SKILL.md, `x-hive` and skill.json as people write them. It does no I/O.
//!
//! [`StandardParser`] turns a skill's [`SkillFiles`](hive_core::SkillFiles) into a
//! [`Manifest`](hive_core::Manifest) and a body. It is lenient, for loading, and gives a
//! [`Diagnostic`](hive_core::Diagnostic) where the author should act. [`validate()`] holds the same
//! files to the specification. [`read_document`] and [`from_yaml`] read other JSON and YAML files,
//! and report faults in the same way.
//!
//! ```
//! use hive_parse::StandardParser;
//! use hive_parse::hive_core::{Parser, SkillFiles};
//!
//! let text = "---\nname: pdf\ndescription: Use when: a PDF needs filling\n---\nFill it.";
//! let (skill, diagnostics) = StandardParser.parse(&SkillFiles::new("pdf").with("SKILL.md", text));
//! assert_eq!(skill.unwrap().manifest.description, "Use when: a PDF needs filling");
//! assert_eq!(diagnostics[0].line, Some(3));
//! ```
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod allowed_tools;
mod document;
mod fields;
mod frontmatter;
mod intents;
mod parser;
mod plain;
mod preamble;
mod repair;
mod schema;
mod settings;
mod skill_json;
mod skill_md;
mod validate;
mod yaml;

pub use hive_core;

pub use crate::document::{MAX_DOCUMENT_BYTES, cut_values, read_document};
pub use crate::frontmatter::frontmatter;
pub use crate::parser::StandardParser;
pub use crate::schema::skill_json_schema;
pub use crate::validate::{check_name, validate};
pub use crate::yaml::from_yaml;
