//! The extension `io.modelcontextprotocol/skills`. Only what admission allows is served.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_facade::admission::Bundle;
use hive_facade::{Hive, Result, text};
use moka::future::Cache;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{ResourceContents, SKILL_MD, Skill, SkillResource, SkillResources};
use serde_json::{Value, json};

const PAGE: usize = 100;
/// Where clients look that follow the extension's earlier draft, as Microsoft Agent Framework does.
const INDEX: &str = "skill://index.json";
const INDEX_SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
/// Each skill in the index is scanned.
const MAX_INDEX_PAGES: usize = 10;
pub(super) const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone)]
pub(crate) struct Skills {
    pub(super) hive: Hive,
    /// A client reads a skill file by file.
    recent: Cache<String, Arc<Bundle>>,
}

impl Skills {
    pub(crate) fn new(hive: Hive) -> Self {
        Self {
            hive,
            recent: Cache::builder().max_capacity(4).time_to_live(Duration::from_secs(2)).build(),
        }
    }

    /// The skills after this name, and the cursor for the next page.
    pub(super) async fn page(&self, after: Option<String>) -> Result<(Vec<Skill>, Option<String>)> {
        let (catalog, after) = (self.hive.catalog().await?, after.unwrap_or_default());
        let names: Vec<&str> = catalog
            .skills()
            .map(|it| it.name().as_str())
            .filter(|it| **it > *after)
            .take(PAGE + 1)
            .collect();
        let mut skills = Vec::new();
        for name in names.iter().take(PAGE) {
            skills.extend(self.describe(name).await);
        }
        Ok((skills, (names.len() > PAGE).then(|| names[PAGE - 1].to_owned())))
    }

    pub(super) async fn get(&self, uri: &str) -> Option<Skill> {
        self.describe(&split(uri).filter(|(_, path)| path == SKILL_MD)?.0).await
    }

    pub(super) async fn read(&self, uri: &str) -> Option<ResourceContents> {
        if uri == INDEX {
            let index = self.index().await.ok()?.to_string();
            return Some(ResourceContents::text(index, uri).with_mime_type("application/json"));
        }
        let (name, path) = split(uri)?;
        let bundle = self.bundle(&name).await?;
        let bytes = bundle.read(&path)?;
        Some(match std::str::from_utf8(bytes) {
            Ok(text) if path == SKILL_MD => {
                ResourceContents::text(text, uri).with_mime_type("text/markdown")
            }
            Ok(text) => ResourceContents::text(text, uri),
            Err(_) => ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri),
        })
    }

    async fn index(&self) -> Result<Value> {
        let (mut entries, mut after) = (Vec::new(), None);
        for _ in 0..MAX_INDEX_PAGES {
            let skills;
            (skills, after) = self.page(after).await?;
            for Skill { uri, frontmatter, .. } in skills {
                let fields = json!(frontmatter);
                entries.push(json!({
                    "name": fields["name"], "description": fields["description"],
                    "type": "skill-md", "url": uri,
                }));
            }
            if after.is_none() {
                break;
            }
        }
        Ok(json!({ "$schema": INDEX_SCHEMA, "skills": entries }))
    }

    /// `None` for a skill that a client would refuse, as one whose frontmatter Hive had to repair.
    async fn describe(&self, name: &str) -> Option<Skill> {
        let (bundle, name) = (self.bundle(name).await?, name.to_owned());
        hive_io::blocking(move || {
            let uri = |path: &str| {
                format!("skill://{}", utf8_percent_encode(&format!("{name}/{path}"), ESCAPED))
            };
            let frontmatter =
                serde_json::from_value(text::frontmatter(bundle.read(SKILL_MD)?)?).ok()?;
            let files = bundle.files().filter_map(|(path, _)| {
                Some(SkillResource::from_bytes(uri(path), bundle.read(path)?))
            });
            Some(Skill::new(uri(SKILL_MD), frontmatter, SkillResources::Files(files.collect())))
                .filter(|it| it.validate().is_ok())
        })
        .await
    }

    async fn bundle(&self, name: &str) -> Option<Arc<Bundle>> {
        self.recent
            .optionally_get_with_by_ref(
                name,
                Box::pin(async { self.hive.bundle(name).await.ok().map(Arc::new) }),
            )
            .await
    }
}

fn split(uri: &str) -> Option<(String, String)> {
    let decoded = percent_decode_str(uri.strip_prefix("skill://")?).decode_utf8().ok()?;
    decoded.split_once('/').map(|(name, path)| (name.to_owned(), path.to_owned()))
}
