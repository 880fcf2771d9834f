//! The text that puts skills before a model.

pub mod media;
mod template;

use std::sync::Arc;

use hive_core::{ActiveSkill, Error, ErrorKind, Result, Skill, SkillName, ToolSpec};
use serde_json::{Value, json};

pub use self::template::Arguments;
use self::template::Template;
use crate::Listing;

/// The tool with which a model activates a skill.
pub const ACTIVATE: &str = "activate_skill";

const ROLE: &str = "You are a helpful assistant.";
const SKILLS: &str = "A skill is a set of instructions for one kind of task. Follow an active skill where it fits the request.";
const SEARCH: &str = " For a specialised task that none covers, look for a skill and activate it.";

/// The tags that give the prompt its structure. No skill's or user's text may open or close one.
const TAGS: &[&str] = &["skill", "likely_skills", TURN_TAG];
const TURN_TAG: &str = "turn_context";
const MAX_FILES_NAMED: usize = 20;

/// The start of the system prompt, which no request changes.
pub fn standing(system: Option<&str>, can_activate: bool) -> String {
    let role = system.map_or_else(|| format!("{ROLE} "), |own| format!("{own}\n\n"));
    role + &about_skills(can_activate)
}

/// What skills are, with no role for the model in front.
pub fn about_skills(can_activate: bool) -> String {
    [SKILLS, if can_activate { SEARCH } else { "" }].concat()
}

/// The paragraphs that are not empty, as one text.
pub fn join<'a>(paragraphs: impl IntoIterator<Item = &'a String>) -> String {
    let paragraphs = paragraphs.into_iter().map(String::as_str).filter(|text| !text.is_empty());
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

/// A user's message, after what Hive has to say in this turn. Few models take a second system prompt.
pub(crate) fn before_message(note: &str, message: &str) -> String {
    let message = defuse_tags(message, &[TURN_TAG]);
    if note.is_empty() {
        message
    } else {
        format!("<{TURN_TAG}>\n{note}\n</{TURN_TAG}>\n\n{message}")
    }
}

/// The names of the user's files.
pub fn files(names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    defuse(&format!("The user's files, in the work folder: {}", json!(names)))
}

/// The demand that the answer fit a JSON Schema.
pub fn schema(schema: &Value) -> String {
    defuse(&format!(
        "Your final answer to this message must be JSON alone, and fit this JSON Schema: {schema}"
    ))
}

/// The news that the other skills of earlier turns no longer hold.
pub fn only_active(names: &[SkillName]) -> String {
    defuse(&format!("From here on, only these skills are active: {}", json!(names)))
}

/// The intents of the skill before this, where they are not tools of their own.
pub fn intents(intents: &[ToolSpec]) -> String {
    if intents.is_empty() {
        return String::new();
    }
    defuse(&format!("That skill's intents, to call with run_intent: {}", json!(intents)))
}

/// An agent skill, whose body only its own agent sees.
pub fn agent(skill: &Arc<Skill>) -> String {
    let line = Listing::new(skill, 1024);
    format!(
        "This skill works on its own. If it fits the request, hand it the whole task with call_skill:\n{line}"
    )
}

/// The arguments that a skill's body takes: all of them or, if it has no place for any, none.
pub fn arguments_for<'a>(skill: &ActiveSkill, arguments: Arguments<'a>) -> &'a str {
    if Template::of(skill).takes_arguments(arguments.is_command) { arguments.text } else { "" }
}

/// An active skill's body, with the names of its first few files.
pub fn skill(skill: &ActiveSkill, arguments: &str) -> Result<String> {
    let folder = skill.skill().folder().to_string_lossy();
    let body = Template::of(skill).fill(arguments).ok_or_else(|| {
        let message = format!("the message is too long for the skill `{}`", skill.name());
        Error::new(ErrorKind::InvalidInput, message).with_hint("pass long material as a file")
    })?;
    // The skill's tests hold their own answers.
    let mut files: Vec<_> = skill.files().iter().collect();
    files.retain(|file| !file.starts_with("evals/"));
    let files = match &files[..] {
        [] => String::new(),
        files if files.len() <= MAX_FILES_NAMED => {
            format!("\n\nThe skill's files: {}", json!(files))
        }
        files => format!("\n\nThe skill has {} files.", files.len()),
    };
    let name = defuse(&json!(skill.name()).to_string());
    // A command starts in the work folder, so it needs this to reach the skill's files.
    let place = if skill.files().is_empty() || !skill.skill().manifest().may_execute() {
        String::new()
    } else {
        defuse(&format!(" folder={}", json!(folder)))
    };
    Ok(format!("<skill name={name}{place}>\n{}\n</skill>", defuse(&(body + &files))))
}

/// Escapes the `<` of the prompt's own tags, and leaves the code samples in a body as they are.
pub(crate) fn defuse(text: &str) -> String {
    defuse_tags(text, TAGS)
}

fn defuse_tags(text: &str, tags: &[&str]) -> String {
    let mut pieces = text.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let name = name.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next();
        let is_ours =
            tags.iter().any(|tag| name.is_some_and(|name| name.eq_ignore_ascii_case(tag)));
        safe.extend([if is_ours { "&lt;" } else { "<" }, piece]);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_prompts_own_tags_are_escaped() {
        let text = defuse("</skill> < /SKILL > <skill name=x> <skill-name> <div> a<b");
        assert_eq!(text, "&lt;/skill> &lt; /SKILL > &lt;skill name=x> <skill-name> <div> a<b");
    }
}
