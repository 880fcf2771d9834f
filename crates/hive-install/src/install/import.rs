//! `skills-lock.json`, which `npx skills` keeps. It records no commit, so the newest is taken.

use std::path::Path;

use hive_core::{Error, ErrorKind, Result};
use hive_registry::document;

use crate::Address;

/// Each skill's name and source.
pub(super) fn read(project: &Path) -> Result<Vec<(String, Result<Address>)>> {
    let lock = document::read_value(&project.join("skills-lock.json"))?.unwrap_or_default();
    let address = |entry: &serde_json::Value| {
        let text = |key: &str| entry[key].as_str();
        let source =
            match (text("sourceType"), text("sourceUrl").or(text("source")).unwrap_or_default()) {
                (Some("node_modules"), package) => format!("./node_modules/{package}"),
                (Some("github"), repository) if !repository.contains(':') => {
                    format!("github:{repository}")
                }
                (Some("well-known"), host) if !host.contains("://") => {
                    format!("https://{}", host.trim_start_matches("wellknown/"))
                }
                (_, "") => return Err(Error::new(ErrorKind::Config, "it has no source")),
                (_, source) => source.into(),
            };
        let folder = text("skillPath").and_then(|it| it.rsplit_once('/')).map(|it| it.0.to_owned());
        let address = Address::parse(&source, project)?;
        Address {
            reference: text("ref").map(Into::into).or(address.reference),
            path: folder.or(address.path),
            ..address
        }
        .checked()
    };
    Ok(lock["skills"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, entry)| (name.clone(), address(entry)))
        .collect())
}
