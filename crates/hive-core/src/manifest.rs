use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Error, Intent, Result, SkillName};

/// All that a skill says about itself, from whichever file and in whichever client's spelling.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The declared name, or else the folder's.
    pub name: SkillName,
    /// What the skill does and when to use it.
    pub description: String,
    /// The version, as typed.
    pub version: Option<String>,
    /// Tags and keywords.
    pub tags: Vec<String>,
    /// More text to route on: when to use the skill, trigger phrases and example requests.
    pub cues: Vec<String>,
    /// The licence.
    pub license: Option<String>,
    /// What the skill needs of its machine, in prose.
    pub compatibility: Option<String>,
    /// The entries of `allowed-tools`.
    pub allowed_tools: Vec<String>,
    /// The script paths that `allowed-tools` names, if it lists no other command.
    pub allowed_scripts: Vec<String>,
    /// The entries of `disallowed-tools`.
    #[serde(default)]
    pub disallowed_tools: Vec<String>,
    /// Whether routing and the model may activate the skill.
    pub model_invocable: bool,
    /// Whether a user may ask for the skill by name.
    pub user_invocable: bool,
    /// What the machine must have for the skill to be available.
    pub requires: Requirements,
    /// Hive's own settings.
    pub settings: Settings,
    /// What the scripts ask for. With `None` they get the host's grants.
    pub permissions: Option<Permissions>,
    /// The typed operations.
    pub intents: Vec<Intent>,
    /// The module whose functions serve the intents that name no script.
    pub entry: Option<String>,
    /// Packages and their version ranges.
    pub dependencies: BTreeMap<String, String>,
    /// The function or script to run when the skill is unloaded.
    pub cleanup: Option<String>,
    /// The range of the skill's earlier versions that this one can stand in for.
    pub stands_in_for: Option<String>,
    /// The frontmatter's `metadata`, whole.
    pub metadata: Map<String, Value>,
    /// The fields that Hive does not interpret.
    pub extra: Map<String, Value>,
}

impl Manifest {
    /// A skill that declares nothing else.
    pub fn new(name: SkillName, description: impl Into<String>) -> Self {
        Self {
            name,
            description: description.into(),
            version: None,
            tags: Vec::new(),
            cues: Vec::new(),
            license: None,
            compatibility: None,
            allowed_tools: Vec::new(),
            allowed_scripts: Vec::new(),
            disallowed_tools: Vec::new(),
            model_invocable: true,
            user_invocable: true,
            requires: Requirements::default(),
            settings: Settings::default(),
            permissions: None,
            intents: Vec::new(),
            entry: None,
            dependencies: BTreeMap::new(),
            cleanup: None,
            stands_in_for: None,
            metadata: Map::new(),
            extra: Map::new(),
        }
    }

    /// Whether its scripts may start other programs. Declared permissions must ask for that.
    pub fn may_execute(&self) -> bool {
        self.permissions.as_ref().is_none_or(|asked| asked.execute == Some(true))
    }

    /// Whether it holds its scripts, and so its delegates, to less than the host allows.
    pub fn is_restricted(&self) -> bool {
        let Settings { approval, timeout_ms, runtimes, .. } = &self.settings;
        self.permissions.is_some()
            || !self.allowed_scripts.is_empty()
            || !self.disallowed_tools.is_empty()
            || *approval
            || timeout_ms.is_some()
            || runtimes.is_some()
    }

    /// The intent of this name.
    pub fn intent(&self, name: &str) -> Option<&Intent> {
        self.intents.iter().find(|intent| intent.name == name)
    }

    /// The same, or an error that names those that there are.
    pub fn require_intent(&self, name: &str) -> Result<&Intent> {
        self.intent(name).ok_or_else(|| {
            Error::unknown("intent", name, self.intents.iter().map(|intent| intent.name.as_str()))
                .context(format_args!("the skill `{}`", self.name))
        })
    }
}

/// What a machine must have. An empty list asks for nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Requirements {
    /// One of these operating systems.
    pub os: Vec<String>,
    /// All of these programs.
    pub programs: Vec<String>,
    /// At least one of these programs.
    pub any_program: Vec<String>,
    /// All of these environment variables.
    pub variables: Vec<String>,
}

/// The settings of `x-hive`. They act within the host's ceilings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// Whether the skill asks for a model loop of its own.
    pub agent: bool,
    /// The most model calls for that loop.
    pub max_steps: Option<u32>,
    /// The alias of the model that the skill prefers.
    pub preferred_model: Option<String>,
    /// The alias of the model to use failing that.
    pub fallback_model: Option<String>,
    /// The only workspace in which the skill is visible.
    pub workspace: Option<String>,
    /// Whether each script needs approval.
    pub approval: bool,
    /// The longest that a script may run, in milliseconds.
    pub timeout_ms: Option<u64>,
    /// The only runtimes that the scripts may use.
    pub runtimes: Option<Vec<String>>,
}

/// What a skill's scripts ask for, besides their own folder and the work folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Permissions {
    /// Paths to read; a folder may end in `/**`.
    pub read: Vec<String>,
    /// Paths to write.
    pub write: Vec<String>,
    /// Whether the scripts start other programs.
    pub execute: Option<bool>,
    /// Hosts to reach. In skill.json, `true` stands for any.
    #[schemars(extend("type" = ["array", "boolean"]))]
    pub net: Vec<String>,
    /// Environment variables to see.
    pub env: Vec<String>,
}
