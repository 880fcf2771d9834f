//! The extension `io.modelcontextprotocol/skills`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_core::{Manifest, Remote, RemoteFile, RemoteSkill, Result, SkillName, async_trait};
use percent_encoding::percent_decode_str;
use rmcp::model::{ReadResourceRequestParams, ResourceContents, SKILL_MD, Skill, SkillResources};
use tokio::time::timeout;

use crate::McpClient;

#[async_trait]
impl Remote for McpClient {
    async fn offers(&self) -> Result<Vec<RemoteSkill>> {
        let listed = timeout(self.timeout(), self.link().await?.peer.list_all_skills()).await;
        let skills = listed
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| self.unusable("it does not list skills"))?;
        Ok(skills.iter().filter_map(offer).collect())
    }

    async fn read(&self, address: &str) -> Result<Vec<u8>> {
        let request = ReadResourceRequestParams::new(address);
        let result = timeout(self.timeout(), self.link().await?.peer.read_resource(request)).await;
        let bytes =
            match result.ok().and_then(Result::ok).and_then(|it| it.contents.into_iter().next()) {
                Some(ResourceContents::TextResourceContents { text, .. }) => {
                    Some(text.into_bytes())
                }
                Some(ResourceContents::BlobResourceContents { blob, .. }) => {
                    BASE64_STANDARD.decode(blob).ok()
                }
                _ => None,
            };
        bytes.ok_or_else(|| self.unusable(&format!("it does not serve {address}")))
    }
}

/// `None` for an entry that breaks the specification, or is `dynamic` and so has no digests.
fn offer(skill: &Skill) -> Option<RemoteSkill> {
    let (Ok(()), SkillResources::Files(files)) = (skill.validate(), &skill.resources) else {
        tracing::warn!(uri = skill.uri, "an MCP server's skill is invalid or has no digests");
        return None;
    };
    let root = skill.uri.strip_suffix(SKILL_MD)?;
    let parts = files.iter().map(|file| {
        let path = percent_decode_str(file.uri.strip_prefix(root)?).decode_utf8().ok()?;
        Some(RemoteFile::new(Some(path.into()), &file.uri, Some(file.digest.clone())))
    });
    let mut manifest =
        Manifest::new(SkillName::new(skill.name()).ok()?, &skill.frontmatter.description);
    let extra = &skill.frontmatter.extra;
    let version = extra.get("version").or_else(|| extra.get("metadata")?.get("version"));
    manifest.version = version.and_then(|it| it.as_str()).map(Into::into);
    Some(RemoteSkill::new(manifest, parts.collect::<Option<_>>()?))
}
