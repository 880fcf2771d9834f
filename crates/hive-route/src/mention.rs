//! The ways in which a message asks for a skill by name.

use crate::terms::is_cjk;

/// A shell script pasted into a message has a `$` on every line.
const MAX_MENTIONS: usize = 64;

/// A message that starts with `/name`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command<'a> {
    /// The word after the slash, with any `plugin:` in front and any `@range`.
    pub name: &'a str,
    /// The rest of the message.
    pub arguments: &'a str,
}

impl<'a> Command<'a> {
    /// The command that a message starts with. A path such as `/usr/bin` is none.
    pub fn parse(message: &'a str) -> Option<Self> {
        let text = message.trim_start().strip_prefix('/')?;
        let mut name = name_at(text)?;
        // In `/translate:你好` the colon only starts the arguments.
        let is_one_script = |skill: &&str| !skill.starts_with(is_cjk) || text.starts_with(is_cjk);
        if let Some(skill) =
            text[name.len()..].strip_prefix(':').and_then(name_at).filter(is_one_script)
        {
            name = &text[..name.len() + 1 + skill.len()];
        }
        let is_in_range = |c: char| c.is_ascii_alphanumeric() || "^~<>=.*-+".contains(c);
        let range = text[name.len()..]
            .strip_prefix('@')
            .and_then(|it| it.split(|c| !is_in_range(c)).next());
        let name =
            &text[..name.len() + range.filter(|it| !it.is_empty()).map_or(0, |it| it.len() + 1)];
        let rest = &text[name.len()..];
        (!rest.starts_with(['/', '.'])).then(|| Self { name, arguments: rest.trim() })
    }
}

/// The distinct words that follow a `$`. Most are not skills: prices and variables look the same.
pub fn mentions(message: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in message.split('$').skip(1).filter_map(name_at) {
        if names.len() < MAX_MENTIONS && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// A name that starts in Latin letters ends where Chinese begins, since no space need follow it.
fn name_at(text: &str) -> Option<&str> {
    let starts_in_cjk = text.starts_with(is_cjk);
    let belongs =
        |c: char| (c.is_alphanumeric() || "-_".contains(c)) && (starts_in_cjk || !is_cjk(c));
    text.split(|c| !belongs(c)).next().filter(|name| !name.is_empty())
}
