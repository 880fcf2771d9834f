//! Where Claude Code and Codex keep their settings and their skills.

use std::path::PathBuf;
use std::{env, fs};

use hive_facade::skills::Skill;
use serde_json::Value;

use crate::args::Client;
use crate::{files, project};

impl Client {
    pub(super) const ALL: [Self; 2] = [Self::Claude, Self::Codex];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
        }
    }

    pub(super) fn folder(self) -> PathBuf {
        let (variable, usual) = match self {
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => ("CODEX_HOME", ".codex"),
        };
        let named = env::var_os(variable).filter(|folder| !folder.is_empty());
        named.map_or_else(|| env::home_dir().unwrap_or_default().join(usual), PathBuf::from)
    }

    pub(super) fn hooks_file(self) -> PathBuf {
        self.folder().join(match self {
            Self::Claude => "settings.json",
            Self::Codex => "hooks.json",
        })
    }
}

/// The clients' own folders of skills, and those of the plugins that are on for the user.
pub(super) fn skill_roots() -> Vec<PathBuf> {
    let read = |file: PathBuf| files::read_json::<Value>(&file).unwrap_or_default();
    let settings = read(Client::Claude.hooks_file());
    let installed = read(Client::Claude.folder().join("plugins/installed_plugins.json"));
    let mut folders = Client::ALL.map(Client::folder).to_vec();
    for (plugin, installs) in installed["plugins"].as_object().into_iter().flatten() {
        if settings["enabledPlugins"][plugin] == true {
            let installs = installs.as_array().into_iter().flatten();
            folders.extend(
                installs
                    .filter_map(|install| install["installPath"].as_str())
                    .map(Into::into)
                    .take(1),
            );
        }
    }
    folders.into_iter().map(|folder| folder.join("skills")).filter(|root| root.is_dir()).collect()
}

/// The skills that the user has turned off in either client.
pub(super) struct TurnedOff {
    /// Claude Code's, for the user and for the project.
    settings: Vec<Value>,
    codex: Value,
}

impl TurnedOff {
    pub(super) fn read() -> Self {
        let project = project::folder().join(".claude");
        let own = [
            Client::Claude.hooks_file(),
            project.join("settings.json"),
            project.join("settings.local.json"),
        ];
        let codex = files::read_text(&Client::Codex.folder().join("config.toml"), files::MAX_BYTES);
        Self {
            settings: own.iter().filter_map(|file| files::read_json(file).ok()).collect(),
            codex: toml::from_str(&codex.unwrap_or_default()).unwrap_or_default(),
        }
    }

    pub(super) fn has(&self, skill: &Skill) -> bool {
        let name = skill.name().as_str();
        let rules = [
            "Skill".to_owned(),
            format!("Skill({name})"),
            format!("Skill({name} *)"),
            format!("Skill({name}:*)"),
        ];
        let is_off_in = |settings: &Value| {
            let state = &settings["skillOverrides"][name];
            let mut denied = settings["permissions"]["deny"].as_array().into_iter().flatten();
            state == "off"
                || state == "user-invocable-only"
                || denied.any(|rule| rules.iter().any(|it| rule == it))
        };
        let is_it = |entry: &&Value| {
            let path = entry["path"].as_str().and_then(|path| fs::canonicalize(path).ok());
            let own = [skill.path(), skill.folder()].map(|path| path.canonicalize().ok());
            entry["name"] == name || path.is_some() && own.contains(&path)
        };
        let entries = self.codex["skills"]["config"].as_array().into_iter().flatten();
        self.settings.iter().any(is_off_in)
            || entries.filter(is_it).any(|entry| entry["enabled"] == false)
    }
}
