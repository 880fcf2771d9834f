//! What a request asks a container to have.

use serde::Deserialize;
use serde_json::Value;

use crate::access::Caller;
use crate::containers::{Container, Equipment, Secret};
use crate::failure::{Answer, Failure};
use crate::openai::skills::{Skill, versions};
use crate::skill_store::Upload;

const MAX_SKILLS: usize = 200;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Setup {
    file_ids: Option<Vec<String>>,
    skills: Option<Vec<SkillChoice>>,
    memory_limit: Option<Memory>,
    network_policy: Option<NetworkPolicy>,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum SkillChoice {
    /// By the id of an upload, or by the name of one of the workspace's own.
    SkillReference { skill_id: String, version: Option<Value> },
    /// Its name and description are read from its SKILL.md.
    Inline { source: Source },
}

#[derive(Clone, Deserialize)]
struct Source {
    data: String,
}

/// In GB.
#[derive(Clone, Copy, Deserialize)]
enum Memory {
    #[serde(rename = "1g")]
    Small = 1,
    #[serde(rename = "4g")]
    Medium = 4,
    #[serde(rename = "16g")]
    Large = 16,
    #[serde(rename = "64g")]
    Huge = 64,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
enum NetworkPolicy {
    Disabled,
    Allowlist { allowed_domains: Vec<String>, domain_secrets: Option<Vec<Secret>> },
}

impl Setup {
    pub(crate) fn file_ids(&self) -> &[String] {
        self.file_ids.as_deref().unwrap_or_default()
    }

    /// Gives a container all but the files, in place of what it had.
    pub(crate) async fn equip(self, caller: &Caller, container: &mut Container) -> Answer<()> {
        let (hosts, secrets) = match self.network_policy {
            None => (None, Vec::new()),
            Some(NetworkPolicy::Disabled) => (Some(Vec::new()), Vec::new()),
            Some(NetworkPolicy::Allowlist { allowed_domains, domain_secrets }) => {
                (Some(allowed_domains), domain_secrets.unwrap_or_default())
            }
        };
        let memory_gb = self.memory_limit.map(|memory| memory as u64);
        let mut equipment = Equipment {
            memory_gb,
            hosts,
            has_secrets: !secrets.is_empty(),
            ..Equipment::default()
        };
        equipment.check(&caller.tenant.hive, &secrets).await?;
        let skills = self.skills.unwrap_or_default();
        if skills.len() > MAX_SKILLS {
            return Err(Failure::invalid(format!("a container may have {MAX_SKILLS} skills"))
                .param("skills"));
        }
        for skill in skills {
            skill
                .add_to(&mut equipment, caller)
                .await
                .map_err(|failure| failure.param("skills"))?;
        }
        equipment.check_names(&caller.tenant.hive)?;
        caller.tenant.containers.hold_secrets(&container.id, secrets).await;
        container.equipment = equipment;
        Ok(())
    }
}

impl SkillChoice {
    async fn add_to(self, equipment: &mut Equipment, caller: &Caller) -> Answer<()> {
        let tenant = &caller.tenant;
        let upload = match self {
            Self::SkillReference { skill_id, version } => {
                let version = version.as_ref().map(versions::text_of);
                if let Some(skill) = tenant.hive.catalog().await?.select(&skill_id) {
                    if version.is_some_and(|version| version != "latest")
                        || skill.name().as_str() != skill_id
                    {
                        return Err(Failure::invalid(
                            "a skill of the workspace's catalog is named with no version",
                        ));
                    }
                    equipment.shared_skills.push(skill_id);
                    return Ok(());
                }
                Skill::find(tenant, &skill_id)
                    .await?
                    .version(tenant, version.as_deref())
                    .await?
                    .upload
            }
            Self::Inline { source } => {
                Upload::store(caller, crate::attachment::decode(&source.data)?.into()).await?.0
            }
        };
        match equipment.uploads.iter().find(|other| other.name == upload.name) {
            Some(other) if *other != upload => {
                return Err(Failure::invalid(format!(
                    "two of the skills are named `{}`",
                    upload.name
                )));
            }
            Some(_) => {}
            None => equipment.uploads.push(upload),
        }
        Ok(())
    }
}
