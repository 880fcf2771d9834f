//! The `allowed-tools` field: its entries, and the scripts that they name.

const SCRIPT_EXTENSIONS: &[&str] = &["py", "sh", "bash", "js", "mjs", "cjs", "ts", "rb", "go"];
const SKILL_FOLDER: &[&str] = &["{baseDir}/", "${CLAUDE_SKILL_DIR}/", "$CLAUDE_SKILL_DIR/", "./"];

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
pub(crate) fn scripts(entries: &[String]) -> Vec<String> {
    let commands = entries.iter().filter_map(|entry| {
        let (tool, command) = entry.split_once('(')?;
        ["bash", "shell", "run_script"].contains(&tool.to_lowercase().as_str()).then_some(command)
    });
    commands
        .flat_map(|command| command.split(|c: char| c.is_whitespace() || ",)".contains(c)))
        .filter_map(script_path)
        .collect()
}

fn script_path(word: &str) -> Option<String> {
    let word = word.trim_matches(['"', '\'']).replace('\\', "/");
    let word = word.trim_end_matches(":*").trim_end_matches(':');
    let own = SKILL_FOLDER.iter().find_map(|prefix| word.strip_prefix(prefix));
    let path = own.unwrap_or(word);
    let extension = path.rsplit_once('.').map(|(_, extension)| extension);
    let is_script = extension.is_some_and(|extension| SCRIPT_EXTENSIONS.contains(&extension));
    (is_script || path.starts_with("scripts/")).then(|| path.to_owned())
}
