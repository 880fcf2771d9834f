//! The commands that a tool call amounts to, in each spelling that a rule may have for them.

use std::path::Path;

use hive_core::Admitted;
use serde_json::Value;
use tree_sitter::{Node, Parser};

/// Programs that run their arguments as a command, after options of their own.
const WRAPPERS: &[&str] = &[
    "builtin", "command", "env", "exec", "nice", "nohup", "stdbuf", "sudo", "time", "timeout",
    "xargs",
];
const MAX_WRAPPER_WORDS: usize = 12;
/// Each level of nesting repeats the text within it.
const MAX_TOTAL_BYTES: usize = 8 << 20;

/// The line, and each simple command in it, however deeply it is nested. `None` if they are too much.
pub(super) fn in_line(line: &str) -> Option<Vec<String>> {
    let mut room = MAX_TOTAL_BYTES;
    let mut commands = vec![line.trim().to_owned()];
    let mut parser = Parser::new();
    let tree = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok();
    let tree = tree.and_then(|()| parser.parse(line, None));
    let mut nodes: Vec<Node<'_>> = tree.iter().map(tree_sitter::Tree::root_node).collect();
    while let Some(node) = nodes.pop() {
        let mut cursor = node.walk();
        nodes.extend(node.named_children(&mut cursor));
        let Some(name) = node.child_by_field_name("name").filter(|_| node.kind() == "command")
        else {
            continue;
        };
        let arguments = node.children_by_field_name("argument", &mut cursor);
        let words: Vec<&str> = [name]
            .into_iter()
            .chain(arguments)
            .filter_map(|word| line.get(word.byte_range()))
            .collect();
        let is_wrapped = words.first().is_some_and(|program| WRAPPERS.contains(program));
        let starts = if is_wrapped { words.len().min(MAX_WRAPPER_WORDS) } else { 1 };
        for start in 0..starts {
            let Some((program, arguments)) = words[start..].split_first() else { continue };
            for program in [program, program.rsplit('/').next().unwrap_or(program)] {
                let command = [&[program], arguments].concat().join(" ");
                room = room.checked_sub(command.len())?;
                commands.push(command);
            }
        }
    }
    Some(commands)
}

/// The lines by which a shell would run a skill's script with these arguments.
pub(super) fn for_script(skill: Option<&Admitted>, script: &Path, args: &Value) -> Vec<String> {
    let launchers: &[&str] = match script.extension().and_then(|extension| extension.to_str()) {
        Some("py") => &["python", "python3", "uv run"],
        Some("js" | "mjs" | "cjs") => &["node"],
        Some("ts" | "mts" | "cts") => &["tsx", "npx tsx", "bun", "deno run"],
        Some("rb") => &["ruby"],
        Some("go") => &["go run"],
        _ => &["bash", "sh"],
    };
    let folder = skill.map_or(Path::new(""), |skill| skill.skill().folder());
    let script = script.strip_prefix(folder).unwrap_or(script);
    let args: Vec<&str> = args.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let mut commands = Vec::new();
    for path in [script.to_owned(), Path::new(".").join(script), folder.join(script)] {
        let command = [&[&*path.to_string_lossy()], args.as_slice()].concat().join(" ");
        commands.extend(launchers.iter().map(|launcher| format!("{launcher} {command}")));
        commands.push(command);
    }
    commands
}

/// A command or a pattern without its quotes, and with the skill's folders for their placeholders.
pub(super) fn with_folders(text: &str, skill: &Admitted) -> String {
    let mut text = text.replace(['"', '\''], "");
    for placeholder in ["${CLAUDE_SKILL_DIR}", "$CLAUDE_SKILL_DIR", "{baseDir}"] {
        text = text.replace(placeholder, &skill.skill().folder().to_string_lossy());
    }
    text.replace("${CLAUDE_PLUGIN_ROOT}", &skill.plugin_folder().to_string_lossy())
}
