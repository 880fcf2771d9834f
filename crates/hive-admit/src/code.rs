//! The rules for code. They follow data through a file's syntax tree, from where it comes to where
//! it is run, sent or written.

mod flow;
pub(crate) mod places;
mod script;
mod shell;
mod syntax;
mod vocabulary;

use self::flow::Flow;
use self::syntax::Tree;
use crate::rules::{EXFILTRATION, SELF_EXEMPTION, Text, has_extension};
use crate::{Finding, Risk, pattern};

/// Data can reach a function that stands above its caller, and so needs another pass.
const MAX_PASSES: usize = 4;
const MAX_COMMAND_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Shell,
    /// There is no grammar for it, so only the shell commands in its lines are read.
    Other,
}

impl Language {
    pub(crate) fn of(path: &str, text: &str) -> Option<Self> {
        const EXTENSIONS: [(Language, &[&str]); 6] = [
            (Language::Python, &["py", "pyw", "pth"]),
            (Language::JavaScript, &["js", "mjs", "cjs", "jsx"]),
            (Language::TypeScript, &["ts", "mts", "cts"]),
            (Language::Tsx, &["tsx"]),
            (Language::Shell, &["sh", "bash", "zsh"]),
            (
                Language::Other,
                &[
                    "rb", "go", "pl", "php", "lua", "ps1", "bat", "cmd", "rs", "c", "cpp", "java",
                    "r",
                ],
            ),
        ];
        let named = EXTENSIONS.iter().find(|(_, extensions)| has_extension(path, extensions));
        named.map(|it| it.0).or_else(|| {
            let program = text.strip_prefix("#!")?.lines().next()?;
            let has = |names: &[&str]| names.iter().any(|it| program.contains(it));
            Some(match () {
                () if has(&["python", "uv run"]) => Self::Python,
                () if has(&["deno", "bun", "tsx"]) => Self::TypeScript,
                () if has(&["node"]) => Self::JavaScript,
                () if has(&["sh"]) => Self::Shell,
                () => Self::Other,
            })
        })
    }
}

/// The scan of one skill's code, file by file.
pub(crate) struct Analysis<'a> {
    writable: &'a [String],
    credential_reads: Vec<Finding>,
    uses_network: bool,
}

impl<'a> Analysis<'a> {
    /// `writable` is what the skill's permissions declare.
    pub(crate) fn new(writable: &'a [String]) -> Self {
        Self { writable, credential_reads: Vec::new(), uses_network: false }
    }

    pub(crate) fn check(
        &mut self,
        file: &Text<'_>,
        language: Language,
        findings: &mut Vec<Finding>,
    ) {
        if language == Language::Other {
            findings.extend(
                commands_in(file.content)
                    .flat_map(|(start, line)| check_command(file, start, line)),
            );
            let comments = pattern!(r"(?:#|//).*").find_iter(file.content);
            return findings
                .extend(comments.filter_map(|it| exemption(file, it.start(), it.as_str())));
        }
        let tree = match Tree::parse(file.content, language) {
            Ok(tree) => tree,
            Err(cause) => return findings.push(Finding::unscanned(file.path, cause)),
        };
        findings.extend(tree.comments().filter_map(|it| exemption(file, it.start(), it.text())));
        let flow = follow(&tree, language, Flow::new(file, None, self.writable));
        self.uses_network |= flow.uses_network;
        if !flow.findings.iter().any(|it| it.rule == EXFILTRATION) {
            let message = "reads credentials, in a skill that uses the network";
            let read = |at| file.finding(EXFILTRATION, Risk::High, at, message).unsure_if(true);
            self.credential_reads.extend(flow.credential_read.map(read));
        }
        findings.extend(flow.findings);
    }

    /// What only the files together show.
    pub(crate) fn finish(self) -> Vec<Finding> {
        if self.uses_network { self.credential_reads } else { Vec::new() }
    }
}

fn follow<'a>(tree: &'a Tree<'a>, language: Language, mut flow: Flow<'a>) -> Flow<'a> {
    for _ in 0..MAX_PASSES {
        flow.start_pass();
        if language == Language::Shell {
            shell::visit(&mut flow, tree.root())
        } else {
            script::visit(&mut flow, tree.root())
        };
        if !flow.has_learned {
            break;
        }
    }
    flow
}

/// The parts of some text that may be shell commands which fetch, send or decode, and their starts.
pub(crate) fn commands_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let commands = pattern!(
        r#"(?-u:\b)(?:(?:(?:ba|z)?sh|eval|source) (?:-c )?"?[<$]\( ?)?"#,
        r"(?:curl|wget|cat|echo|printf|env|printenv|tar|nc|base64|bash -i)(?: |\|)(?:\\\n|[^`\n])*",
    );
    let is_of_interest = |it: &regex::Match<'_>| {
        it.len() <= MAX_COMMAND_BYTES
            && ["curl", "wget", "base64", "nc ", "/dev/tcp"]
                .iter()
                .any(|word| it.as_str().contains(word))
    };
    commands.find_iter(text).filter(is_of_interest).map(|it| {
        // The command may stand in a string, whose end would make it unreadable.
        let quote = text[..it.start()].chars().next_back().filter(|it| matches!(it, '"' | '\''));
        (
            it.start(),
            quote.and_then(|quote| it.as_str().rsplit_once(quote)).map_or(it.as_str(), |it| it.0),
        )
    })
}

/// What a shell command that stands at `start` in a file would run or send.
pub(crate) fn check_command(file: &Text<'_>, start: usize, command: &str) -> Vec<Finding> {
    let Ok(tree) = Tree::parse(command, Language::Shell) else { return Vec::new() };
    follow(&tree, Language::Shell, Flow::new(file, Some(start), &[])).findings
}

fn exemption(file: &Text<'_>, start: usize, comment: &str) -> Option<Finding> {
    let suppression = pattern!(
        r"(?i-u)(?:#|//|/\*) *(?:nosec\b|nosem(?:grep)?\b|(?:lgtm|codeql) ?\[|(?:hive|skill-?scanner|semgrep|bandit|snyk|deepcode|devskim)[-: ]+(?:ignore|disable|skip)\b",
        r"|eslint-disable[-a-z]* +security/)",
    );
    let found = suppression.find(comment)?;
    Some(file.finding(
        SELF_EXEMPTION,
        Risk::High,
        start + found.start(),
        "tells a security scanner to look away",
    ))
}
