//! Finds checks that say nothing: any value of the right type passes them, or none does.

use std::collections::HashMap;

use super::{Claim, Primitive, Test};

/// No output is this long.
const ENDLESS_LENGTH: usize = 1_000_000_000;
const ENDLESS_NUMBER: f64 = 1e300;
/// A pattern that matches all of these tells no text from another.
const PROBES: [&str; 9] = ["", " ", "\n", "a", "0", "中文", "🐝", "Two\nlines.", "{\"x\": [1]}"];

/// The members of a combination have been looked at before it.
pub(super) fn fault(test: &Test) -> Option<String> {
    let cannot_fail = match test {
        Test::One(claim) => match &claim.primitive {
            Primitive::InRange(low, high) if !low.is_at_most(*high) => {
                return Some(format!("`{test}` can never pass"));
            }
            Primitive::InRange(low, high) => covers_all_numbers(vec![(low.float, high.float)]),
            Primitive::NotEmpty => false,
            Primitive::MinLength(least) => *least == 0,
            Primitive::MaxLength(most) => *most >= ENDLESS_LENGTH,
            Primitive::HasKeys(keys) => keys.is_empty(),
            Primitive::RegexMatch(pattern) => {
                PROBES.iter().chain([&pattern.as_str()]).all(|probe| pattern.is_match(probe))
            }
        },
        Test::Any(members) | Test::All(members) if members.is_empty() => {
            return Some(format!("`{test}` has no members, so it checks nothing"));
        }
        Test::All(_) => false,
        Test::Any(_) => {
            let mut by_subject: HashMap<_, Vec<_>> = HashMap::new();
            for claim in alternatives(test) {
                by_subject.entry(&claim.subject).or_default().push(&claim.primitive);
            }
            by_subject.values().any(|primitives| leave_no_gap(primitives))
        }
    };
    cannot_fail.then(|| format!("`{test}` cannot fail"))
}

fn alternatives(test: &Test) -> Vec<&Claim> {
    match test {
        Test::One(claim) => vec![claim],
        Test::All(members) if members.len() > 1 => Vec::new(),
        Test::Any(members) | Test::All(members) => members.iter().flat_map(alternatives).collect(),
    }
}

fn leave_no_gap(primitives: &[&Primitive]) -> bool {
    let (mut long_from, mut short_to, mut ranges) = (usize::MAX, None, Vec::new());
    for primitive in primitives {
        match primitive {
            Primitive::NotEmpty => long_from = 1,
            Primitive::MinLength(least) => long_from = long_from.min(*least),
            Primitive::MaxLength(most) => short_to = short_to.max(Some(*most)),
            Primitive::InRange(low, high) => ranges.push((low.float, high.float)),
            Primitive::RegexMatch(_) | Primitive::HasKeys(_) => {}
        }
    }
    short_to.is_some_and(|most| long_from <= most + 1) || covers_all_numbers(ranges)
}

fn covers_all_numbers(mut ranges: Vec<(f64, f64)>) -> bool {
    ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let extend =
        |reach: f64, (low, high): (f64, f64)| if low <= reach { reach.max(high) } else { reach };
    ranges.into_iter().fold(-ENDLESS_NUMBER, extend) >= ENDLESS_NUMBER
}
