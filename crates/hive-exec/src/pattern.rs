//! Regular expressions that are written in the source.

/// A regular expression that is compiled at its first use.
macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
            regex_lite::Regex::new(concat!($($part),+)).expect("it is a valid pattern")
        });
        &*PATTERN
    }};
}
pub(crate) use pattern;
