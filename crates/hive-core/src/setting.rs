use std::fmt;
use std::sync::OnceLock;

static NAMES: OnceLock<fn(Setting<'_>) -> String> = OnceLock::new();

/// A setting that a message tells its reader to change, with the value to give it, which may be empty.
///
/// It displays as its key in `hive.yaml` or in a request. An application whose users know it by
/// another name, such as a flag, says so with [`Setting::name_with`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the setting of that name")]
pub enum Setting<'a> {
    Model,
    Intent(&'a str),
    Param(&'a str),
    File(&'a str),
    Workdir(&'a str),
    Level(&'a str),
    Backend(&'a str),
    Image(&'a str),
    Install(&'a str),
    Package(&'a str),
    AllowRead(&'a str),
    AllowWrite(&'a str),
    AllowEnv(&'a str),
    AllowHost(&'a str),
    AllowNet,
    Secret(&'a str),
    Disk,
    TrustedKey,
    Temporal,
    Store,
    /// A plan's step that may have its effect again.
    ApprovedStep(&'a str),
    /// A configuration that is trusted in full.
    ConfigFile,
    DebugLog,
    ServerHost(&'a str),
    ServerAddress(&'a str),
    ServerQuota,
    TokenName,
    /// Publishing a skill in spite of its verdict.
    ApprovedRelease,
    /// The skills to install from a source.
    SkillNames,
    /// The skill that a file of trigger tests is about.
    TestedSkill,
    Force,
    Global,
    AcceptPermissions,
    /// The approval of a skill's content. It displays as a whole instruction.
    Approval {
        skill: &'a str,
        digest: &'a str,
    },
}

impl Setting<'_> {
    /// Has every message of this process name settings as `name` does. Only the first call counts.
    pub fn name_with(name: fn(Setting<'_>) -> String) {
        NAMES.get_or_init(|| name);
    }
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = NAMES.get() {
            return f.write_str(&name(*self));
        }
        let (key, value) = match *self {
            Self::Model => return f.write_str("`model`"),
            Self::Intent(value) => ("intent", value),
            Self::Param(value) => ("params", value),
            Self::File(value) => ("files", value),
            Self::Workdir(value) => ("workdir", value),
            Self::Backend(value) => ("scripts.backend", value),
            Self::Image(value) => ("scripts.image", value),
            Self::Level(value) => ("scripts.level", value),
            Self::Install(value) => ("scripts.install", value),
            Self::Package(value) => ("scripts.packages", value),
            Self::AllowRead(value) => ("scripts.allow_read", value),
            Self::AllowWrite(value) => ("scripts.allow_write", value),
            Self::AllowEnv(value) => ("scripts.allow_env", value),
            Self::AllowHost(value) => ("scripts.allow_hosts", value),
            Self::AllowNet => ("scripts.allow_net", ""),
            Self::Secret(value) => ("scripts.secrets", value),
            Self::Disk => ("scripts.disk", ""),
            Self::TrustedKey => ("Builder::trusted_key", ""),
            Self::Temporal => ("temporal", ""),
            Self::Store => ("store", ""),
            Self::ApprovedStep(value) => ("approved", value),
            Self::ConfigFile => ("Config::read", ""),
            Self::DebugLog => return f.write_str("the log"),
            Self::ServerHost(value) => ("host", value),
            Self::ServerAddress(value) => ("listen", value),
            Self::ServerQuota => ("quota", ""),
            Self::TokenName => ("name", ""),
            Self::ApprovedRelease => ("approve", ""),
            Self::SkillNames => ("names", ""),
            Self::TestedSkill => ("skill", ""),
            Self::Force => ("force", ""),
            Self::Global => ("global", ""),
            Self::AcceptPermissions => ("accept_permissions", ""),
            Self::Approval { skill, digest } => {
                return write!(f, "approve `{skill}` at the digest {digest}");
            }
        };
        match self {
            _ if value.is_empty() => write!(f, "`{key}`"),
            Self::Param(_) => write!(f, "`{key}: {{{}}}`", value.replacen('=', ": ", 1)),
            Self::Package(_) => write!(f, "`{key}: {{SKILL: [{value}]}}`"),
            Self::File(_)
            | Self::AllowRead(_)
            | Self::AllowWrite(_)
            | Self::AllowEnv(_)
            | Self::AllowHost(_)
            | Self::Secret(_)
            | Self::ApprovedStep(_) => write!(f, "`{key}: [{value}]`"),
            _ => write!(f, "`{key}: {value}`"),
        }
    }
}
