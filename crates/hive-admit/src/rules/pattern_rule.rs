use globset::{Glob, GlobSet};
use hive_core::text::decode_lossy;
use hive_core::{Error, ErrorKind, Result};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{MAX_ALIKE, Rule, Text};
use crate::{Bundle, Finding, Risk};

/// A [`Rule`] that flags each match of a regular expression.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Fields")]
#[must_use]
pub struct PatternRule {
    name: String,
    pattern: Regex,
    severity: Risk,
    message: String,
    files: GlobSet,
    version: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    name: String,
    pattern: String,
    severity: Risk,
    message: Option<String>,
    #[serde(default)]
    files: Vec<String>,
}

impl PatternRule {
    /// A rule for the files that match one of these globs, such as `*.py`, or with none for all.
    pub fn new(name: &str, pattern: &str, severity: Risk, files: &[&str]) -> Result<Self> {
        let files = files.iter().map(|it| (*it).to_owned()).collect();
        Fields { name: name.into(), pattern: pattern.into(), severity, message: None, files }
            .try_into()
    }
}

impl TryFrom<Fields> for PatternRule {
    type Error = Error;

    fn try_from(fields: Fields) -> Result<Self> {
        let version = format!("{fields:?}");
        let Fields { name, pattern, severity, message, files } = fields;
        let message = message.unwrap_or_else(|| format!("matches `{pattern}`"));
        let pattern = RegexBuilder::new(&pattern).multi_line(true).build().map_err(|fault| {
            Error::new(
                ErrorKind::Config,
                format!("the pattern of the rule `{name}` is wrong: {fault}"),
            )
        })?;
        let glob = |typed: &String| {
            let path = typed.trim_start_matches("./").trim_start_matches('/');
            let start = if path.starts_with('.') { "**/*" } else { "**/" };
            Glob::new(&format!("{start}{path}{}", if path.ends_with('/') { "**" } else { "" }))
        };
        let globs: Result<Vec<Glob>, _> = files.iter().map(glob).collect();
        let files = globs.and_then(GlobSet::new).map_err(|fault| {
            Error::new(ErrorKind::Config, format!("the files of the rule `{name}`: {fault}"))
        })?;
        Ok(Self { name, pattern, severity, message, files, version })
    }
}

impl Rule for PatternRule {
    fn name(&self) -> &str {
        &self.name
    }

    fn check(&self, bundle: &Bundle) -> Vec<Finding> {
        let applies = |path: &str| self.files.is_empty() || self.files.is_match(path);
        let mut findings = Vec::new();
        for (path, _) in bundle.files().filter(|it| applies(it.0)) {
            let (text, _) = decode_lossy(bundle.read(path).unwrap_or_default());
            let (file, matches) =
                (Text::new(path, &text), self.pattern.find_iter(&text).take(MAX_ALIKE));
            findings.extend(
                matches
                    .map(|it| file.finding(&self.name, self.severity, it.start(), &self.message)),
            );
        }
        findings
    }

    fn version(&self) -> Option<&str> {
        Some(&self.version)
    }
}
