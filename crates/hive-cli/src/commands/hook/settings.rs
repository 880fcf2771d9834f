//! Adds the hook to a client's settings or takes it out, and leaves the rest of them as it is.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hive_facade::{Error, ErrorKind, Result};
use serde_json::{Map, Value, json};

use super::EVENT;
use crate::args::{Client, Common, Hook};
use crate::console::{self, Verdict};
use crate::files;

const TIMEOUT_SECONDS: u64 = 30;
const KEPT_FLAGS: [&str; 4] = ["--skills", "--config", "--workspace", "--follow"];

pub(in crate::commands) fn edit(common: &Common, action: &Hook, program: &Path) -> Result<Verdict> {
    let (chosen, command) = match action {
        Hook::Install(flag) => (flag.client, Some(command_line(common, program)?)),
        Hook::Uninstall(flag) => (flag.client, None),
    };
    let mut clients = Client::ALL.to_vec();
    if chosen.is_some() || clients.iter().any(|client| client.folder().is_dir()) {
        clients
            .retain(|client| chosen.map_or_else(|| client.folder().is_dir(), |it| it == *client));
    }
    // Every file is read before any is written, so that a broken one changes nothing.
    let mut edits = Vec::new();
    for client in clients {
        let file = client.hooks_file();
        let before = read(&file)?;
        let after = with_hook(before.clone(), command.as_deref(), program).ok_or_else(|| {
            let message =
                format!("in {}, `hooks` is not as {} has it", file.display(), client.name());
            Error::new(ErrorKind::InvalidInput, message).with_hint(UNTOUCHED)
        })?;
        if command.is_some() && before.get("disableAllHooks") == Some(&true.into()) {
            console::note(format_args!(
                "warning: `disableAllHooks` in {} turns every hook off",
                file.display()
            ));
        }
        edits.push((client, file, (after != before).then_some(after)));
    }
    let (mut results, mut lines) = (Vec::new(), Vec::new());
    for (client, file, changed) in edits {
        if let Some(settings) = &changed {
            write(&file, settings)?;
        }
        let done = match (&command, &changed) {
            (Some(_), Some(_)) => "the hook is now in",
            (Some(_), None) => "the hook is already in",
            (None, Some(_)) => "the hook is no longer in",
            (None, None) => "there is no hook in",
        };
        lines.push(format!("{}: {done} {}", client.name(), file.display()));
        if client == Client::Codex && command.is_some() && changed.is_some() {
            lines.push(
                "Codex runs a new hook only once you trust it: start Codex, and enter /hooks."
                    .into(),
            );
        }
        results.push(json!({ "client": client.name(), "file": file.to_string_lossy(), "changed": changed.is_some() }));
    }
    lines.extend(command.iter().map(|command| format!("It runs: {command}")));
    console::print(common.json, &json!({ "command": command, "clients": results }), || lines);
    Ok(Verdict::Success)
}

const UNTOUCHED: &str = "nothing was changed; mend the file, and try again";

/// With whole paths, since a client has another PATH and another current folder.
fn command_line(common: &Common, program: &Path) -> Result<String> {
    let whole =
        |path: &Path| std::path::absolute(path).map_err(|cause| Error::io("use", path, &cause));
    let found = which::which(program).map_err(io::Error::other);
    let mut words =
        vec![whole(&found.map_err(|cause| Error::io("find", program, &cause))?)?, "hook".into()];
    let roots = common.skills.iter().map(|root| ("--skills", root));
    for (flag, path) in roots.chain(common.config.iter().map(|file| ("--config", file))) {
        path.metadata().map_err(|cause| {
            Error::new(ErrorKind::NotFound, format!("{}: {cause}", path.display()))
        })?;
        words.extend([flag.into(), whole(path)?]);
    }
    for (flag, value) in [("--workspace", &common.workspace), ("--follow", &common.follow)] {
        words.extend(value.iter().flat_map(|value| [flag, value]).map(PathBuf::from));
    }
    let words: Option<Vec<&str>> = words.iter().map(|word| word.to_str()).collect();
    words.and_then(|words| shlex::try_join(words).ok()).ok_or_else(|| {
        Error::new(ErrorKind::InvalidInput, "a path is not text that a client's settings can hold")
    })
}

fn read(file: &Path) -> Result<Map<String, Value>> {
    if !file.exists() || files::read_text(file, files::MAX_BYTES)?.trim().is_empty() {
        return Ok(Map::new());
    }
    files::read_json(file).map_err(|error| error.with_hint(UNTOUCHED))
}

/// The settings with this command as Hive's only hook, or with none. `None` if their shape is wrong.
fn with_hook(
    mut settings: Map<String, Value>,
    command: Option<&str>,
    program: &Path,
) -> Option<Map<String, Value>> {
    if command.is_none() && settings.get("hooks").is_none_or(|hooks| hooks.get(EVENT).is_none()) {
        return Some(settings);
    }
    let events = settings.entry("hooks").or_insert(json!({})).as_object_mut()?;
    let groups = events.entry(EVENT).or_insert(json!([])).as_array_mut()?;
    let (mut unplaced, had_groups) = (command, !groups.is_empty());
    groups.retain_mut(|group| {
        let Some(hooks) = group.get_mut("hooks").and_then(Value::as_array_mut) else { return true };
        let was_empty = hooks.is_empty();
        // The first stays in its place, with what the user has added to it.
        hooks.retain_mut(|hook| {
            !is_ours(hook, program)
                || unplaced.take().map(|command| hook["command"] = command.into()).is_some()
        });
        was_empty || !hooks.is_empty()
    });
    if let Some(command) = unplaced {
        groups.push(json!({ "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT_SECONDS }] }));
    }
    if had_groups && groups.is_empty() {
        events.shift_remove(EVENT);
        if events.is_empty() {
            settings.shift_remove("hooks");
        }
    }
    Some(settings)
}

/// Only a line as [`command_line`] writes it. The user's own may have `hive hook` in it too.
fn is_ours(hook: &Value, program: &Path) -> bool {
    let line = hook["command"].as_str().unwrap_or_default();
    let words = shlex::split(line).unwrap_or_default();
    let [first, second, flags @ ..] = &words[..] else { return false };
    let name = Path::new(first).file_stem();
    (name == Some("hive".as_ref()) || name == program.file_stem())
        && second == "hook"
        && flags.chunks(2).all(|pair| pair.len() == 2 && KEPT_FLAGS.contains(&&*pair[0]))
        && shlex::try_join(words.iter().map(String::as_str)).is_ok_and(|joined| joined == line)
}

fn write(file: &Path, settings: &Map<String, Value>) -> Result<()> {
    let failed = |cause| Error::io("write", file, &cause);
    fs::create_dir_all(file.with_file_name("")).map_err(failed)?;
    let permissions = file.metadata().map(|metadata| metadata.permissions());
    files::write(file, format!("{:#}\n", json!(settings)).as_bytes())?;
    permissions.map_or(Ok(()), |before| fs::set_permissions(file, before).map_err(failed))
}
