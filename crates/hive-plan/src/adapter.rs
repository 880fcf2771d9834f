//! Reshapes data that does not fit, and never invents or trims it.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::check::is_empty;
use crate::number::parse_exactly;
use crate::{Class, Path};

const MAX_LAYERS: usize = 8;
/// 2^53.
const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_992.0;
/// What such a key holds is a complaint, and not a wrapped result.
const ERROR_KEYS: [&str; 9] =
    ["error", "errors", "err", "exception", "failure", "detail", "code", "status", "错误"];
/// Text under any other key, such as `message`, may be a complaint too.
const ENVELOPE_KEYS: [&str; 10] =
    ["result", "data", "value", "output", "response", "content", "text", "answer", "结果", "数据"];

/// One place where a value does not fit.
pub(crate) struct Flaw {
    pub(crate) place: Path,
    pub(crate) class: Class,
    /// Only a schema can ask for text in place of something else.
    pub(crate) is_schema: bool,
    /// Whether the part is missing or of the wrong type, so that its content cannot be judged.
    pub(crate) is_of_form: bool,
}

impl Flaw {
    fn misplaced(place: Path) -> Self {
        Self { place, class: Class::Shape, is_schema: false, is_of_form: true }
    }
}

/// A form of `value` with no flaws, if there is one. Only places that `may_touch` takes change.
pub(crate) fn fit(
    value: &Value,
    flaws: &dyn Fn(&Value) -> Vec<Flaw>,
    may_touch: &dyn Fn(&Path) -> bool,
    may_print: bool,
) -> Option<Value> {
    let found = flaws(value);
    let whole = Path::default();
    let mut at_top: Vec<&Flaw> = found.iter().filter(|it| it.place.is_whole()).collect();
    let misplaced = Flaw::misplaced(Path::default());
    at_top.extend(found.iter().any(|it| it.place.get(value).is_none()).then_some(&misplaced));
    let others = if may_touch(&whole) { forms(value, &at_top, may_print) } else { Vec::new() };
    [value.clone()].into_iter().chain(others).find_map(|it| mend(it, flaws, may_touch, may_print))
}

/// Every flawed place tries its next form in the same round, so the checks run only a few times.
fn mend(
    mut value: Value,
    flaws: &dyn Fn(&Value) -> Vec<Flaw>,
    may_touch: &dyn Fn(&Path) -> bool,
    may_print: bool,
) -> Option<Value> {
    let mut untried: HashMap<Path, std::vec::IntoIter<Value>> = HashMap::new();
    for _ in 0..2 * MAX_LAYERS {
        let found = flaws(&value);
        if found.is_empty() {
            return Some(value);
        }
        let mut places: BTreeMap<Path, Vec<&Flaw>> = BTreeMap::new();
        for flaw in &found {
            places.entry(nearest(&flaw.place, &value)).or_default().push(flaw);
        }
        for (place, flaws) in places {
            if place.is_whole() || !may_touch(&place) {
                return None;
            }
            let Some(part) = place.get_mut(&mut value) else { continue };
            let misplaced = Flaw::misplaced(place.clone());
            let flaws: Vec<&Flaw> = flaws
                .into_iter()
                .map(|it| if it.place == place { it } else { &misplaced })
                .collect();
            let left =
                untried.entry(place).or_insert_with(|| forms(part, &flaws, may_print).into_iter());
            *part = left.next()?;
        }
    }
    None
}

/// The deepest place on the way to `place` that the value has.
fn nearest(place: &Path, value: &Value) -> Path {
    let mut place = place.clone();
    while place.get(value).is_none() {
        place.0.pop();
    }
    place
}

/// The other forms of a value that these flaws allow.
fn forms(value: &Value, flaws: &[&Flaw], may_print: bool) -> Vec<Value> {
    let has = |class| flaws.iter().any(|it| it.class == class);
    if flaws.iter().all(|it| it.class == Class::Existence) {
        return Vec::new();
    }
    let mut forms: Vec<Value> = layers(value, has(Class::Shape)).collect();
    // Otherwise `{"rows": "none"}` would count as four rows.
    if has(Class::Threshold) && !has(Class::Shape) {
        forms.retain(Value::is_array);
    }
    if flaws.iter().any(|it| it.is_schema) {
        let innermost = forms.last().unwrap_or(value);
        let printed = match innermost {
            Value::Number(_) | Value::Bool(_) => Some(innermost),
            _ => Some(value).filter(|it| may_print && !it.is_string() && !is_empty(innermost)),
        };
        forms.extend(printed.filter(|it| !is_complaint(it)).map(|it| it.to_string().into()));
    }
    forms
}

/// What is inside a value's wrappings, from the outside in.
pub(crate) fn layers(value: &Value, opens_lists: bool) -> impl Iterator<Item = Value> {
    let peel = move |value: &Value| match value {
        Value::String(text) => parse_exactly(unfenced(text)),
        Value::Object(map) if map.len() == 1 && !is_complaint(value) => {
            map.values().next().cloned()
        }
        Value::Array(items) if items.len() == 1 && opens_lists => items.first().cloned(),
        _ => None,
    };
    std::iter::successors(peel(value), peel).take(MAX_LAYERS)
}

fn is_complaint(value: &Value) -> bool {
    let complains = |(key, inner): (&String, &Value)| {
        let key = key.to_lowercase();
        ERROR_KEYS.contains(&&*key) || inner.is_string() && !ENVELOPE_KEYS.contains(&&*key)
    };
    value.as_object().is_some_and(|map| map.len() == 1 && map.iter().all(complains))
}

/// Models put JSON in a Markdown fence.
pub(crate) fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|it| it.strip_suffix("```"));
    inside.map_or(text, |it| it.strip_prefix("json").unwrap_or(it))
}

/// Whether `after` has all the words and numbers of `before`, and no others. Keys may be renamed,
/// and may become data or come from it, as the header of a table does.
pub fn is_faithful(before: &Value, after: &Value) -> bool {
    let (before, after) = (Words::of(before), Words::of(after));
    before.accounts_for(&after) && after.accounts_for(&before)
}

#[derive(Default)]
struct Words {
    in_values: HashMap<String, usize>,
    in_keys: HashMap<String, usize>,
}

impl Words {
    fn of(value: &Value) -> Self {
        let (mut words, mut open) = (Self::default(), vec![value]);
        while let Some(value) = open.pop() {
            match value {
                Value::Null => {}
                Value::Array(items) => open.extend(items),
                Value::Object(map) => {
                    map.keys().for_each(|key| count(key, &mut words.in_keys));
                    open.extend(map.values());
                }
                Value::String(text) => count(text, &mut words.in_values),
                scalar => count(&scalar.to_string(), &mut words.in_values),
            }
        }
        words
    }

    fn accounts_for(&self, other: &Self) -> bool {
        let own = |word| [&self.in_values, &self.in_keys].map(|it| it.get(word).unwrap_or(&0));
        other.in_values.iter().all(|(word, times)| own(word).into_iter().sum::<usize>() >= *times)
    }
}

fn count(text: &str, words: &mut HashMap<String, usize>) {
    let parts = text.split(|it: char| !it.is_alphanumeric() && !matches!(it, '.' | '-'));
    for word in parts.filter(|it| it.chars().any(char::is_alphanumeric)) {
        // As floats, 2.50 and 2.5 are the same, but so would two long integers be.
        let number = word.parse::<f64>().ok().filter(|number| number.abs() < MAX_EXACT_INTEGER);
        let word = number.map_or_else(|| word.to_owned(), |number| number.to_string());
        *words.entry(word).or_default() += 1;
    }
}
