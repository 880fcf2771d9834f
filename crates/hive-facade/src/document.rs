use std::io::Read;
use std::path::Path;

use hive_core::{Error, Result};
use hive_parse::MAX_DOCUMENT_BYTES;
use serde_json::Value;

use crate::run::invalid;

/// Reads a file of JSON or YAML. It blocks.
pub(crate) fn read_document(path: &Path) -> Result<Value> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|it| it.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| invalid(Error::io("read", path, &cause).message()))?;
    hive_parse::read_document(path, &bytes).map_err(|it| invalid(it.to_string()))
}
