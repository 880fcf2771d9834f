//! Reads a request as the call of an intent, with no model.
//!
//! Every word has to count for something. It gives a parameter, or the intent says it of itself, or
//! it is a filler such as "please". What is left over is a wish that the call would not meet.

mod phrases;
mod reading;
mod tokens;
mod vocabulary;

use std::ops::Range;
use std::sync::LazyLock;

pub use self::reading::{Given, Input, Reading};
use self::tokens::{Kind, Token};

/// A file's name may have spaces in it, and each Chinese character is a token.
const MAX_NAME_TOKENS: usize = 24;
const MAX_NAME_BYTES: usize = 255;

static FILLERS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let entries = include_str!("sentence/fillers.txt").split([',', '\n']);
    entries.map(str::trim).filter(|entry| !entry.is_empty()).collect()
});

/// The word after one of these only says what the input is, as in "this essay".
const POINTERS: &[&str] = &["this", "these", "my", "our", "attached", "这个", "这份"];

const DESTINATIONS: &[&str] = &["to", "into", "as", "到", "为", "成"];

const FOLDER_POINTERS: &[&str] = &["this", "the current", "current", "这个", "当前", "此", "本"];
const FOLDERS: &[&str] = &["folder", "directory", "repo", "repository", "文件夹", "目录", "仓库"];

const QUESTION_STARTS: &[&str] =
    &["is", "are", "was", "does", "did", "has", "should", "how", "what", "when", "which", "why"];
const QUESTION_WORDS: &[&str] = &[
    "if",
    "whether",
    "do i",
    "tell me",
    "see",
    "know",
    "是否",
    "是不是",
    "有没有",
    "多少",
    "什么",
    "怎么",
    "如何",
    "哪",
];
const QUESTION_MARKS: &[&str] = &["?", "？", "吗"];
/// With one of these, a question mark is only politeness.
const FAVOURS: &[&str] = &["can you", "could you", "would you", "will you", "帮我"];

/// A request, cut into words, quotations, URLs and the names of files.
#[derive(Debug, Clone)]
pub struct Sentence<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// For each token, whether it asks for nothing.
    is_filler: Vec<bool>,
    means_folder: bool,
}

impl<'a> Sentence<'a> {
    /// `is_file` says whether a piece of the text is the name of a file that exists.
    pub fn new(text: &'a str, mut is_file: impl FnMut(&str) -> bool) -> Self {
        let mut tokens: Vec<Token> = Vec::new();
        for mut token in tokens::split(text) {
            let typed = &text[token.span.clone()];
            let may_end_name = match token.kind {
                Kind::Word => typed.contains(['.', '/']) || typed.starts_with(char::is_uppercase),
                kind => kind == Kind::Text && typed.len() <= MAX_NAME_BYTES,
            };
            if may_end_name {
                let is_plain = |before: &&Token| before.is_plain() && token.is_plain();
                let reach = tokens.iter().rev().take(MAX_NAME_TOKENS).take_while(is_plain).count();
                for first in tokens.len() - reach..=tokens.len() {
                    let span = tokens.get(first).unwrap_or(&token).span.start..token.span.end;
                    if is_file(&text[span.clone()]) {
                        tokens.truncate(first);
                        token = Token { span, kind: Kind::File };
                        break;
                    }
                }
            }
            tokens.push(token);
        }
        let is_filler = tokens.iter().map(|token| token.kind == Kind::Break).collect();
        let mut sentence = Self { text, tokens, is_filler, means_folder: false };
        sentence.mark_fillers();
        sentence
    }

    /// The files that it names, as typed.
    pub fn files(&self) -> impl Iterator<Item = &'a str> {
        let files = self.tokens.iter().filter(|token| token.kind == Kind::File);
        files.map(|token| &self.text[token.span.clone()])
    }

    /// Whether it speaks of "this folder".
    pub fn means_folder(&self) -> bool {
        self.means_folder
    }

    /// Whether it asks about something, and not for something to be done.
    pub fn is_question(&self) -> bool {
        let has = |words| (0..self.tokens.len()).any(|start| self.any_at(start, words).is_some());
        self.any_at(0, QUESTION_STARTS).is_some()
            || has(QUESTION_WORDS)
            || has(QUESTION_MARKS) && !has(FAVOURS)
    }

    /// Whether this token is where something is to go, as in "into sorted.csv".
    fn is_destination(&self, position: usize) -> bool {
        position > 0 && self.any_at(position - 1, DESTINATIONS) == Some(position)
    }

    /// Those of these names that it holds. A table may have thousands of columns.
    fn held(&self, names: &[String]) -> Vec<String> {
        let words = (0..self.tokens.len()).map(|position| folded(self.token(position)));
        let text: String = words.flat_map(|word| word.take(MAX_NAME_BYTES)).collect();
        names
            .iter()
            .filter(|name| text.contains(&folded(name).collect::<String>()))
            .cloned()
            .collect()
    }

    fn mark_fillers(&mut self) {
        for start in 0..self.tokens.len() {
            let pointer = self.any_at(start, FOLDER_POINTERS);
            let folder = pointer.and_then(|next| self.any_at(next, FOLDERS));
            self.means_folder |= folder.is_some();
            if let Some(end) = folder.or_else(|| self.any_at(start, &FILLERS)) {
                self.is_filler[start..end].fill(true);
            }
        }
    }

    /// Whether this token is the "essay" of "this essay".
    fn is_pointed_at(&self, position: usize) -> bool {
        let mut starts = position.saturating_sub(2)..position;
        self.tokens[position].kind == Kind::Word
            && self.token(position).chars().all(char::is_alphabetic)
            && starts.any(|start| self.any_at(start, POINTERS) == Some(position))
    }

    /// Where these words end, if they stand at `start` in any case and spacing.
    fn words_at(&self, start: usize, words: &str) -> Option<usize> {
        let mut wanted = folded(words).peekable();
        let mut end = start;
        while wanted.peek().is_some() {
            if matches!(self.tokens.get(end)?.kind, Kind::File | Kind::Url | Kind::Text)
                || !folded(self.token(end)).all(|letter| wanted.next() == Some(letter))
            {
                return None;
            }
            end += 1;
        }
        Some(end)
    }

    /// Where the longest of these ends.
    fn any_at(&self, start: usize, choices: &[&str]) -> Option<usize> {
        choices.iter().filter_map(|words| self.words_at(start, words)).max()
    }

    fn token(&self, position: usize) -> &'a str {
        self.span(position..position + 1)
    }

    fn span(&self, tokens: Range<usize>) -> &'a str {
        &self.text[self.tokens[tokens.start].span.start..self.tokens[tokens.end - 1].span.end]
    }
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    let letters = text.chars().filter(|letter| !letter.is_whitespace());
    letters.map(|letter| if letter == '’' { '\'' } else { letter }).flat_map(char::to_lowercase)
}
