use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Error, ErrorKind, Result};

/// A way in which a request gives an [`Intent`](crate::Intent) its parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Phrase {
    /// Words and slots, as in `(sorted|ordered) by [the] {column}`.
    pub pattern: String,
    /// The parameters that it sets. Text may quote a slot, and null asks for one to be given.
    pub params: Map<String, Value>,
}

/// One piece of a [`Phrase`]'s pattern.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PhrasePart<'a> {
    /// Plain words, or `(one|of these)`.
    Words(Vec<&'a str>),
    /// `[one|of these]`, or nothing.
    Optional(Vec<&'a str>),
    /// `{name}`, or `{name:one|of these}`.
    Slot {
        /// What the value is called.
        name: &'a str,
        /// The values that it takes, if it lists any.
        values: Vec<&'a str>,
    },
    /// `{name...}`, which takes the rest of the request.
    Rest(&'a str),
}

impl Phrase {
    /// A phrase, if its pattern is well formed.
    pub fn new(pattern: impl Into<String>, params: Map<String, Value>) -> Result<Self> {
        let phrase = Self { pattern: pattern.into(), params };
        phrase.parts()?;
        Ok(phrase)
    }

    /// The pieces of the pattern, in order.
    pub fn parts(&self) -> Result<Vec<PhrasePart<'_>>> {
        const BRACKETS: [char; 6] = ['(', ')', '[', ']', '{', '}'];
        let mut parts = Vec::new();
        let mut rest = self.pattern.trim();
        while let Some(first) = rest.chars().next() {
            let closer = match first {
                '(' => ')',
                '[' => ']',
                '{' => '}',
                ')' | ']' | '}' => return Err(self.fault(format!("nothing opens its `{first}`"))),
                _ => {
                    let (words, after) = rest.split_at(rest.find(BRACKETS).unwrap_or(rest.len()));
                    parts.push(PhrasePart::Words(vec![words.trim_end()]));
                    rest = after;
                    continue;
                }
            };
            let group = rest[1..].split_once(closer).filter(|(inner, _)| !inner.contains(BRACKETS));
            let Some((inner, after)) = group else {
                return Err(
                    self.fault(format!("its `{first}` needs a `{closer}` as the next bracket"))
                );
            };
            parts.push(match (first, inner.strip_suffix("..."), inner.split_once(':')) {
                ('(', ..) => PhrasePart::Words(choices(inner)),
                ('[', ..) => PhrasePart::Optional(choices(inner)),
                (_, Some(name), _) => PhrasePart::Rest(name),
                (_, _, Some((name, values))) => PhrasePart::Slot { name, values: choices(values) },
                _ => PhrasePart::Slot { name: inner, values: Vec::new() },
            });
            rest = after.trim_start();
        }
        Ok(parts)
    }

    fn fault(&self, why: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::InvalidSkill, format!("in the phrase `{}`, {why}", self.pattern))
    }
}

fn choices(text: &str) -> Vec<&str> {
    text.split('|').map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use super::PhrasePart::{Optional, Rest, Slot, Words};
    use super::*;

    #[test]
    fn a_pattern_has_words_and_slots() {
        let phrase = Phrase::new("(find|look for) [the]{kind:a|b} 在 {x} {y...}", Map::new());
        assert_eq!(
            phrase.unwrap().parts().unwrap(),
            [
                Words(vec!["find", "look for"]),
                Optional(vec!["the"]),
                Slot { name: "kind", values: vec!["a", "b"] },
                Words(vec!["在"]),
                Slot { name: "x", values: vec![] },
                Rest("y"),
            ]
        );
        for faulty in ["by {column", "by column}", "(a|[b])"] {
            assert!(Phrase::new(faulty, Map::new()).unwrap_err().message().contains(faulty));
        }
    }
}
