//! Picks the skills that a request needs, with no model and no I/O.
//!
//! A [`Matcher`](hive_core::Matcher) ranks the skills and says how sure it is of each. [`Selection`]
//! turns that into the few to activate and a shortlist that fits a token budget.
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

mod bm25;
mod common_words;
mod keyword;
mod meanings;
mod mention;
mod query;
mod ranking;
mod selection;
mod stop_words;
mod terms;
mod tokens;

pub use crate::bm25::Bm25;
pub use crate::keyword::Keyword;
pub use crate::meanings::{Meanings, Vector};
pub use crate::mention::{Command, mentions};
pub use crate::selection::{Listing, Selection};
pub use crate::tokens::{TokenBudget, count_tokens, prompt_tokens};
