//! The versions that a skill asks for in prose.

use pep440_rs::{Version, VersionSpecifiers};

use crate::Runtime;
use crate::pattern::pattern;

/// The least version of a runtime that `compatibility` names, as in "Python 3.10+" or "需要Node.js 18以上".
pub(crate) fn least(compatibility: &str, runtime: Runtime) -> Option<VersionSpecifiers> {
    // A runtime's name and then a number, with at most a few signs and filler words between them.
    let mention = pattern!(
        r"(?i)\b(python|node|ruby|go)(?:3\s+|\.?js|lang)?(?:[\s:：(（>=≥v]|version|版本|需要|不低于|至少)*(\d+(?:\.\d+)*)"
    );
    let mentions = mention.captures_iter(compatibility).filter(|it| it[1].parse() == Ok(runtime));
    let is_ceiling = |end: usize| {
        ["或以下", "以下", "及以下", "or earlier", "or older", "or lower"]
            .iter()
            .any(|it| compatibility[end..].trim_start().starts_with(it))
    };
    let floors = mentions.filter_map(|it| it.get(2)).filter(|number| !is_ceiling(number.end()));
    let least = floors.filter_map(|number| number.as_str().parse::<Version>().ok()).min()?;
    format!(">={least}").parse().ok()
}

/// A version that cannot be read is given the benefit of the doubt.
pub(crate) fn satisfies(version: &str, wanted: &VersionSpecifiers) -> bool {
    let number =
        version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    number.parse().ok().is_none_or(|version| wanted.contains(&version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_least_version_is_read_from_english_and_chinese() {
        for (text, runtime, expected) in [
            ("Requires Python 3.10+ and uv", Runtime::Python, ">=3.10"),
            ("python3 >= 3.9, Node.js v18", Runtime::Python, ">=3.9"),
            ("python3 >= 3.9, Node.js v18", Runtime::JavaScript, ">=18"),
            ("需要Python3.11及以上版本", Runtime::Python, ">=3.11"),
            ("Node 版本不低于 20", Runtime::JavaScript, ">=20"),
            ("Python 3.12 或以下", Runtime::Python, ""),
            ("Python < 3.13, Django 5", Runtime::Python, ""),
            ("Django 5, cargo 1.80", Runtime::Go, ""),
        ] {
            assert_eq!(least(text, runtime).unwrap_or_default().to_string(), expected, "{text}");
        }
        let wanted = ">=3.10".parse().unwrap();
        assert!(satisfies("3.14.0rc1", &wanted) && !satisfies("3.9.18", &wanted));
    }
}
