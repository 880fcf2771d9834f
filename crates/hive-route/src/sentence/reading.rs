//! Binds an intent's parameters from a sentence, and finds what is left over.

use std::collections::BTreeMap;
use std::ops::Range;

use hive_core::{Intent, Manifest, PhrasePart};
use serde_json::{Map, Value};

use super::Sentence;
use super::phrases::{Finder, Found, Slot, as_text, has_extension};
use super::tokens::Kind;
use super::vocabulary::{Source, Vocabulary};

/// What comes with a request besides its words.
#[derive(Debug, Clone, Default)]
pub struct Given {
    /// The parameters that the caller has set.
    pub params: Map<String, Value>,
    /// The names of the attached files.
    pub attachments: Vec<String>,
    /// The columns of the input, if it is a table.
    pub columns: Vec<String>,
    /// The folders at the top of the work folder.
    pub folders: Vec<String>,
}

/// A request, read as the call of one intent.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// The given parameters, and those that the sentence holds.
    pub params: Map<String, Value>,
    /// Whether the sentence gave a parameter, besides the input.
    pub gives_params: bool,
    /// The one file parameter that is still open, and what the request has for it.
    pub input: Option<(String, Input)>,
    /// The parameters that the sentence asks for and does not give.
    pub wanted: Vec<String>,
    /// The parts of the sentence that the call would not honour.
    pub unread: Vec<String>,
    /// How much of the sentence speaks for this intent. It compares only within one sentence.
    pub fit: usize,
}

/// What a request has for a file parameter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// One file or several, each for a call of its own.
    Files(Vec<String>),
    /// The text itself, as in "count the words: the quick brown fox".
    Text(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    None,
    /// It is part of a phrase.
    Phrase,
    /// It is a value that stood alone.
    Value,
    /// A phrase took it, and cannot be honoured.
    Refused,
}

struct Reader<'a> {
    finder: Finder<'a>,
    given: &'a Given,
    uses: Vec<Use>,
    asks: Vec<(String, Range<usize>)>,
    /// The values of each parameter, by where they stand.
    bound: BTreeMap<String, BTreeMap<usize, Value>>,
    reading: Reading,
}

impl Sentence<'_> {
    /// Reads the sentence as a call of this intent of this skill.
    pub fn read(&self, skill: &Manifest, intent: &Intent, given: &Given) -> Reading {
        let (columns, folders) = (self.held(&given.columns), self.held(&given.folders));
        let mut reader = Reader {
            finder: Finder { sentence: self, intent, columns: &columns, folders: &folders },
            given,
            uses: vec![Use::None; self.tokens.len()],
            asks: Vec::new(),
            bound: BTreeMap::new(),
            reading: Reading { params: given.params.clone(), ..Reading::default() },
        };
        for phrase in &intent.phrases {
            reader.take_phrase(&phrase.parts().unwrap_or_default(), &phrase.params);
        }
        reader.take_labelled_values();
        reader.take_lone_values();
        reader.take_input();
        reader.finish(skill)
    }
}

