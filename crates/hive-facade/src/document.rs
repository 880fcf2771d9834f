use std::path::Path;

use hive_core::text::read_at_most;
use hive_core::{Error, Result};
use hive_parse::MAX_DOCUMENT_BYTES;
use serde_json::Value;

use crate::run::invalid;

/// Reads a file of JSON or YAML. It blocks.
pub(crate) fn read_document(path: &Path) -> Result<Value> {
    read_with_warnings(path).map(|(value, _)| value)
}

/// The same, with what the file says that its author probably did not mean.
pub(crate) fn read_with_warnings(path: &Path) -> Result<(Value, Vec<String>)> {
    let bytes = std::fs::File::open(path)
        .and_then(|it| read_at_most(it, MAX_DOCUMENT_BYTES))
        .map_err(|cause| invalid(Error::io("read", path, &cause).message()))?;
    let value = hive_parse::read_document(path, &bytes).map_err(|it| invalid(it.to_string()))?;
    Ok((value, hive_parse::cut_values(path, &bytes)))
}
