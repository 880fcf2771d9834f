//! The fields `allowed-tools` and `disallowed-tools`: their entries, and the scripts that they name.

use serde::Deserialize;
use serde_json::Value;

const SCRIPT_EXTENSIONS: &[&str] = &["py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb", "go"];
const SKILL_FOLDER: &[&str] = &["{baseDir}/", "${CLAUDE_SKILL_DIR}/", "$CLAUDE_SKILL_DIR/", "./"];
/// What may stand before a script's path in a line that only runs it.
const LAUNCHERS: &[&str] = &[
    "bash", "bun", "deno", "go", "node", "npx", "py", "python", "python3", "ruby", "run", "sh",
    "tsx", "uv",
];

/// A field's entries as one text, from text or a list of texts. Any other shape would lose some.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Entries(pub(crate) String);

impl TryFrom<Value> for Entries {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let texts: Option<Vec<&str>> = items.iter().map(Value::as_str).collect();
        texts.map(|texts| Self(texts.join(","))).ok_or("it must be text, or a list of texts")
    }
}

/// Splits at the commas and spaces that are not inside parentheses.
pub(crate) fn split(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let is_separator = |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c.is_whitespace() || ",，[]\"'".contains(c))
    };
    text.split(is_separator).filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
}

/// The script paths in entries such as `Bash(python3 scripts/lint.py:*)`. A `*` stays in them.
/// There are none if an entry lists any other command, since that needs the shell.
pub(crate) fn scripts(entries: &[String]) -> Vec<String> {
    let mut scripts = Vec::new();
    for entry in entries {
        let (tool, commands) = entry.split_once('(').unwrap_or((entry, ""));
        match tool.to_lowercase().as_str() {
            "run_script" if commands.is_empty() => {}
            "bash" | "shell" | "run_script" | "run_command" => {
                // Neither `2>&1` nor `--rules a,b` starts another command.
                let commands = commands.trim_end_matches(')').replace(">&", ">").replace(", ", ";");
                for command in commands.replace("&&", ";").split([';', '|', '&']) {
                    let Some(script) = script_of(command) else { return Vec::new() };
                    scripts.push(script);
                }
            }
            _ => {}
        }
    }
    scripts
}

/// The script that a command runs, if that is all it does.
fn script_of(command: &str) -> Option<String> {
    let is_launcher = |word: &&str| {
        LAUNCHERS.contains(word) || is_versioned_python(word) || word.starts_with('-')
    };
    script_path(command.split_whitespace().find(|word| !is_launcher(word))?)
}

fn is_versioned_python(word: &str) -> bool {
    word.strip_prefix("python3.").is_some_and(|minor| minor.parse::<u8>().is_ok())
}

fn script_path(word: &str) -> Option<String> {
    let word = word.replace(['"', '\''], "").replace('\\', "/");
    let word = word.trim_end_matches(":*").trim_end_matches(':');
    let own = SKILL_FOLDER.iter().find_map(|prefix| word.strip_prefix(prefix));
    let path = own.unwrap_or(word);
    let extension = path.rsplit_once('.').map(|(_, extension)| extension);
    let is_script = extension.is_some_and(|extension| SCRIPT_EXTENSIONS.contains(&extension));
    (is_script || path.starts_with("scripts/")).then(|| path.to_owned())
}
