//! Finds the words of a shell line that are paths to read.

use std::ops::Range;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use super::{Role, SkillWords, names_output, split_option};
use crate::Runtime;

/// Their arguments are text, or are what they change or remove.
const READ_NOTHING: &[&str] = &["echo", "printf", "git", "rm"];
/// All their arguments are written to.
const MAKERS: &[&str] = &["mkdir", "touch", "tee"];
/// Their first argument is a pattern.
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "rg", "sed", "awk"];
/// Their last argument is written to.
const COPIERS: &[&str] = &["cp", "mv", "ln", "install", "rsync"];
const LAUNCHERS: &[&str] =
    &["python", "python3", "bash", "sh", "node", "ruby", "uv", "tsx", "bun", "source", "."];

impl SkillWords<'_> {
    /// A shell line with the words replaced that mean a skill's file. It blocks.
    pub(crate) fn rewrite(&self, line: &str, work: &Path) -> String {
        let mut parser = Parser::new();
        let tree = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok();
        let tree = tree.and_then(|()| parser.parse(line, None));
        let mut reader = Reader {
            words: self,
            line,
            folders: vec![(usize::MAX, Some(work.into()))],
            written: Vec::new(),
            edits: Vec::new(),
        };
        let mut nodes: Vec<Node<'_>> = tree.iter().map(tree_sitter::Tree::root_node).collect();
        while let Some(node) = nodes.pop() {
            reader.visit(node);
            let first = nodes.len();
            nodes.extend(node.named_children(&mut node.walk()));
            nodes[first..].reverse();
        }
        reader.edits.sort_by_key(|(range, _)| range.start);
        let (mut rewritten, mut copied) = (String::new(), 0);
        for (range, text) in reader.edits {
            if let Some(between) = line.get(copied..range.start) {
                rewritten.extend([between, &text]);
                copied = range.end;
            }
        }
        rewritten + &line[copied..]
    }
}

