//! What a job needs besides its runtime, and the confined step that provides it.

mod declared;
mod go;
mod inferred;
mod install;
pub(crate) mod installer;
mod locks;
mod mentions;
mod needs;
mod others;
mod playwright;
mod set;
mod step;
mod summary;
mod well_known;

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use hive_core::Error;
use serde::Deserialize;
use url::Url;

pub(crate) use self::inferred::{Code, InferredBySkill};
pub(crate) use self::needs::Needs;
pub use self::summary::SkillNeeds;

/// Which of a skill's dependencies are installed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Install {
    /// None. Scripts run with what the machine has, and with what was installed earlier.
    Never,
    /// Those from the package index that run no code to install: wheels, and no npm scripts.
    #[default]
    Prebuilt,
    /// Also those that must be built, or that come from a URL. Their code runs confined, but online.
    Any,
}

impl FromStr for Install {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "never" => Ok(Self::Never),
            "prebuilt" => Ok(Self::Prebuilt),
            "any" => Ok(Self::Any),
            _ => Err(Error::unknown("choice", name, ["never", "prebuilt", "any"])),
        }
    }
}

impl Install {
    /// How long installing may take, unless the host says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);
}

/// Folders in the cache, which scripts can only read.
#[derive(Default)]
pub(crate) struct Installed {
    pub(crate) python: Option<PathBuf>,
    npm: Option<PathBuf>,
    stand_ins: Option<PathBuf>,
    /// The folder in which Playwright finds the system's browser.
    browsers: Option<PathBuf>,
}

impl Installed {
    const NODE_HOOK: &str = "find_packages.mjs";

    pub(crate) fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.python.iter().chain(&self.npm).chain(&self.stand_ins).chain(&self.browsers)
    }

    /// The folders of the packages' own commands, and of the stand-ins.
    pub(crate) fn programs(&self) -> Vec<PathBuf> {
        let python = self.python.iter().map(|it| it.join("bin"));
        let npm = self.npm.iter().map(|it| it.join("node_modules/.bin"));
        python.chain(npm).chain(self.stand_ins.clone()).collect()
    }

    /// Offline, an installer finds what is there or fails at once, and does not wait for a network.
    pub(crate) fn variables(&self, is_offline: bool) -> Vec<(&'static str, OsString)> {
        const OFFLINE: [&str; 4] = [
            "PIP_NO_INDEX",
            "PIP_BREAK_SYSTEM_PACKAGES",
            "PIP_DISABLE_PIP_VERSION_CHECK",
            "npm_config_offline",
        ];
        let mut variables = self.node_variables();
        if is_offline {
            variables.extend(OFFLINE.map(|name| (name, "true".into())));
        }
        variables.extend(
            self.browsers.clone().map(|folder| ("PLAYWRIGHT_BROWSERS_PATH", folder.into())),
        );
        variables
    }

    /// `require` and bun read `NODE_PATH`, but node's `import` needs a hook.
    fn node_variables(&self) -> Vec<(&'static str, OsString)> {
        let Some(folder) = &self.npm else { return Vec::new() };
        let hook = Url::from_file_path(folder.join(Self::NODE_HOOK));
        let hook = hook.map(|url| ("NODE_OPTIONS", format!("--import={url}").into()));
        [("NODE_PATH", folder.join("node_modules").into())].into_iter().chain(hook).collect()
    }
}
