//! Gives each attempt a folder of its own, and joins the accepted ones' files to the work folder.
//!
//! A stage holds the work folder's own files, the *base*, under what the steps above have written.
//! So an attempt sees the same files whenever it runs, and one that is rolled back leaves no trace.
//! Everything here blocks, and never follows a link.

mod blobs;
mod layers;
mod pack;
mod pool;
mod stage;
mod tree;
mod watcher;
mod work_folder;

pub(crate) use self::blobs::Blobs;
pub(crate) use self::layers::{Clash, Layer, Layers, Rank};
pub(crate) use self::pool::Stages;
pub(crate) use self::tree::{Entry, Tree, is_contained};
pub(crate) use self::work_folder::{WorkFolder, check_input, copy_in};
