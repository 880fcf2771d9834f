//! The rules of `disallowed-tools`, which are written with Claude Code's tool names and patterns.

mod commands;

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use hive_core::{Admitted, Error, ErrorKind, Result};
use serde_json::Value;

const SHELL_TOOLS: &[&str] = &["run_command", "run_script"];
const EDITING_TOOLS: &[&str] = &["edit_file", "write_file"];

/// The rules of some skills.
#[derive(Clone, Default)]
pub(crate) struct Disallowed(Vec<Rule>);

/// An entry such as `Write` or `Bash(git push *)`.
#[derive(Clone)]
struct Rule {
    skill: Admitted,
    entry: String,
    /// The names of Hive's tools, in which `*` stands for any text.
    tools: Vec<String>,
    /// Which calls of them it is about. With none, the tools are taken away.
    pattern: Option<String>,
}

impl Disallowed {
    pub(crate) fn add(&mut self, skill: &Admitted) {
        let entries = &skill.skill().manifest().disallowed_tools;
        self.0.extend(entries.iter().map(|entry| Rule::new(skill, entry)));
    }

    pub(crate) fn removes(&self, tool: &str) -> bool {
        self.0.iter().any(|rule| rule.pattern.is_none() && rule.is_about(tool))
    }

    /// Refuses a call that a rule covers. `active` has the skills whose scripts it may name.
    pub(crate) fn check(&self, tool: &str, arguments: &Value, active: &[Admitted]) -> Result<()> {
        if let Some(rule) = self.0.iter().find(|rule| rule.covers(tool, arguments, active)) {
            let message = format!(
                "the skill `{}` has `{}` in `disallowed-tools`",
                rule.skill.name(),
                rule.entry
            );
            return Err(Error::new(ErrorKind::Refused, message));
        }
        match arguments["intent"].as_str() {
            Some(intent) if tool == "run_intent" => {
                self.check(intent, &arguments["params"], active)
            }
            _ => Ok(()),
        }
    }
}

impl Rule {
    fn new(skill: &Admitted, entry: &str) -> Self {
        let (name, pattern) = entry.split_once('(').unwrap_or((entry, ""));
        let pattern = pattern.strip_suffix(')').unwrap_or(pattern).trim();
        let pattern = (!["", "*"].contains(&pattern)).then(|| pattern.to_owned());
        let tools = tool_names(name, pattern.is_some());
        Self { skill: skill.clone(), entry: entry.to_owned(), tools, pattern }
    }

    fn is_about(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| fits(name, tool))
    }

    fn covers(&self, tool: &str, arguments: &Value, active: &[Admitted]) -> bool {
        if !self.is_about(tool) {
            return false;
        }
        let Some(pattern) = &self.pattern else { return true };
        let text = |key: &str| arguments[key].as_str().unwrap_or_default();
        let fits_any = |commands: Vec<String>| {
            let pattern = commands::with_folders(pattern, &self.skill);
            let is_covered = |command: &String| {
                fits_command(&pattern, &commands::with_folders(command, &self.skill))
            };
            commands.iter().any(is_covered)
        };
        match tool {
            "run_command" => commands::in_line(text("command")).is_none_or(fits_any),
            "run_script" => {
                let skill = active.iter().find(|skill| *skill.name() == text("skill"));
                let script = normalized(text("script"));
                fits_any(commands::for_script(skill, &script, &arguments["args"]))
            }
            "read_file" | "read_resource" | "edit_file" | "write_file" => {
                fits_path(pattern, &normalized(text("path")))
            }
            "activate_skill" | "call_skill" => {
                fits_command(pattern, text("skill").split('@').next().unwrap_or_default())
            }
            // A pattern that Hive cannot apply must not let the call through.
            _ => true,
        }
    }
}

/// The name itself, and those of the tools that do the same job in Hive.
fn tool_names(name: &str, has_pattern: bool) -> Vec<String> {
    if let Some(rest) = name.strip_prefix("mcp__") {
        let own = if rest.contains("__") { rest.to_owned() } else { format!("{rest}__*") };
        return vec![name.to_owned(), own];
    }
    let own: &[&str] = match name.to_lowercase().as_str() {
        "bash" | "shell" => SHELL_TOOLS,
        // What may not be read may not be changed either.
        "read" if has_pattern => &["read_file", "read_resource", "edit_file", "write_file"],
        "read" => &["read_file", "read_resource"],
        "edit" if has_pattern => EDITING_TOOLS,
        "edit" | "multiedit" => &["edit_file"],
        "write" => &["write_file"],
        "glob" => &["list_skill_files"],
        "skill" => &["activate_skill", "call_skill"],
        "agent" | "task" => &["call_skill"],
        "webfetch" => &["fetch_page"],
        "websearch" => &["search_web"],
        _ => &[],
    };
    own.iter().chain([&name]).map(|name| (*name).to_owned()).collect()
}

/// Whether `text` fits a pattern in which `*` stands for any text.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inner = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let Some(mut rest) = inner else { return false };
    for piece in middle.split('*') {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    true
}

/// A final ` *` or `:*` stands for any arguments, or none.
fn fits_command(pattern: &str, command: &str) -> bool {
    match pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *")) {
        Some(start) => fits(start, command) || fits(&format!("{start} *"), command),
        None => fits(pattern, command),
    }
}

/// A pattern as in `.gitignore`. It holds at any depth, since a path may be given from the top.
fn fits_path(pattern: &str, path: &Path) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_start_matches("~/").trim_matches('/');
    let glob = GlobBuilder::new(&format!("**/{pattern}"))
        .literal_separator(true)
        .case_insensitive(true)
        .build();
    glob.map_or(true, |glob| {
        let matcher = glob.compile_matcher();
        path.ancestors().any(|path| matcher.is_match(path))
    })
}

/// A path without `.` and `..` in it.
fn normalized(path: &str) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in Path::new(&path.replace('\\', "/")).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            part => plain.push(part),
        }
    }
    plain
}
