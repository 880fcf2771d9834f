//! Finds an intent's phrases in a sentence.

use hive_core::{Intent, PhrasePart};
use serde_json::{Number, Value};

use super::Sentence;
use super::tokens::Kind;

/// What may stand between the items of a list.
const LIST_JOINTS: &[&str] = &[", and", ",", "and", "、", "，", "和", "与", "及"];
/// After one of these comes another wish, and no more of the value.
const NEXT_WISH: &[&str] = &["and then", ", then", "then", "然后", "并"];
/// Unquoted, these say which value is meant, and are not one.
const NO_VALUES: &[&str] = &[
    "highest",
    "lowest",
    "largest",
    "smallest",
    "biggest",
    "longest",
    "shortest",
    "oldest",
    "newest",
    "latest",
    "max",
    "min",
    "maximum",
    "minimum",
    "even",
    "odd",
    "positive",
    "negative",
    "unique",
    "duplicated",
    "最",
    "偶数",
    "奇数",
];
const CHINESE_VALUE_ENDS: &str = "的和与及并且或再";

/// What a slot takes.
#[derive(PartialEq)]
pub(super) enum Slot {
    OneOf(Vec<Value>),
    Columns,
    File,
    /// Of a file that need not exist.
    FileName,
    Url,
    Number,
    /// A word, a name in capitals or a quotation.
    Any,
}

/// Where a phrase ends, and the value of each of its slots.
#[derive(Clone)]
pub(super) struct Found<'a> {
    pub(super) end: usize,
    pub(super) slots: Vec<(&'a str, Value)>,
}

pub(super) struct Finder<'a> {
    pub(super) sentence: &'a Sentence<'a>,
    pub(super) intent: &'a Intent,
    pub(super) columns: &'a [String],
    pub(super) folders: &'a [String],
}

