//! Finds skills in folders, merges them into one catalog, and loads their bodies on demand.

mod availability;
mod embedded;
mod links;
mod merge;
mod read;
mod registry;
mod resources;
mod root;
mod scanner;
mod walk;

pub use crate::read::read_bounded;
pub use crate::registry::Registry;
pub use crate::root::Root;
pub use crate::scanner::Scanner;
