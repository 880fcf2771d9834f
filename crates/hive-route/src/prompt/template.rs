//! Fills in a body's placeholders: its arguments as Claude Code does, and its folders.

use hive_core::ActiveSkill;
use serde_json::Value;

const ALL: &str = "ARGUMENTS";
/// A body can repeat `$ARGUMENTS`, and so multiply a long message.
const MAX_BODY_BYTES: usize = 8 * 1024 * 1024;
const QUOTES: [(char, char); 3] = [('"', '"'), ('\'', '\''), ('“', '”')];

/// What the user gave a skill.
#[derive(Debug, Clone, Copy)]
pub struct Arguments<'a> {
    pub(crate) text: &'a str,
    /// Whether they followed `/name`.
    pub(crate) is_command: bool,
}

impl<'a> Arguments<'a> {
    /// An ordinary message.
    pub fn message(text: &'a str) -> Self {
        Self { text, is_command: false }
    }

    /// The words themselves.
    pub fn text(self) -> &'a str {
        self.text
    }

    /// Those of an earlier turn, which were kept only if the skill took them.
    pub fn stored(text: &'a str) -> Self {
        Self { text, is_command: true }
    }
}

/// A skill's text, and what its placeholders stand for.
pub(crate) struct Template<'a> {
    text: &'a str,
    /// From the frontmatter's `arguments`, in the order of the words that they stand for.
    names: Vec<&'a str>,
    /// Whether the skill says that it takes arguments. If not, `$1` in a block of code is the shell's.
    is_declared: bool,
    folders: Vec<(&'static str, String)>,
}

enum Placeholder<'a> {
    All,
    /// `$ARGUMENTS[0]`, which stays as it is if there is no such word.
    Indexed(usize),
    /// `$0`, likewise.
    Short(usize),
    /// `$name`, which is empty if there is no such word.
    Named(usize),
    Text(&'a str),
}

impl<'a> Template<'a> {
    pub(crate) fn of(skill: &'a ActiveSkill) -> Self {
        let manifest = skill.skill().manifest();
        let names = match manifest.extra.get("arguments") {
            Some(Value::String(names)) => names.split([' ', ',']).collect(),
            Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        };
        let names: Vec<&str> = names.into_iter().filter(|name| !name.is_empty()).collect();
        let folder = skill.skill().folder().to_string_lossy().into_owned();
        Self {
            text: if skill.body().is_empty() { &manifest.description } else { skill.body() },
            is_declared: !names.is_empty() || manifest.extra.contains_key("argument-hint"),
            names,
            folders: vec![
                ("{baseDir}", folder.clone()),
                ("${CLAUDE_SKILL_DIR}", folder),
                ("${CLAUDE_PLUGIN_ROOT}", skill.plugin_folder().to_string_lossy().into_owned()),
            ],
        }
    }

    /// Whether the text depends on the arguments. `$0` alone counts only after `/name`, since the
    /// words of an ordinary message are no arguments, and `$5` is often a price.
    pub(crate) fn takes_arguments(&self, is_command: bool) -> bool {
        self.pieces().any(|(placeholder, _)| match placeholder {
            Placeholder::Short(_) => is_command,
            Placeholder::Text(_) => false,
            _ => true,
        })
    }

    /// In one pass, so that no value is expanded again. `None` if the result would be too long.
    pub(crate) fn fill(&self, arguments: &str) -> Option<String> {
        let words = words(arguments);
        let mut text = String::with_capacity(self.text.len());
        for (placeholder, typed) in self.pieces() {
            text.push_str(match placeholder {
                Placeholder::All => arguments,
                Placeholder::Indexed(at) | Placeholder::Short(at) => {
                    words.get(at).unwrap_or(&typed)
                }
                Placeholder::Named(at) => words.get(at).unwrap_or(&""),
                Placeholder::Text(text) => text,
            });
            if text.len() > MAX_BODY_BYTES {
                return None;
            }
        }
        Some(text)
    }

    /// Each piece of the text, and how it was typed.
    fn pieces(&self) -> impl Iterator<Item = (Placeholder<'_>, &str)> {
        let mut rest = self.text;
        let mut is_code = false;
        std::iter::from_fn(move || {
            let first = rest.chars().next()?.len_utf8();
            let (placeholder, length) = self.placeholder(rest, is_code).unwrap_or_else(|| {
                let next = rest[first..].find(['$', '{', '\\', '\n']);
                let length = next.map_or(rest.len(), |next| first + next);
                is_code ^= rest[..length].trim_start().starts_with("```");
                (Placeholder::Text(&rest[..length]), length)
            });
            let (typed, after) = rest.split_at(length);
            rest = after;
            Some((placeholder, typed))
        })
    }

