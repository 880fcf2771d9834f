use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

/// A skill's name: one line of 1 to 200 characters.
///
/// This is wider than the specification allows, because one public skill in ten breaks its rule.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SkillName(Arc<str>);

impl SkillName {
    const MAX_CHARACTERS: usize = 200;

    /// Checks a name, without the white space around it.
    pub fn new(name: &str) -> Result<Self, Error> {
        let name = name.trim();
        let fits = (1..=Self::MAX_CHARACTERS).contains(&name.chars().count());
        if !fits || name.contains(char::is_control) {
            let rule = format!("a name is one line of 1 to {} characters", Self::MAX_CHARACTERS);
            return Err(Error::new(ErrorKind::InvalidInput, rule));
        }
        Ok(Self(name.into()))
    }

    /// The name as its author wrote it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SkillName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        Self::new(&name)
    }
}

impl Borrow<str> for SkillName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl PartialEq<&str> for SkillName {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for SkillName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
