//! Refuses the integers that would lose digits on their way to or from an intent.

use hive_core::text::shorten;
use serde_json::{Number, Value};

use crate::Runtime;

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
/// 2^63. The JSON reader turns an integer that does not fit 64 bits into a float of at least this size.
const LEAST_ROUNDED: f64 = 9_223_372_036_854_775_808.0;

/// The integers that pass through a runtime and through Hive unchanged.
#[derive(Clone, Copy)]
pub(crate) enum IntegerRange {
    Bits64,
    JavaScript,
}

impl IntegerRange {
    pub(crate) fn of(runtime: Option<Runtime>) -> Self {
        match runtime {
            Some(Runtime::JavaScript | Runtime::TypeScript) => Self::JavaScript,
            _ => Self::Bits64,
        }
    }

    /// Parameters have been parsed on every way here, and a long integer is by now a float like any
    /// other. So a float of that size passes only where the schema asks for one.
    pub(crate) fn check_parameters(self, params: &Value, schema: &Value) -> Result<(), String> {
        for (name, value) in params.as_object().into_iter().flatten() {
            if self.may_lose_digits(value, &schema["properties"][name]) {
                return Err(format!(
                    "`{}` has a number beyond {}, which would lose digits",
                    shorten(name, 100),
                    self.limit()
                ));
            }
        }
        Ok(())
    }

    /// A result is still text, which tells an integer from a float. `json` must be valid.
    pub(crate) fn check_result(self, json: &str) -> Result<(), String> {
        let is_exact =
            |digits: &str| digits.parse::<Number>().is_ok_and(|number| self.holds(&number));
        match long_integers(json).into_iter().find(|digits| !is_exact(digits)) {
            Some(digits) => Err(format!(
                "The script ran, but its result has {}, an integer beyond {}, which does not keep \
                 its digits; it must be returned as a string.",
                shorten(digits, 200),
                self.limit()
            )),
            None => Ok(()),
        }
    }

    fn may_lose_digits(self, value: &Value, schema: &Value) -> bool {
        match value {
            Value::Number(_) if schema["format"] == "double" => false,
            Value::Number(number) if number.is_f64() => {
                number.as_f64().is_some_and(|float| float.abs() >= LEAST_ROUNDED)
            }
            Value::Number(integer) => !self.holds(integer),
            Value::Array(items) => {
                items.iter().any(|item| self.may_lose_digits(item, &schema["items"]))
            }
            Value::Object(fields) => fields
                .iter()
                .any(|(name, field)| self.may_lose_digits(field, &schema["properties"][name])),
            _ => false,
        }
    }

    fn holds(self, integer: &Number) -> bool {
        let size = integer.as_u64().or_else(|| integer.as_i64().map(i64::unsigned_abs));
        size.is_some_and(|size| matches!(self, Self::Bits64) || size <= MAX_SAFE_INTEGER)
    }

    fn limit(self) -> &'static str {
        match self {
            Self::Bits64 => "64 bits",
            Self::JavaScript => "JavaScript's 53 bits",
        }
    }
}

/// The integers in valid JSON that are long enough to pass a limit, as they are written.
fn long_integers(json: &str) -> Vec<&str> {
    let mut integers = Vec::new();
    let mut is_string = false;
    let mut is_escaped = false;
    let is_quote = |c: char| {
        let is_quote = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_quote
    };
    for part in json.split(is_quote) {
        if !is_string {
            let tokens = part.split(|c: char| c.is_whitespace() || ",:[]{}".contains(c));
            let is_long_integer =
                |token: &&str| token.len() > 15 && !token.contains(['.', 'e', 'E']);
            integers.extend(tokens.filter(is_long_integer));
        }
        is_string = !is_string;
    }
    integers
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_integer_passes_only_if_it_keeps_its_digits(
            digits in "-?[1-9][0-9]{14,24}",
            text in r#"(["\\ ,]|99999999999999999999999){0,6}"#,
        ) {
            let json = format!("{{{}: [1e300, 0.12345678901234567890, {digits}]}}", json!(text));
            let read: Value = serde_json::from_str(&digits).unwrap();
            let written = read.to_string();
            let is_kept = written == digits;
            let range = IntegerRange::Bits64;
            prop_assert_eq!(range.check_result(&json).is_ok(), is_kept);
            let checked = range.check_parameters(&json!({ "v": [read] }), &json!({}));
            prop_assert_eq!(checked.is_ok(), is_kept);
        }
    }
}
