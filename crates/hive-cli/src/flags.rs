//! The flags behind the settings that the library's messages name.

use hive_facade::Setting;

pub(crate) fn for_setting(setting: Setting<'_>) -> String {
    let (flag, value) = match setting {
        Setting::Model => {
            return "--model PROVIDER:NAME (such as --model openai:gpt-5.6), with HIVE_MODEL"
                .into();
        }
        Setting::Approval { skill, digest } => {
            let skill = shlex::try_quote(skill).unwrap_or_default();
            return format!("run `hive approve {skill} --digest {digest}`");
        }
        Setting::ApprovedStep("") | Setting::ApprovedRelease => ("--approve", ""),
        Setting::ApprovedStep(step) => return format!("--approve={step}"),
        Setting::Intent(value) => ("--intent", value),
        Setting::Param(value) => ("--param", value),
        Setting::File(value) => ("--file", value),
        Setting::Workdir(value) => ("--workdir", value),
        Setting::Backend(value) => ("--backend", value),
        Setting::Image(value) => ("--image", value),
        Setting::Level(value) => ("--level", value),
        Setting::Install(value) => ("--install", value),
        Setting::Package(value) => ("--package", value),
        Setting::AllowRead(value) => ("--allow-read", value),
        Setting::AllowWrite(value) => ("--allow-write", value),
        Setting::AllowEnv(value) => ("--allow-env", value),
        Setting::AllowHost(value) => ("--allow-host", value),
        Setting::AllowNet => ("--allow-net", ""),
        Setting::Secret(value) => ("--secret", value),
        Setting::Disk => ("--disk", ""),
        Setting::TrustedKey => ("--key", ""),
        Setting::Temporal => ("--temporal", ""),
        Setting::Store => ("--store", ""),
        Setting::ConfigFile => ("--config", ""),
        Setting::DebugLog => ("--verbose", ""),
        Setting::ServerHost(value) => ("--host", value),
        Setting::ServerAddress(value) => ("--listen", value),
        Setting::ServerQuota => ("--quota", ""),
        Setting::TokenName => ("--name", ""),
        Setting::SkillNames => ("--skill", ""),
        Setting::TestedSkill => ("--skill", "NAME"),
        Setting::Force => ("--force", ""),
        Setting::Global => ("--global", ""),
        Setting::AcceptPermissions => ("--yes", ""),
    };
    if value.is_empty() { flag.into() } else { format!("{flag} {value}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_a_command_stays_a_name() {
        let approval = Setting::Approval { skill: "x; touch y", digest: "sha256:0" };
        assert_eq!(for_setting(approval), "run `hive approve 'x; touch y' --digest sha256:0`");
    }
}
