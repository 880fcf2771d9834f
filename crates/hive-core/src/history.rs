use serde::{Deserialize, Serialize};

use crate::{Message, SkillName};

/// A conversation so far, which a host can store with serde. The default starts one.
///
/// It holds no key, path or skill's body: each turn borrows its skills anew.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    version: Version,
    /// Every message, oldest first, also those that no longer fit the context.
    pub messages: Vec<Message>,
    /// The skills that stay active, oldest first.
    pub skills: Vec<CarriedSkill>,
    /// The names of the files that the user has put in the work folder.
    pub files: Vec<String>,
    /// The number of the conversation's work folder.
    pub folder: Option<String>,
    /// What Hive has told the model, and where, so that the next turn's prompt starts as the last
    /// did. A host that removes, inserts or edits messages should clear it.
    #[serde(default)]
    pub briefings: Vec<Briefing>,
}

/// What Hive told the model at one point of a conversation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Briefing {
    /// The position of the message that it came with, or `None` for the system prompt.
    pub message: Option<usize>,
    /// The skills whose instructions it gave.
    pub skills: Vec<ShownSkill>,
    /// The user's files that it named.
    pub files: Vec<String>,
    /// The rest, such as a shortlist.
    pub text: String,
    /// The message as the model gets it, if there was no room for the whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub abridged: Option<Message>,
    /// For the system prompt, how many of the oldest messages the model no longer gets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<usize>,
    /// For the system prompt, the size of the messages that have been counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counted: Option<Counted>,
}

/// The size of a prompt's first messages, so that a later turn counts only those after them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counted {
    /// How many they are.
    pub messages: usize,
    /// Their length. If that is no longer so, they have changed and are counted again.
    pub bytes: usize,
    /// Their tokens.
    pub tokens: usize,
}

/// A skill whose instructions the model was given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ShownSkill {
    /// The skill.
    #[serde(flatten)]
    pub skill: CarriedSkill,
    /// Whether its intents are tools of their own, as those of a conversation's first skills are.
    pub has_tools: bool,
}

impl ShownSkill {
    /// A skill, and whether its intents are tools of their own.
    pub fn new(skill: CarriedSkill, has_tools: bool) -> Self {
        Self { skill, has_tools }
    }
}

/// A skill that a conversation keeps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CarriedSkill {
    /// Its name.
    pub name: SkillName,
    /// What `$ARGUMENTS` stands for in its body.
    pub arguments: String,
    /// Its version, if that is not the one that its name alone gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

impl CarriedSkill {
    /// A skill and its arguments.
    pub fn new(name: SkillName, arguments: impl Into<String>) -> Self {
        Self { name, arguments: arguments.into(), version: None }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Version;

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        2
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        let known = u32::from(Self);
        // Version 1 lacks only briefings and media.
        if (1..=known).contains(&found) {
            return Ok(Self);
        }
        Err(format!("this conversation has version {found}, and this Hive reads up to {known}"))
    }
}