/// Goes through a line in the order that a shell would.
struct Reader<'a> {
    words: &'a SkillWords<'a>,
    line: &'a str,
    /// For each open subshell, where it ends and its current folder, if that can be told.
    folders: Vec<(usize, Option<PathBuf>)>,
    /// What the line has made so far, which the disk does not show yet.
    written: Vec<&'a Path>,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Reader<'a> {
    fn visit(&mut self, node: Node<'_>) {
        while self.folders.pop_if(|(end, _)| *end <= node.start_byte()).is_some() {}
        match node.kind() {
            "subshell" | "command_substitution" => {
                self.folders.push((node.end_byte(), self.current().map(Path::to_owned)));
            }
            "command" => self.command(node),
            "file_redirect" => match node.child_by_field_name("destination") {
                Some(file) if self.text(node).starts_with('<') => {
                    self.replace(file, Role::Argument);
                }
                Some(file) => self.note_written(file),
                None => {}
            },
            "variable_assignment" | "for_statement" => {
                for value in node.children_by_field_name("value", &mut node.walk()) {
                    self.replace(value, Role::Argument);
                }
            }
            _ => {}
        }
    }

    fn command(&mut self, node: Node<'_>) {
        let Some(name) = node.child_by_field_name("name") else { return };
        self.replace(name, Role::Program);
        let program = self.text(name);
        let arguments: Vec<Node<'_>> =
            node.children_by_field_name("argument", &mut node.walk()).collect();
        let first_plain =
            arguments.iter().position(|argument| !self.text(*argument).starts_with('-'));
        for (position, &argument) in arguments.iter().enumerate() {
            let before = position.checked_sub(1).map_or("", |before| self.text(arguments[before]));
            let is_target = MAKERS.contains(&program)
                || COPIERS.contains(&program) && position + 1 == arguments.len()
                || names_output(before) && !before.contains('=');
            let is_script = Runtime::of_extension(Path::new(self.text(argument))).is_some();
            if is_target {
                self.note_written(argument);
            } else if program == "cd" {
                self.enter(argument);
            } else if LAUNCHERS.contains(&program) && is_script {
                self.replace(argument, Role::Program);
            } else if !(READ_NOTHING.contains(&program)
                || SEARCHERS.contains(&program) && Some(position) == first_plain)
            {
                self.replace(argument, Role::Argument);
            }
        }
    }

    fn enter(&mut self, folder: Node<'_>) {
        let is_skills = self.replace(folder, Role::Program);
        let entered = self.current().map(|current| current.join(self.text(folder)));
        let is_known =
            |path: &PathBuf| !is_skills && !self.text(folder).starts_with("/tmp") && path.is_dir();
        let entered = entered.filter(is_known);
        if let Some((_, current)) = self.folders.last_mut() {
            *current = entered;
        }
    }

    /// Whether the word meant a skill's file.
    fn replace(&mut self, word: Node<'_>, role: Role) -> bool {
        let (option, value) = split_option(self.text(word));
        let value = unquoted(value);
        let path = Path::new(value.trim_start_matches("./"));
        let is_written =
            |made: &&Path| *made == path || role == Role::Argument && path.starts_with(made);
        if value.is_empty() || names_output(option) || self.written.iter().any(is_written) {
            return false;
        }
        let found = self.words.resolve(value, role, self.current());
        let edit = found
            .map(|path| (word.byte_range(), [option, &quoted(&path.to_string_lossy())].concat()));
        let is_replaced = edit.is_some();
        self.edits.extend(edit);
        is_replaced
    }

    fn note_written(&mut self, word: Node<'_>) {
        const MAX_KEPT: usize = 1000;
        let path = self.text(word).trim_start_matches("./");
        if !path.is_empty() && self.written.len() < MAX_KEPT {
            self.written.push(Path::new(path));
        }
    }

    fn current(&self) -> Option<&Path> {
        self.folders.last()?.1.as_deref()
    }

    fn text(&self, node: Node<'_>) -> &'a str {
        unquoted(self.line.get(node.byte_range()).unwrap_or_default())
    }
}

fn unquoted(word: &str) -> &str {
    ['"', '\'']
        .iter()
        .find_map(|quote| word.strip_prefix(*quote)?.strip_suffix(*quote))
        .unwrap_or(word)
}

fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use hive_core::{ActiveSkill, Admitted, Manifest, Skill, SkillName};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_words_that_mean_a_skills_file_are_replaced() {
        let top = tempfile::tempdir().unwrap();
        let (folder, work) = (top.path().join("s"), top.path().join("w"));
        for file in
            ["s/scripts/c.sh", "s/assets/a.json", "s/docs/a.md", "w/p/scripts/c.sh", "w/docs/b.md"]
                .map(|file| top.path().join(file))
        {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
        }
        let skill = Skill::new(
            Manifest::new(SkillName::new("demo").unwrap(), "d"),
            folder.join("SKILL.md"),
            &folder,
        );
        let skills =
            [(Admitted::assume_allowed(ActiveSkill::new(Arc::new(skill), ""), ""), folder.clone())];
        // `@` marks where the skill's folder must arrive.
        for marked in [
            "cat > in.txt <<E\nscripts/c.sh\nE\nbash @scripts/c.sh < @assets/a.json",
            "cd p && bash scripts/c.sh",
            "(cd p; bash scripts/c.sh); bash @scripts/c.sh",
            "cd docs; bash @scripts/c.sh; cd $THERE; bash scripts/c.sh",
            "mkdir -p scripts out/assets && cp @assets/a.json out/assets/ && bash @scripts/c.sh",
            "mkdir assets; cp x assets/a.json; cat assets/a.json docs/a.md",
            "echo 1 > scripts/c.sh; sh scripts/c.sh",
            "x --input=@assets/a.json \"$(cat @assets/a.json)\" --dest docs/a.md",
            "grep -c scripts/c.sh @scripts/c.sh; printf %s scripts/c.sh",
            "F=@assets/a.json; for f in @scripts/c.sh; do :; done",
        ] {
            let expected = marked.replace('@', &format!("{}/", folder.display()));
            assert_eq!(SkillWords(&skills).rewrite(&marked.replace('@', ""), &work), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_line_that_names_no_skills_file_is_unchanged(line in r#"([a天/. '"\\<>|;()$=\n-]|cd ){0,24}"#) {
            prop_assert_eq!(SkillWords(&[]).rewrite(&line, Path::new("/nowhere")), line);
        }
    }
}
