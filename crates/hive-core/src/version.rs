use std::fmt;

use semver::VersionReq;

use crate::{Error, ErrorKind, Result};

/// A skill's version, ordered as Semantic Versioning says.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(semver::Version);

impl Version {
    /// Reads one as people type it: with a `v` in front, or without its last numbers.
    pub fn parse(typed: &str) -> Option<Self> {
        let typed = typed.trim().trim_start_matches('v');
        let padded = |padding| semver::Version::parse(&format!("{typed}{padding}")).ok();
        ["", ".0", ".0.0"].into_iter().find_map(padded).map(Self)
    }

    /// What orders versions when none is asked for: the newest is greatest, but a release beats a
    /// pre-release.
    pub fn precedence(typed: Option<&str>) -> impl Ord + use<> {
        typed.and_then(Self::parse).map(|it| (!it.is_prerelease(), it))
    }

    /// Whether it is like `1.0.0-rc.1`.
    pub fn is_prerelease(&self) -> bool {
        !self.0.pre.is_empty()
    }

    /// The same without what follows a `+`.
    #[must_use]
    pub fn without_build(self) -> Self {
        Self(semver::Version { build: semver::BuildMetadata::EMPTY, ..self.0 })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A range of versions as npm writes it, such as `1.2.0`, `^1.2` or `>=1 <3`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VersionRange {
    typed: String,
    alternatives: Vec<VersionReq>,
}

impl VersionRange {
    /// Reads a range. A version alone stands for itself.
    pub fn parse(typed: &str) -> Result<Self> {
        let alternatives =
            typed.split("||").map(requirement).collect::<Option<_>>().ok_or_else(|| {
                Error::new(
                    ErrorKind::InvalidInput,
                    format!("`{typed}` is not a version or a range"),
                )
                .with_hint("write it like 1.2.0, ^1.2 or \">=1 <3\"")
            })?;
        Ok(Self { typed: typed.into(), alternatives })
    }

    /// The name and the range in `name` or `name@range`.
    pub fn split(text: &str) -> Result<(&str, Option<Self>)> {
        match text.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            Some((name, "latest")) => Ok((name, None)),
            Some((name, range)) => Ok((name, Some(Self::parse(range)?))),
            None => Ok((text, None)),
        }
    }

    /// Whether a skill of this version is in the range.
    pub fn contains(&self, version: Option<&str>) -> bool {
        version
            .and_then(Version::parse)
            .is_some_and(|it| self.alternatives.iter().any(|range| range.matches(&it.0)))
    }

    /// Whether a skill that is compatible with the range `earlier` can stand in for this one's start.
    pub(crate) fn accepts_stand_in(&self, earlier: Option<&str>) -> bool {
        let earlier = earlier.and_then(|it| Self::parse(it).ok());
        let mut starts = self.alternatives.iter().filter_map(|it| it.comparators.first());
        starts.any(|it| {
            let start =
                semver::Version::new(it.major, it.minor.unwrap_or(0), it.patch.unwrap_or(0))
                    .to_string();
            self.contains(Some(&start))
                && earlier.as_ref().is_some_and(|it| it.contains(Some(&start)))
        })
    }
}

/// Cargo's syntax has commas between comparators, and reads a bare version as `^`.
fn requirement(typed: &str) -> Option<VersionReq> {
    let (mut comparators, mut pending) = (Vec::new(), "");
    for word in typed.split([' ', ',']).filter(|it| !it.is_empty()) {
        let version = word.trim_start_matches(['<', '>', '=', '^', '~']);
        let operator = &word[..word.len() - version.len()];
        if version.is_empty() {
            pending = operator;
            continue;
        }
        let is_wild = version.split('.').any(|it| matches!(it, "*" | "x" | "X"));
        let operators = [operator, std::mem::take(&mut pending), if is_wild { "" } else { "=" }];
        let operator = operators.into_iter().find(|it| !it.is_empty()).unwrap_or_default();
        comparators.push([operator, version.trim_start_matches('v')].concat());
    }
    VersionReq::parse(&comparators.join(", ")).ok().filter(|_| pending.is_empty())
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_read_as_in_npm() {
        for (range, expected) in [
            ("1.2.0", "1.2"),
            ("v1.2", "1.2 1.2.5"),
            ("^1.2", "1.2 1.2.5 1.3.0"),
            (">= 1.2.5 <2", "1.2.5 1.3.0"),
            ("1.2.x || 2", "1.2 1.2.5 v2"),
        ] {
            let range = VersionRange::parse(range).unwrap();
            let versions = ["1.2", "1.2.5", "1.3.0", "v2", "2.1.0-rc.1", "soon"];
            let found: Vec<_> =
                versions.into_iter().filter(|it| range.contains(Some(it))).collect();
            assert_eq!(found.join(" "), expected, "{range}");
        }
        assert!(["", ">=", "one"].iter().all(|it| VersionRange::parse(it).is_err()));
    }
}
