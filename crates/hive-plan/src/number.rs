//! Keeps integers from losing digits on their way through floats.

use serde_json::{Number, Value};

use crate::Path;

/// 2^63. The JSON reader turns an integer that does not fit 64 bits into a float of at least this size.
const LEAST_ROUNDED: f64 = 9_223_372_036_854_775_808.0;
/// As many as that number has.
const LEAST_ROUNDED_DIGITS: usize = 19;

/// Whether reading `text` as `value` may have rounded an integer.
pub fn loses_digits(text: &str, value: &Value) -> bool {
    let mut runs = text.split(|character: char| !character.is_ascii_digit());
    runs.any(|digits| digits.len() >= LEAST_ROUNDED_DIGITS) && !huge_floats(value).is_empty()
}

/// JSON, unless reading it would round an integer.
pub(crate) fn parse_exactly(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|value| !loses_digits(text, value))
}

/// The places of the floats that may have been written as integers.
pub(crate) fn huge_floats(value: &Value) -> Vec<Path> {
    let inside = |key: String, part: &Value| {
        let mut places = huge_floats(part);
        for place in &mut places {
            place.0.insert(0, key.clone());
        }
        places
    };
    match value {
        Value::Number(number) if number.is_f64() && approximate(number).abs() >= LEAST_ROUNDED => {
            vec![Path::default()]
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, item)| inside(at.to_string(), item)).collect()
        }
        Value::Object(map) => {
            map.iter().flat_map(|(key, part)| inside(key.clone(), part)).collect()
        }
        _ => Vec::new(),
    }
}

/// A number, with its exact value if it is an integer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bound {
    pub(crate) float: f64,
    integer: Option<i128>,
}

impl Bound {
    pub(crate) const LOWEST: Self = Self { float: f64::NEG_INFINITY, integer: None };
    pub(crate) const HIGHEST: Self = Self { float: f64::INFINITY, integer: None };

    pub(crate) fn of(number: &Number) -> Self {
        Self { float: approximate(number), integer: number.as_i128() }
    }

    pub(crate) fn is_at_most(self, other: Self) -> bool {
        self.integer
            .zip(other.integer)
            .map_or(self.float <= other.float, |(own, other)| own <= other)
    }
}

fn approximate(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}
