//! Where Claude Code and Codex keep their settings and their skills.

use std::env;
use std::path::PathBuf;

use serde_json::Value;

use crate::args::Client;
use crate::files;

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
