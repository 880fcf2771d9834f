//! Picks the skills that a request needs and writes the prompt, with no model and no I/O.
//!
//! A [`Matcher`](hive_core::Matcher), such as [`Bm25`], ranks the skills and says how sure it is of
//! each. A [`Route`] joins the best to those that the message names and that each [`Clue`] finds,
//! and the rest go in a [`Shortlist`]. The functions in [`prompt`] write the text for a model, and
//! a [`Transcript`] keeps that text in its place through a conversation, within a number of tokens.
//! With no model, a [`Sentence`] reads the request as the call of an intent.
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
mod bundled;
mod clue;
mod common_words;
mod exclusions;
mod keyword;
mod language;
mod meanings;
mod mention;
mod not_for;
mod overview;
pub mod prompt;
mod query;
mod quotes;
mod ranking;
mod route;
mod sentence;
mod shortlist;
mod stop_words;
mod terms;
mod tokens;
mod transcript;

pub use hive_core;

pub use crate::bm25::Bm25;
pub use crate::bundled::prefer_installed;
pub use crate::clue::Clue;
pub use crate::exclusions::Exclusions;
pub use crate::keyword::Keyword;
pub use crate::language::Language;
pub use crate::meanings::{Vector, VectorIndex};
pub use crate::mention::{Command, mentions};
pub use crate::overview::Overview;
pub use crate::route::Route;
pub use crate::sentence::{Given, Input, Reading, Sentence};
pub use crate::shortlist::{Candidates, Listing, Shortlist};
pub use crate::tokens::{TokenBudget, count_tokens, prompt_tokens};
pub use crate::transcript::{Note, Shown, Transcript};
