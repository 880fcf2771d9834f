//! The name and address that the user commits under, for scripts that work in the user's repository.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use hive_io::blocking;
use hive_sandbox::{Command, Level, Policy};

/// A git configuration with `user.name` and `user.email` as the user's own files set them for this
/// repository. Nothing else is taken from those files, which can hold credentials.
pub(crate) async fn read(repository: &Path) -> Option<String> {
    let git = blocking(|| which::which("git")).await.ok()?;
    let command = Command::new(git, repository)
        .args(["config", "--null", "--show-scope", "--get-regexp", r"^user\.(name|email)$"])
        .envs(std::env::vars_os());
    let output = hive_sandbox::run(command, Policy::new(Level::Basic)).await.ok()?;
    let mut config = String::new();
    let mut fields = output.stdout.split('\0');
    while let (Some(scope), Some(setting)) = (fields.next(), fields.next()) {
        // Git reads the repository's own file itself, and a script can make that include any other.
        if matches!(scope, "system" | "global")
            && let Some((key, value)) = setting.strip_prefix("user.")?.split_once('\n')
        {
            let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            writeln!(config, "[user]\n\t{key} = \"{value}\"").ok()?;
        }
    }
    (!config.is_empty()).then_some(config)
}

/// Puts it in a script's home, unless that has a configuration. Without it, git says what it lacks.
pub(crate) fn write(config: &str, home: &Path, scratch: &Path) {
    if let Ok(draft) = tempfile::NamedTempFile::new_in(scratch)
        && fs::write(&draft, config).is_ok()
    {
        draft.persist_noclobber(home.join(".gitconfig")).ok();
    }
}
