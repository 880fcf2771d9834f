//! A SKILL.md names its files as if commands started in the skill's folder, or in a project that has
//! the skill installed. They start in the work folder, so such words are made to lead to the skill.

mod line;

use std::path::{Component, Path, PathBuf};

use hive_core::Admitted;

use crate::Runtime;

/// The skills of one call, each with its real folder.
pub(crate) struct SkillWords<'a>(pub(crate) &'a [(Admitted, PathBuf)]);

/// What a command does with a word.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It runs that script, or enters that folder.
    Program,
    Argument,
}

impl SkillWords<'_> {
    /// Replaces those of a script's arguments that mean a skill's file. It blocks.
    pub(crate) fn rewrite_arguments(&self, arguments: &mut [String], work: &Path) {
        let mut is_target = false;
        for argument in arguments {
            let (option, value) = split_option(argument);
            let path = self.resolve(value, Role::Argument, Some(work));
            if let Some(path) = path.filter(|_| !is_target && !names_output(option)) {
                *argument = format!("{option}{}", path.display());
            }
            is_target = names_output(argument) && !argument.contains('=');
        }
    }

    /// The place in a skill that a word means, unless `current` has something there. Where the current
    /// folder is not known, only a path with the skill's name in it is sure.
    fn resolve(&self, word: &str, role: Role, current: Option<&Path>) -> Option<PathBuf> {
        let path = Path::new(word.trim_start_matches("./"));
        let here = current.unwrap_or(Path::new("/")).join(path);
        if here.symlink_metadata().is_ok() {
            return None;
        }
        let is_script = Runtime::of_extension(path).is_some();
        let is_meant = match path.components().count() {
            _ if current.is_none() => false,
            // A bare name such as `README.md` is more likely the user's.
            ..=1 => {
                is_script
                    || role == Role::Program && path == "scripts"
                    || path == "requirements.txt"
            }
            // And so is a new file in a folder that the user has.
            _ => role == Role::Program || !here.parent().is_some_and(Path::is_dir),
        };
        let mut found = self.0.iter().filter_map(|(skill, folder)| {
            let inside = after_name(path, skill.name().as_str()).or(is_meant.then_some(path))?;
            let is_plain = inside.components().all(|part| matches!(part, Component::Normal(_)));
            Some(folder.join(inside)).filter(|path| is_plain && path.exists())
        });
        // With two, either would be a guess, unless one is a copy of the other.
        let first = found.next()?;
        let is_copy =
            |other: PathBuf| crate::work_folder::have_same_bytes(&first, &other).unwrap_or(false);
        found.all(is_copy).then_some(first)
    }
}

/// Each agent installs skills somewhere else, and a SKILL.md names its author's place.
fn after_name<'a>(path: &'a Path, name: &str) -> Option<&'a Path> {
    // A sentence may end in such a path.
    if path.is_relative()
        && !path.starts_with("~")
        && path.iter().next()?.to_string_lossy().contains(char::is_whitespace)
    {
        return None;
    }
    let is_installed = |above: &&Path| {
        let leads_to_scripts =
            path.starts_with(above.join("scripts")) && !above.to_string_lossy().contains('$');
        above.ends_with(name) && (above.iter().any(|name| name == "skills") || leads_to_scripts)
    };
    path.strip_prefix(path.ancestors().find(is_installed)?).ok()
}

/// `--input=` and what follows it, or else nothing and the word.
fn split_option(word: &str) -> (&str, &str) {
    word.split_at(
        word.find('=').filter(|_| word.starts_with("--")).map_or(0, |position| position + 1),
    )
}

/// Whether an option's value is a file to write.
fn names_output(option: &str) -> bool {
    ["-o", "-O"].contains(&option)
        || ["--out", "--dest", "--save"].iter().any(|start| option.starts_with(start))
}
