use std::fmt;

use serde::{Deserialize, Serialize};

use crate::rules::DANGEROUS_CALL;

/// The rule of a file or a rule whose scan did not finish.
pub(crate) const UNSCANNED: &str = "unscanned";
pub(crate) const RUNS_GIVEN_COMMAND: &str = "gives its input to a shell";

/// Something that a rule has seen.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The file, from the skill's folder.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The rule's name.
    pub rule: String,
    /// How bad it is, if it is what it seems.
    pub severity: Risk,
    /// How sure the rule is.
    pub confidence: Certainty,
    /// What was seen.
    pub message: String,
    /// The start of that line.
    pub excerpt: String,
    /// The number of Bandit's test for the same, such as `B307`.
    pub bandit: Option<String>,
}

/// The severity of a [`Finding`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    /// Worth knowing.
    Low,
    /// A person should look first.
    Medium,
    /// Harmful, unless its author is trusted.
    High,
    /// Has no honest use.
    Critical,
}

/// The confidence of a [`Finding`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Certainty {
    /// It counts one severity lower.
    Low,
    /// It counts in full.
    High,
}

impl Finding {
    /// A finding of high confidence.
    pub fn new(
        rule: &str,
        severity: Risk,
        file: &str,
        line: usize,
        message: impl Into<String>,
    ) -> Self {
        Self {
            file: file.into(),
            line,
            rule: rule.into(),
            severity,
            confidence: Certainty::High,
            message: message.into(),
            excerpt: String::new(),
            bandit: None,
        }
    }

    /// The same, of low confidence if `is_unsure`.
    #[must_use]
    pub fn unsure_if(self, is_unsure: bool) -> Self {
        if is_unsure { Self { confidence: Certainty::Low, ..self } } else { self }
    }

    /// The severity that counts towards a verdict.
    pub fn weight(&self) -> Risk {
        match (self.confidence, self.severity) {
            (Certainty::High, severity) => severity,
            (Certainty::Low, Risk::Critical) => Risk::High,
            (Certainty::Low, Risk::High) => Risk::Medium,
            (Certainty::Low, _) => Risk::Low,
        }
    }

    pub(crate) fn runs_given_command(&self) -> bool {
        self.rule == DANGEROUS_CALL && self.message == RUNS_GIVEN_COMMAND
    }

    /// A file that could not be scanned, which means quarantine.
    pub fn unscanned(file: &str, cause: &str) -> Self {
        Self::new(UNSCANNED, Risk::Medium, file, 1, format!("could not be scanned: {cause}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, rule, severity, message, .. } = self;
        let doubt = if self.confidence == Certainty::Low { ", unsure" } else { "" };
        let bandit = self.bandit.as_ref().map(|it| format!(", {it}")).unwrap_or_default();
        write!(f, "{file}:{line}: {message} ({rule}{bandit}; {severity}{doubt})")
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["low", "medium", "high", "critical"][*self as usize])
    }
}