impl Reader<'_> {
    fn take_phrase(&mut self, parts: &[PhrasePart<'_>], params: &Map<String, Value>) {
        let mut start = 0;
        while start < self.uses.len() {
            let free = self.uses[start..].iter().take_while(|used| **used == Use::None).count();
            let Some(found) = self.finder.phrase_at(parts, start, start + free) else {
                start += 1;
                continue;
            };
            let mut is_honoured = true;
            for (name, value) in self.values_of(&found, params) {
                if value.is_null() {
                    self.asks.push((name, start..found.end));
                } else {
                    is_honoured &= self.bind(name, value, start);
                }
            }
            self.uses[start..found.end].fill(if is_honoured { Use::Phrase } else { Use::Refused });
            start = found.end;
        }
    }

    /// What a phrase sets: its `params`, and its other slots that are named after a parameter.
    fn values_of(&self, found: &Found<'_>, params: &Map<String, Value>) -> Map<String, Value> {
        let mut values = params.clone();
        for (name, value) in &found.slots {
            let marker = format!("{{{name}}}");
            let mut is_quoted = false;
            for (template, filled) in params.values().zip(values.values_mut()) {
                if template.as_str().is_some_and(|text| text.contains(&marker)) {
                    *filled = as_text(filled).replacen(&marker, &as_text(value), 1).into();
                    is_quoted = true;
                }
            }
            if !is_quoted && self.schema(name).is_object() {
                values.insert((*name).to_owned(), value.clone());
            }
        }
        values
    }

    /// A parameter's name and then its value, as in "indent 4" and "name=Ann".
    fn take_labelled_values(&mut self) {
        for (name, _) in self.finder.intent.parameters() {
            let label = name.replace('_', " ");
            // After "name is", any word at all would pass for the value.
            let joint = if self.finder.slot(name) == Slot::Any {
                PhrasePart::Words(vec!["="])
            } else {
                PhrasePart::Optional(vec!["=", "is", "of", "为", "是"])
            };
            let value = PhrasePart::Slot { name, values: Vec::new() };
            self.take_phrase(&[PhrasePart::Words(vec![name, &label]), joint, value], &Map::new());
        }
    }

    /// Binds a value that only one open parameter could take, if that parameter has no other.
    fn take_lone_values(&mut self) {
        let mut offers = Vec::new();
        for (name, schema) in self.finder.intent.parameters() {
            if !self.reading.params.contains_key(name) {
                let values = self.lone_values(name, schema);
                offers.extend(values.into_iter().map(|(tokens, value)| (name, tokens, value)));
            }
        }
        for (name, tokens, value) in &offers {
            let is_rival = |(other, place, offered): &(&str, Range<usize>, Value)| {
                if other == name { offered != value } else { place == tokens }
            };
            if !offers.iter().any(is_rival) {
                self.bind((*name).to_owned(), value.clone(), tokens.start);
                self.uses[tokens.clone()].fill(Use::Value);
            }
        }
    }

    fn lone_values(&self, name: &str, schema: &Value) -> Vec<(Range<usize>, Value)> {
        let sentence = self.finder.sentence;
        let slot = self.finder.slot(name);
        let is_required = self.finder.intent.required_parameters().any(|other| other == name);
        let mut values = Vec::new();
        let mut next = 0;
        for (start, token) in sentence.tokens.iter().enumerate() {
            let may_stand_alone = match slot {
                Slot::OneOf(_) | Slot::Url => true,
                Slot::Columns | Slot::Number => is_required,
                Slot::Any => is_required && schema["type"] == "string" && token.kind == Kind::Text,
                Slot::File | Slot::FileName => false,
            };
            if start < next || !may_stand_alone || self.describes_input(start) {
                continue;
            }
            let mut found = self.finder.values_at(&slot, start);
            found.retain(|(end, _)| self.uses[start..*end].iter().all(|used| *used == Use::None));
            if let Some((end, value)) = found.into_iter().rev().max_by_key(|(end, _)| *end)
                && sentence.token(start) != "a"
            {
                values.push((start..end, value));
                next = end;
            }
        }
        values
    }

    /// Whether this token is the "CSV" of "this CSV", which is no parameter's value.
    fn describes_input(&self, position: usize) -> bool {
        let sentence = self.finder.sentence;
        let word = sentence.token(position);
        let has_it = |file: &str| {
            file.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case(word))
        };
        let mut files = self.given.attachments.iter().map(String::as_str).chain(sentence.files());
        files.any(has_it) || sentence.is_pointed_at(position) && !self.given.attachments.is_empty()
    }

    fn take_input(&mut self) {
        let sentence = self.finder.sentence;
        let params = &self.reading.params;
        let open = self.finder.intent.file_parameters().filter(|name| !params.contains_key(*name));
        let [name] = open.collect::<Vec<_>>()[..] else { return };
        let unused = |kind| -> Vec<usize> {
            let positions = 0..self.uses.len();
            positions
                .filter(|at| self.uses[*at] == Use::None && sentence.tokens[*at].kind == kind)
                .collect()
        };
        let is_spare = |file: &&str| params.values().all(|value| value != file);
        let mut taken = unused(Kind::File);
        taken.retain(|position| !sentence.is_destination(*position));
        let mut files: Vec<&str> =
            taken.iter().map(|at| sentence.token(*at)).filter(is_spare).collect();
        if files.is_empty() {
            files.extend(self.given.attachments.iter().map(String::as_str).filter(is_spare));
        }
        let input = match unused(Kind::Text)[..] {
            _ if !files.is_empty() => Input::Files(files.into_iter().map(str::to_owned).collect()),
            // The name of a file that is missing is not the text to work on.
            [position] if !has_extension(sentence.token(position)) => {
                taken.push(position);
                Input::Text(sentence.token(position).to_owned())
            }
            _ => return,
        };
        self.reading.input = Some((name.to_owned(), input));
        for position in taken {
            self.uses[position] = Use::Value;
        }
    }

    /// False if the parameter has another value. One that takes a list gets both, in their order.
    fn bind(&mut self, name: String, value: Value, position: usize) -> bool {
        if let Some(given) = self.given.params.get(&name) {
            return *given == value;
        }
        let schema = self.schema(&name);
        let takes_list = schema["type"].is_null() && schema["enum"].is_null();
        let values = self.bound.entry(name.clone()).or_default();
        if values.values().any(|earlier| *earlier == value) {
            return true;
        }
        if !values.is_empty() && !takes_list {
            return false;
        }
        values.insert(position, value.clone());
        let whole = if values.len() == 1 { value } else { values.values().cloned().collect() };
        self.reading.params.insert(name, whole);
        self.reading.gives_params = true;
        true
    }

    fn schema(&self, name: &str) -> &Value {
        &self.finder.intent.params["properties"][name]
    }

    fn finish(mut self, skill: &Manifest) -> Reading {
        for (name, tokens) in std::mem::take(&mut self.asks) {
            if !self.reading.params.contains_key(&name) {
                self.uses[tokens].fill(Use::Refused);
                if !self.reading.wanted.contains(&name) {
                    self.reading.wanted.push(name);
                }
            }
        }
        let is_unread = self.weigh_words(skill);
        let mut start = 0;
        for run in is_unread.chunk_by(|a, b| a == b) {
            if run[0] {
                let part = self.finder.sentence.span(start..start + run.len());
                self.reading.unread.push(part.to_owned());
            }
            start += run.len();
        }
        self.reading
    }

    /// Adds up the fit, and says of each token whether it is left over.
    fn weigh_words(&mut self, skill: &Manifest) -> Vec<bool> {
        let Finder { sentence, intent, .. } = self.finder;
        let values: Vec<String> = self.reading.params.values().map(as_text).collect();
        let context = self.reading.params.keys().chain(&values).map(String::as_str);
        let vocabulary = Vocabulary::new(skill, intent, context.chain(intent.file_parameters()));
        let mut is_unread = vec![false; self.uses.len()];
        let mut skill_words = Vec::new();
        let mut is_asked_for = intent.description.is_none();
        for (position, token) in sentence.tokens.iter().enumerate() {
            let word = sentence.token(position);
            let source = vocabulary.source(word).filter(|_| token.is_plain());
            match (self.uses[position], source) {
                (Use::Phrase | Use::Refused, _) => {
                    self.reading.fit += 2;
                    is_unread[position] = self.uses[position] == Use::Refused;
                    is_asked_for = true;
                }
                (Use::Value, _) => {}
                _ if sentence.is_filler[position] => {}
                _ if self.is_spare_value(position) => is_unread[position] = true,
                (_, Some(own @ (Source::IntentName | Source::IntentDescription))) => {
                    self.reading.fit += if own == Source::IntentName { 2 } else { 1 };
                    is_asked_for |= !vocabulary.names_skill(word);
                }
                (_, Some(Source::Context)) => {}
                _ if sentence.is_pointed_at(position) || self.describes_input(position) => {}
                (_, Some(Source::Skill)) => skill_words.push(position),
                (_, None) => is_unread[position] = !values.iter().any(|value| value == word),
            }
        }
        // The skill does that, but nothing says that this intent does.
        for position in skill_words.into_iter().filter(|_| !is_asked_for) {
            is_unread[position] = true;
        }
        is_unread
    }

    /// Whether an allowed value stands here that is not the one in use, as in "to CSV and JSON".
    fn is_spare_value(&self, position: usize) -> bool {
        let is_spare = |(name, schema): (&str, &Value)| {
            let slot = Slot::OneOf(schema["enum"].as_array().cloned().unwrap_or_default());
            let values = self.finder.values_at(&slot, position);
            values.iter().any(|(_, value)| self.reading.params.get(name) != Some(value))
        };
        !self.describes_input(position)
            && !self.finder.sentence.is_pointed_at(position)
            && self.finder.intent.parameters().any(is_spare)
    }
}
