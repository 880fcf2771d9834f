//! YAML with bounded cost, whatever its aliases and nesting.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::path::Path;

use hive_core::Diagnostic;
use hive_core::text::{closest, decode};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, VariantAccess, Visitor};
use serde_json::{Map, Value};

const MAX_BYTES: usize = 256 * 1024;
/// The scanner's time grows with the square of the bracket depth, which cannot be known before it.
pub(crate) const MAX_BRACKETS: usize = 2_000;
/// What a document may grow to through aliases: bytes of text, and `NODE_COST` for each value.
const MAX_EXPANSION: usize = 2 * 1024 * 1024;
const NODE_COST: usize = 64;

/// Reads a YAML file into `T`. An unknown key gets a suggestion.
pub fn from_yaml<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Diagnostic> {
    let text = decode(path, bytes)?;
    let report = |fault: Fault| {
        let cause = fault.unseen_cause(&text);
        Diagnostic::error(path, fault.message + cause).at(fault.line)
    };
    let budget = Budget::for_text(&text).map_err(report)?;
    let text = if budget.load(&text).map_err(report)?.is_null() { "{}" } else { &text };
    serde_yaml::from_str(text).map_err(|error| {
        let fault = Fault::from(&error);
        report(Fault { message: with_suggestion(&fault.message), ..fault })
    })
}

pub(crate) const TOO_DEEP: &str = "it is nested 128 deep or more";
const TOO_MANY_VALUES: &str = "the YAML has too many values, counting those of its aliases";
const LOOKALIKES: [char; 3] = ['\u{a0}', '\u{3000}', '：'];

/// What a person cannot see in a line, and the scanner does not name.
pub(crate) fn unseen_cause(line: &str) -> &'static str {
    if line.trim_start().starts_with("```") {
        " (take away the Markdown fence)"
    } else if line.trim_start_matches(' ').starts_with('\t') {
        " (the line is indented with a tab; use spaces)"
    } else if line.contains(LOOKALIKES) {
        " (the line has a no-break or full-width space or colon; use the ASCII one)"
    } else {
        ""
    }
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a suggestion, if one is near.
pub(crate) fn with_suggestion(message: &str) -> String {
    let suggestion = message.split_once(", expected ").and_then(|(fault, known)| {
        let near = closest(fault.split('`').nth(1)?, known.split('`').skip(1).step_by(2))?;
        Some(format!("{fault}; did you mean `{near}`?"))
    });
    suggestion.unwrap_or_else(|| message.to_owned())
}

/// Why a text could not be read.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) line: usize,
    pub(crate) message: String,
}

impl Fault {
    /// The JSON and YAML readers add the place to their messages, and word their limits as jargon.
    pub(crate) fn from_reader(line: usize, said: &str) -> Self {
        let message = match said.split(" at line ").next().unwrap_or_default() {
            it if it.ends_with("recursion limit exceeded") => TOO_DEEP,
            it if it.ends_with("repetition limit exceeded") => TOO_MANY_VALUES,
            it => it,
        };
        Self { line, message: message.to_owned() }
    }

    pub(crate) fn unseen_cause(&self, text: &str) -> &'static str {
        let line = |back| self.line.checked_sub(back).and_then(|it| text.lines().nth(it));
        // Such a line reads as the start of a long text, so the scanner stops only at the next key.
        let is_next_key = self.message.starts_with("mapping values are not allowed");
        match unseen_cause(line(1).unwrap_or_default()) {
            "" if is_next_key && line(2).is_some_and(|it| it.contains(LOOKALIKES)) => {
                " (the line above has a no-break or full-width space or colon; use the ASCII one)"
            }
            cause => cause,
        }
    }
}

impl From<&serde_yaml::Error> for Fault {
    fn from(error: &serde_yaml::Error) -> Self {
        Self::from_reader(error.location().map_or(1, |at| at.line()), &error.to_string())
    }
}

/// What one file may still spend, over however many attempts to read it.
pub(crate) struct Budget {
    left: Cell<usize>,
    repeated_keys: RefCell<Vec<String>>,
}