    /// The placeholder with which `text` starts, and its length.
    fn placeholder<'t>(&'t self, text: &'t str, is_code: bool) -> Option<(Placeholder<'t>, usize)> {
        if let Some((typed, folder)) = self.folders.iter().find(|it| text.starts_with(it.0)) {
            return Some((Placeholder::Text(folder), typed.len()));
        }
        let Some(escaped) = text.strip_prefix('\\') else { return self.argument(text, is_code) };
        let (_, length) = self.argument(escaped, is_code)?;
        Some((Placeholder::Text(&escaped[..length]), length + 1))
    }

    fn argument(&self, text: &str, is_code: bool) -> Option<(Placeholder<'_>, usize)> {
        let text = text.strip_prefix('$')?;
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (word, after) = text.split_at(end.unwrap_or(text.len()));
        let length = 1 + word.len();
        if word == ALL {
            let index = after.strip_prefix('[').and_then(|inside| {
                let digits = inside.bytes().take_while(u8::is_ascii_digit).count();
                let index =
                    inside[..digits].parse().ok().filter(|_| inside[digits..].starts_with(']'))?;
                Some((Placeholder::Indexed(index), length + digits + 2))
            });
            return Some(index.unwrap_or((Placeholder::All, length)));
        }
        if let Some(position) = self.names.iter().position(|name| *name == word) {
            return Some((Placeholder::Named(position), length));
        }
        let is_price = matches!(after.as_bytes(), [b',' | b'.', b'0'..=b'9', ..]);
        let is_short = word.len() == 1 && !is_price && (self.is_declared || !is_code);
        Some((Placeholder::Short(word.parse().ok().filter(|_| is_short)?), length))
    }
}

/// Splits at spaces that are not within quotes. An apostrophe in a word, as in "don't", is no quote.
fn words(arguments: &str) -> Vec<&str> {
    // No placeholder asks for more, and a message can be long.
    const MAX_WORDS: usize = 100;
    let mut words = Vec::new();
    let mut rest = arguments.trim_start();
    while !rest.is_empty() && words.len() < MAX_WORDS {
        let quoted =
            QUOTES.iter().find_map(|(open, close)| rest.strip_prefix(*open)?.split_once(*close));
        let (word, after) =
            quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn template(text: &str) -> Template<'_> {
        let folders = vec![("{baseDir}", "/s".into())];
        Template { text, names: vec!["from", "to", "note"], is_declared: false, folders }
    }

    #[test]
    fn arguments_go_by_position_and_by_name() {
        for (text, expected) in [
            (
                "$ARGUMENTS[0] to $ARGUMENTS[1], not $ARGUMENTS[2]",
                "red to sky blue, not $ARGUMENTS[2]",
            ),
            ("$0 to $1, for $5", "red to sky blue, for $5"),
            ("$from到$to[$note] $total", "red到sky blue[] $total"),
            ("$1,200 or $1.50 or $10", "$1,200 or $1.50 or $10"),
            (r"$ARGUMENTS_FILE \$ARGUMENTS \$0 \$HOME", r"$ARGUMENTS_FILE $ARGUMENTS $0 \$HOME"),
            ("$ARGUMENTS[x] {baseDir}", "red \"sky blue\"[x] /s"),
            ("```sh\nawk '{print $1}'\n```\n$1", "```sh\nawk '{print $1}'\n```\nsky blue"),
        ] {
            assert_eq!(template(text).fill("red \"sky blue\"").unwrap(), expected);
        }
        assert_eq!(words("don't “天 蓝” 'a"), ["don't", "天 蓝", "'a"]);
    }

    #[test]
    fn a_value_is_never_expanded_again_nor_without_end() {
        assert_eq!(template("$ARGUMENTS").fill("{baseDir} $0").unwrap(), "{baseDir} $0");
        assert_eq!(template(&"$0 ".repeat(100)).fill(&"x".repeat(1 << 20)), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_pieces_make_up_the_text(text in r"(\$|\\|\{|\[|\]|1|ARGUMENTS|to|天|\n|```| ){0,12}") {
            let template = template(&text);
            prop_assert_eq!(template.pieces().map(|(_, typed)| typed).collect::<String>(), text.clone());
            prop_assert!(template.takes_arguments(true) || template.fill("a b") == template.fill(""));
        }
    }
}
