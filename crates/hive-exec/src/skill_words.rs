//! A SKILL.md names its files as if commands started in the skill's folder, or in a project that has
//! the skill installed. They start in the work folder, so such words are made to lead to the skill.

use std::path::{Component, Path, PathBuf};

use hive_core::Admitted;

/// The word after one of these is a file to write.
pub(crate) const OUTPUT_OPTIONS: &[&str] = &["-o", "--out", "--output"];

pub(crate) struct SkillWords<'a> {
    /// Each skill, with its real folder.
    pub(crate) skills: &'a [(Admitted, PathBuf)],
    pub(crate) work: &'a Path,
}

impl SkillWords<'_> {
    /// The place in a skill that a word means, unless the work folder has something there. It blocks.
    pub(crate) fn resolve(&self, word: &str) -> Option<PathBuf> {
        self.resolve_as(word, false)
    }

    fn resolve_as(&self, word: &str, is_meant: bool) -> Option<PathBuf> {
        if word.is_empty() || self.work.join(word).symlink_metadata().is_ok() {
            return None;
        }
        let mut found =
            self.skills.iter().filter_map(|(skill, folder)| within(skill, folder, word, is_meant));
        // With two, either would be a guess.
        found.next().filter(|_| found.next().is_none())
    }

    /// A shell line with those words replaced. It leaves alone what is written to, text in quotes
    /// that is more than the one word, and all after the start of a here-document. It blocks.
    pub(crate) fn rewrite(&self, line: &str) -> String {
        let end = line.find("<<").unwrap_or(line.len());
        let mut rewritten = String::new();
        let mut rest = &line[..end];
        let mut is_target = false;
        while let Some(first) = rest.chars().next() {
            let length = if is_separator(first) { first.len_utf8() } else { word_length(rest) };
            let (word, after) = rest.split_at(length);
            let bare = ['"', '\'']
                .iter()
                .find_map(|quote| word.strip_prefix(*quote)?.strip_suffix(*quote))
                .unwrap_or(word);
            let top = bare.trim_start_matches("./").split('/').next().unwrap_or_default();
            let is_made = || {
                line.split([';', '&', '\n'])
                    .any(|command| command.contains("mkdir") && command.contains(top))
            };
            // `cd scripts` has no file in it to show that the skill's is meant.
            let is_entered = bare.trim_end_matches('/') == "scripts" && rewritten.ends_with("cd ");
            let path = match bare {
                _ if is_target || is_separator(first) => None,
                _ if is_entered => self.resolve_as(bare, true),
                _ => self.resolve(bare),
            };
            match path.filter(|_| !is_made()) {
                Some(path) => rewritten.push_str(&quoted(&path.to_string_lossy())),
                None => rewritten.push_str(word),
            }
            is_target = first == '>'
                || OUTPUT_OPTIONS.contains(&word)
                || ["tee", "echo"].contains(&word)
                || is_target && first.is_whitespace();
            rest = after;
        }
        rewritten + &line[end..]
    }
}

fn within(skill: &Admitted, folder: &Path, word: &str, is_meant: bool) -> Option<PathBuf> {
    let word = Path::new(word.trim_start_matches("./"));
    // Each agent installs skills somewhere else, and a SKILL.md names its author's place.
    let is_installed = |above: &&Path| {
        above.ends_with(skill.name().as_str())
            && (above.iter().any(|name| name == "skills")
                || word.starts_with(above.join("scripts")))
    };
    let after_name =
        word.ancestors().find(is_installed).and_then(|above| word.strip_prefix(above).ok());
    let inside = after_name.unwrap_or(word);
    let is_plain = inside.components().all(|part| matches!(part, Component::Normal(_)));
    // A bare name such as `README.md` or `scripts` is more likely the user's, unless it is a script.
    let is_meant = is_meant
        || after_name.is_some()
        || inside.components().count() > 1
        || crate::Runtime::of_extension(inside).is_some()
        || inside == Path::new("requirements.txt");
    Some(folder.join(inside)).filter(|path| is_plain && is_meant && path.exists())
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || ";|&<>()".contains(character)
}

/// Up to the first separator that is neither quoted nor escaped.
fn word_length(text: &str) -> usize {
    let mut quote = None;
    let mut is_escaped = false;
    for (position, character) in text.char_indices() {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '"' | '\'') => quote = Some(character),
            (None, _) if is_separator(character) => return position,
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    text.len()
}

fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_line_that_names_no_skills_file_is_unchanged(line in r#"[a天/. '"\\<>|;\n]{0,24}"#) {
            prop_assert_eq!(SkillWords { skills: &[], work: Path::new("/nowhere") }.rewrite(&line), line);
        }
    }
}