impl Budget {
    pub(crate) fn for_text(text: &str) -> Result<Self, Fault> {
        let refuse = |message| Err(Fault { line: 1, message });
        if text.len() > MAX_BYTES {
            return refuse(format!("the YAML is larger than {} KiB", MAX_BYTES / 1024));
        }
        if text.matches(['[', '{']).count() > MAX_BRACKETS {
            return refuse(format!("the YAML opens more than {MAX_BRACKETS} brackets"));
        }
        Ok(Self { left: Cell::new(MAX_EXPANSION), repeated_keys: RefCell::default() })
    }

    /// For a large file. Without aliases, a value takes two bytes of it at the least.
    pub(crate) fn for_document(text: &str) -> Self {
        let left = Cell::new(MAX_EXPANSION * 16 + text.len() * (NODE_COST / 2 + 1));
        Self { left, repeated_keys: RefCell::default() }
    }

    /// Reads a value in which no key is special.
    pub(crate) fn data(&self) -> impl for<'de> DeserializeSeed<'de, Value = Value> {
        Node { budget: self, place: Place::Other }
    }

    pub(crate) fn load(&self, text: &str) -> Result<Value, Fault> {
        Node { budget: self, place: Place::Top }
            .deserialize(serde_yaml::Deserializer::from_str(text))
            .map_err(|error| Fault::from(&error))
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.left.get() == 0
    }

    /// Adds an entry as most YAML readers do, where the last one wins, and notes a conflict.
    pub(crate) fn insert(&self, map: &mut Map<String, Value>, key: String, value: Value) {
        if map.get(&key).is_some_and(|earlier| *earlier != value) {
            self.repeated_keys.borrow_mut().push(key.clone());
        }
        map.insert(key, value);
    }

    /// The keys that stood twice in one mapping, with different values.
    pub(crate) fn repeated_keys(self) -> Vec<String> {
        let mut keys = self.repeated_keys.into_inner();
        keys.sort();
        keys.dedup();
        keys
    }

    fn spend<E: de::Error>(&self, bytes: usize) -> Result<(), E> {
        self.left.set(self.left.get().saturating_sub(NODE_COST + bytes));
        if self.is_spent() {
            return Err(E::custom(TOO_MANY_VALUES));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Metadata,
    /// A value that stays as typed, so that version 1.10 does not become 1.1.
    Verbatim,
    Other,
}

#[derive(Clone, Copy)]
struct Node<'a> {
    budget: &'a Budget,
    place: Place,
}

impl Node<'_> {
    fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    fn leaf<E: de::Error>(self, value: impl Into<Value>) -> Result<Value, E> {
        self.budget.spend(0).map(|()| value.into())
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        match self.place {
            Place::Verbatim => from.deserialize_option(self),
            _ => from.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_str(self)
    }

    fn visit_none<E: de::Error>(self) -> Result<Value, E> {
        self.leaf(())
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.leaf(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        self.leaf(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.leaf(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.leaf(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        self.leaf(value)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.budget.spend(value.len()).map(|()| value.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        self.budget.spend(0)?;
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(self.at(Place::Other))? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        self.budget.spend(0)?;
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            self.budget.spend(key.len())?;
            let place = match (self.place, key.as_str()) {
                (Place::Top, "metadata") => Place::Metadata,
                (Place::Top, "name" | "description")
                | (Place::Top | Place::Metadata, "version") => Place::Verbatim,
                _ => Place::Other,
            };
            match entries.next_value_seed(self.at(place))? {
                Value::Object(merged) if key == "<<" => {
                    for (key, value) in merged {
                        map.entry(key).or_insert(value);
                    }
                }
                value => self.budget.insert(&mut map, key, value),
            }
        }
        Ok(map.into())
    }

    /// A `!tag` means nothing to Hive; the value behind it does.
    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        let (_, value) = tagged.variant::<de::IgnoredAny>()?;
        value.newtype_variant_seed(self)
    }
}
