//! The work folder as resources, through which a client fetches results that are not text.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_facade::tools::Workbench;
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use rmcp::model::{Resource, ResourceContents};

use super::skills::ESCAPED;
use crate::folder;

const PREFIX: &str = "hive://work/";
const MAX_LISTED: usize = 1_000;
const MAX_MENTIONED: usize = 30;

pub(super) async fn list(work: PathBuf) -> Vec<Resource> {
    let files = hive_io::blocking(move || folder::list(&work, MAX_LISTED)).await;
    files.into_iter().map(|(path, size)| Resource::new(uri(&path), path).with_size(size)).collect()
}

/// The path in the work folder that a resource stands for.
pub(super) fn path_of(uri: &str) -> Option<String> {
    Some(percent_decode_str(uri.strip_prefix(PREFIX)?).decode_utf8().ok()?.into_owned())
}

pub(super) async fn read(bench: &Workbench, path: &str) -> Option<ResourceContents> {
    let bytes = bench.read_file(path).await.ok()?;
    Some(ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri(path)))
}

/// A line that says where these files can be fetched, if there are any.
pub(super) async fn mention(work: &Path, files: &[PathBuf]) -> Option<String> {
    let work = tokio::fs::canonicalize(work).await.ok()?;
    let inside = files.iter().filter_map(|file| file.strip_prefix(&work).ok()?.to_str());
    let uris: Vec<String> = inside.take(MAX_MENTIONED).map(uri).collect();
    (!uris.is_empty()).then(|| format!("\nAs resources: {}", uris.join(" ")))
}

fn uri(path: &str) -> String {
    format!("{PREFIX}{}", utf8_percent_encode(path, ESCAPED))
}
