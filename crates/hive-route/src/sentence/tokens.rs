//! Cuts a request into tokens that remember where they stood, since a value is taken as typed.

use std::ops::Range;

use crate::terms::is_cjk;

/// No plain request is longer. What follows stays in one piece, which nothing understands.
const MAX_TOKENS: usize = 200;

const QUOTES: &[(char, char)] =
    &[('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('「', '」'), ('《', '》')];
const SIGNS: &str = "<>=≥≤≠";
const WIDE_BREAKS: &str = "、，。；：！？（）";
const BREAKS: &str = ",;:.!?()";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// One character of a script written without spaces.
    Character,
    /// A comparison, such as `>=`.
    Sign,
    /// Punctuation.
    Break,
    Url,
    /// The name of a file that exists.
    File,
    /// A quotation, or the material after a colon.
    Text,
    Overflow,
}

#[derive(Debug, Clone)]
pub(super) struct Token {
    pub(super) span: Range<usize>,
    pub(super) kind: Kind,
}

impl Token {
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Character)
    }
}

pub(super) fn split(text: &str) -> Vec<Token> {
    let text = text.trim_end();
    let mut tokens = Vec::new();
    let mut start = text.len() - text.trim_start().len();
    while let Some(first) = text[start..].chars().next() {
        let after = start + first.len_utf8();
        if matches!(first, ':' | '：' | '\n') && after < text.len() {
            tokens.push(material(text, after));
            break;
        }
        if first.is_whitespace() {
            start = after;
        } else if tokens.len() == MAX_TOKENS {
            tokens.push(Token { span: start..text.len(), kind: Kind::Overflow });
            break;
        } else {
            let (token, end) = token_at(text, start, first);
            tokens.push(token);
            start = end;
        }
    }
    tokens
}

/// All that follows the instruction. A lone URL or quotation stays one.
fn material(text: &str, after: usize) -> Token {
    let start = text.len() - text[after..].trim_start().len();
    match text[start..].chars().next().map(|first| token_at(text, start, first)) {
        Some((token, end)) if end == text.len() && matches!(token.kind, Kind::Url | Kind::Text) => {
            token
        }
        _ => Token { span: start..text.len(), kind: Kind::Text },
    }
}

/// The token that starts with `first`, and where the next may start.
fn token_at(text: &str, start: usize, first: char) -> (Token, usize) {
    let rest = &text[start..];
    let after = start + first.len_utf8();
    if let Some((_, closer)) = QUOTES.iter().find(|(opener, _)| *opener == first)
        && let Some(length) = quoted_length(&text[after..], *closer)
    {
        let span = after..after + length;
        return (Token { span, kind: Kind::Text }, after + length + closer.len_utf8());
    }
    let (kind, piece) = if is_cjk(first) {
        (Kind::Character, "")
    } else if rest.starts_with("http://") || rest.starts_with("https://") {
        (Kind::Url, url(rest))
    } else if SIGNS.contains(first) || rest.starts_with("!=") {
        (Kind::Sign, until(rest, |letter| letter != '!' && !SIGNS.contains(letter)))
    } else {
        let word = word(rest);
        let is_break = word.is_empty() || first == '(';
        if is_break { (Kind::Break, "") } else { (Kind::Word, word) }
    };
    let end = after.max(start + piece.len());
    (Token { span: start..end, kind }, end)
}

/// The apostrophe of "it's" closes nothing.
fn quoted_length(text: &str, closer: char) -> Option<usize> {
    let is_apostrophe = |at: usize| {
        matches!(closer, '\'' | '’')
            && text[at + closer.len_utf8()..].starts_with(|next: char| next.is_ascii_alphabetic())
    };
    text.match_indices(closer).map(|(at, _)| at).find(|at| !is_apostrophe(*at))
}

fn url(text: &str) -> &str {
    let mut url = until(text, |letter| ends_word(letter) || letter == '"');
    // A Chinese path follows a slash or a sign. Other Chinese is the sentence going on.
    if url.ends_with(['/', '=']) && text[url.len()..].starts_with(is_cjk) {
        url = until(text, |letter| letter.is_whitespace() || WIDE_BREAKS.contains(letter));
    }
    let keeps_bracket = url.contains('(');
    url.trim_end_matches(|last| BREAKS.contains(last) && !(last == ')' && keeps_bracket))
}

fn word(text: &str) -> &str {
    let mut end = text.len();
    for (at, letter) in text.char_indices() {
        let is_in_number = || {
            text[..at].ends_with(|before: char| before.is_ascii_digit())
                && text[at + 1..].starts_with(|after: char| after.is_ascii_digit())
        };
        if ends_word(letter) || SIGNS.contains(letter) || letter == ',' && !is_in_number() {
            end = at;
            break;
        }
    }
    text[..end].trim_end_matches(|last| BREAKS.contains(last))
}

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || is_cjk(letter) || WIDE_BREAKS.contains(letter)
}

fn until(text: &str, is_end: impl Fn(char) -> bool) -> &str {
    &text[..text.find(is_end).unwrap_or(text.len())]
}
