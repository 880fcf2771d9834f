//! Picks the skills that a request needs, with no model and no I/O.
//!
//! A [`Matcher`](hive_core::Matcher) ranks the skills and says how sure it is of each. [`Selection`]
//! turns that into the few to activate and a shortlist that fits a token budget.
//! A [`Sentence`] reads the request as the call of one of their intents.
//!
//! ```
//! use hive_route::Bm25;
//! use hive_route::hive_core::{Document, Manifest, Matcher, SkillName};
//!
//! let skills = [
//!     Manifest::new(SkillName::new("translator")?, "Translates text."),
//!     Manifest::new(SkillName::new("invoices")?, "Reads totals from invoices."),
//! ];
//! let index = Bm25.index(&mut skills.iter().map(|it| Document::new(it, "")));
//! assert_eq!(index.rank("total this invoice", 1)[0].document, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod bm25;
mod common_words;
mod keyword;
mod meanings;
mod mention;
mod query;
mod ranking;
mod selection;
mod sentence;
mod stop_words;
mod terms;
mod tokens;

pub use hive_core;

pub use crate::bm25::Bm25;
pub use crate::keyword::Keyword;
pub use crate::meanings::{Vector, VectorIndex};
pub use crate::mention::{Command, mentions};
pub use crate::selection::{Listing, Selection};
pub use crate::sentence::{Given, Input, Reading, Sentence};
pub use crate::tokens::{TokenBudget, count_tokens, prompt_tokens};
