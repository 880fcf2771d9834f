//! The variables that a confined process gets, and the values that must not come back out.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hive_sandbox::{Level, Mask};

use crate::executor::Machine;
use crate::grants::Grants;
use crate::{Interpreter, Scripts};

pub(crate) const SYSTEM_PATH: &[&str] = &[
    #[cfg(target_os = "macos")]
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
];
/// Their values are all over ordinary output, and are no secrets.
const PLAIN_VARIABLES: &[&str] =
    &["HOME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
const SECRET_WORDS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"];

pub(crate) type Variables = Vec<(OsString, OsString)>;

/// All of the host's variables at `basic`; above it, neutral stand-ins and the named ones.
pub(crate) fn base<'a>(
    level: Level,
    home: &Path,
    granted: impl IntoIterator<Item = &'a str>,
) -> Variables {
    if level == Level::Basic {
        return env::vars_os().collect();
    }
    let neutral = [
        ("HOME", home.into()),
        ("TMPDIR", home.into()),
        ("XDG_CONFIG_HOME", home.join(".config").into()),
        ("LANG", "C.UTF-8".into()),
        // The list of users is closed, so these stand in for it.
        ("USER", "hive".into()),
        ("LOGNAME", "hive".into()),
        // Git stops if it cannot read its system file, which can hold credentials.
        ("GIT_CONFIG_NOSYSTEM", "1".into()),
    ];
    let granted = granted.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    neutral.into_iter().chain(granted).map(|(name, value)| (name.into(), value)).collect()
}

/// The folders in `first`, the interpreters' own, and then the system's, the host's or the image's.
pub(crate) fn path(
    machine: &Machine,
    grants: &Grants,
    first: Vec<PathBuf>,
    interpreters: &[&Interpreter],
) -> OsString {
    if let Some(contents) = machine.toolchain.known_image() {
        return joined(first.into_iter().chain(contents.path.clone()));
    }
    let level = machine.scripts.level;
    let is_system = |folder: &&Path| SYSTEM_PATH.iter().any(|it| Path::new(it) == *folder);
    let own = interpreters.iter().filter_map(|it| it.program.parent()).filter(|it| !is_system(it));
    let keeps_hosts = level == Level::Basic || grants.env.iter().any(|name| name == "PATH");
    let rest = match env::var_os("PATH").filter(|_| keeps_hosts) {
        Some(path) => env::split_paths(&path).collect(),
        None => SYSTEM_PATH.iter().map(PathBuf::from).collect::<Vec<_>>(),
    };
    joined(first.into_iter().chain(own.map(Path::to_owned)).chain(rest))
}

/// A list of folders as one variable. One with the separator in its name cannot be in it.
pub(crate) fn joined(folders: impl IntoIterator<Item = PathBuf>) -> OsString {
    env::join_paths(folders.into_iter().filter(|it| env::join_paths([it]).is_ok()))
        .unwrap_or_default()
}

/// The granted values, also as JSON spells them. A short one counts only if its name says so.
pub(crate) fn mask(scripts: &Scripts) -> Mask {
    let names = scripts.all_grants().flat_map(Grants::variables);
    let names = names.filter(|name| !PLAIN_VARIABLES.contains(&name.as_str()));
    let values = names.filter_map(|name| {
        let value = scripts.value_of(name)?.trim().to_owned();
        (value.len() >= if sounds_secret(name) { 4 } else { 8 }).then_some(value)
    });
    Mask::new(values.flat_map(|value| {
        let quoted = serde_json::Value::from(value.as_str()).to_string();
        [quoted[1..quoted.len() - 1].to_owned(), value]
    }))
}

pub(crate) fn sounds_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
}

pub(crate) fn is_system_program(path: &Path) -> bool {
    SYSTEM_PATH.iter().any(|folder| path.starts_with(folder))
}