impl Finder<'_> {
    /// The longest match from `start` that ends by `limit`.
    pub(super) fn phrase_at<'p>(
        &self,
        parts: &[PhrasePart<'p>],
        start: usize,
        limit: usize,
    ) -> Option<Found<'p>> {
        // One way is kept for each end, so many optional parts cost no more than their number.
        let mut ways = vec![Found { end: start, slots: Vec::new() }];
        for part in parts {
            let mut next: Vec<Found<'_>> = Vec::new();
            for way in &ways {
                for (end, slot) in self.part_at(part, way.end, way.end == start) {
                    if end <= limit && next.iter().all(|other| other.end != end) {
                        let slots = way.slots.iter().cloned().chain(slot).collect();
                        next.push(Found { end, slots });
                    }
                }
            }
            ways = next;
        }
        ways.into_iter().filter(|way| way.end > start).max_by_key(|way| way.end)
    }

    fn part_at<'p>(
        &self,
        part: &PhrasePart<'p>,
        start: usize,
        is_first: bool,
    ) -> Vec<(usize, Option<(&'p str, Value)>)> {
        let words = |choices: &[&str]| -> Vec<_> {
            let ends = choices.iter().filter_map(|words| self.sentence.words_at(start, words));
            ends.map(|end| (end, None)).collect()
        };
        let (name, values) = match part {
            PhrasePart::Words(choices) => return words(choices),
            PhrasePart::Optional(choices) => return [words(choices), vec![(start, None)]].concat(),
            PhrasePart::Rest(name) => (name, Vec::from_iter(self.rest_at(start))),
            PhrasePart::Slot { name, values } => {
                let listed = values.iter().map(|value| Value::from(*value)).collect();
                let slot = if values.is_empty() { self.slot(name) } else { Slot::OneOf(listed) };
                // With nothing before it to show where it starts, it would swallow other words.
                let is_unclear = self.sentence.tokens.get(start).is_some_and(|token| {
                    token.kind == Kind::Character || self.sentence.is_filler[start]
                });
                if slot == Slot::Any && is_first && is_unclear {
                    return Vec::new();
                }
                (name, self.values_at(&slot, start))
            }
        };
        values.into_iter().map(|(end, value)| (end, Some((*name, value)))).collect()
    }

    /// What the slot or parameter of this name takes.
    pub(super) fn slot(&self, name: &str) -> Slot {
        let schema = &self.intent.params["properties"][name];
        if let Some(allowed) = schema["enum"].as_array() {
            return Slot::OneOf(allowed.clone());
        }
        match (name, schema["format"].as_str(), schema["type"].as_str()) {
            (_, Some("file"), _) => Slot::File,
            (_, Some("uri" | "url"), _) | ("url", ..) => Slot::Url,
            (.., Some("number" | "integer")) => Slot::Number,
            ("column", ..) => {
                Slot::OneOf(self.columns.iter().map(|name| (**name).into()).collect())
            }
            ("columns", _, None | Some("string")) => Slot::Columns,
            ("filename", ..) => Slot::FileName,
            _ => Slot::Any,
        }
    }

    /// Each value that may start at this token, and where it ends.
    pub(super) fn values_at(&self, slot: &Slot, start: usize) -> Vec<(usize, Value)> {
        let Some(token) = self.sentence.tokens.get(start) else { return Vec::new() };
        let text = self.sentence.token(start);
        let one = |value: Option<Value>| Vec::from_iter(value.map(|value| (start + 1, value)));
        match slot {
            Slot::OneOf(allowed) => self.allowed_at(allowed, start),
            Slot::Columns => self.columns_at(start),
            Slot::File => one((token.kind == Kind::File).then(|| text.into())),
            Slot::Url => one(is_url(text).then(|| text.into())),
            Slot::Number => one(number(text)),
            Slot::FileName => {
                let mut names = self.any_at(start);
                names.retain(|(_, name)| name.as_str().is_some_and(has_extension));
                names
            }
            Slot::Any => self.any_at(start),
        }
    }

    fn allowed_at(&self, allowed: &[Value], start: usize) -> Vec<(usize, Value)> {
        let mut found = Vec::new();
        for value in allowed {
            let words = as_text(value);
            let is_quoted = self.sentence.tokens.get(start).is_some()
                && self.sentence.token(start).eq_ignore_ascii_case(&words);
            let end = self.sentence.words_at(start, &words).or(is_quoted.then_some(start + 1));
            // A full stop is not the value ".".
            if let Some(end) = end.filter(|_| words.contains(char::is_alphanumeric)) {
                found.push((end, value.clone()));
            }
        }
        // Of `ID` and `id`, the one that is spelt as typed.
        found.sort_by_key(|(end, value)| self.sentence.span(start..*end) != as_text(value));
        found
    }

    /// One column or several, with commas between their names.
    fn columns_at(&self, mut start: usize) -> Vec<(usize, Value)> {
        let columns = self.columns.iter().filter(|name| !name.contains(','));
        let columns: Vec<Value> = columns.map(|name| (**name).into()).collect();
        let mut names = Vec::new();
        let mut lists = Vec::new();
        while let Some((end, name)) =
            self.allowed_at(&columns, start).into_iter().rev().max_by_key(|(end, _)| *end)
        {
            names.push(as_text(&name));
            lists.push((end, names.join(",").into()));
            let Some(next) = self.sentence.any_at(end, LIST_JOINTS) else { break };
            start = next;
        }
        lists
    }

    fn any_at(&self, start: usize) -> Vec<(usize, Value)> {
        let Sentence { tokens, is_filler, .. } = self.sentence;
        let text = |position| self.sentence.token(position);
        let is_capital = |position| text(position).starts_with(char::is_uppercase);
        let goes_on = |next: usize| {
            let is_joined = tokens[next - 1].span.end == tokens[next].span.start;
            match (tokens[next - 1].kind, tokens[next].kind) {
                (Kind::Word, Kind::Word) => is_capital(next - 1) && is_capital(next),
                (Kind::Character, Kind::Word) => is_joined && text(next).starts_with('.'),
                (Kind::Character, Kind::Character) => {
                    is_joined && !CHINESE_VALUE_ENDS.contains(text(next))
                }
                _ => false,
            }
        };
        if matches!(tokens[start].kind, Kind::Break | Kind::Sign | Kind::Overflow)
            || !is_capital(start) && self.sentence.any_at(start, NO_VALUES).is_some()
        {
            return Vec::new();
        }
        let last = (start + 1..tokens.len()).find(|next| !goes_on(*next)).unwrap_or(tokens.len());
        let is_folder =
            |end| self.folders.iter().any(|name| name == self.sentence.span(start..end));
        let ends = (start + 1..=last).filter(|end| {
            is_capital(start) || is_filler[start..*end].contains(&false) || is_folder(*end)
        });
        ends.map(|end| (end, self.sentence.span(start..end).into())).collect()
    }

    fn rest_at(&self, start: usize) -> Option<(usize, Value)> {
        let Sentence { tokens, text, .. } = self.sentence;
        let next_wish =
            (start..tokens.len()).find(|at| self.sentence.any_at(*at, NEXT_WISH).is_some());
        let last = (start..next_wish.unwrap_or(tokens.len()))
            .rfind(|at| tokens[*at].kind != Kind::Break)?;
        if last == start {
            return Some((start + 1, self.sentence.token(start).into()));
        }
        // Quotation marks within it are part of the value, and a token leaves them out.
        let from = start.checked_sub(1).map_or(0, |before| tokens[before].span.end);
        let to = tokens.get(last + 1).map_or(text.len(), |after| after.span.start);
        Some((last + 1, text[from..to].trim().into()))
    }
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(super) fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.is_empty()
            && extension.starts_with(|first: char| first.is_ascii_alphabetic())
            && extension.len() <= 5
            && extension.chars().all(|letter| letter.is_ascii_alphanumeric())
    })
}

fn is_url(text: &str) -> bool {
    (text.starts_with("http://") || text.starts_with("https://"))
        && !text.contains(char::is_whitespace)
}

/// None for an integer that would lose digits.
fn number(text: &str) -> Option<Value> {
    let number: Number = text.parse().ok()?;
    (!number.is_f64() || text.contains('.')).then(|| number.into())
}
