use std::fmt;

use serde::Serialize;

use crate::finding::UNSCANNED;
use crate::{Digest, Finding, Risk};

/// How far a skill's source is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trust {
    /// It is in one of the user's own folders.
    Own,
    /// A trusted key has signed it.
    Signed,
    /// Neither.
    Unverified,
}

/// What may be done with a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It may be used.
    Allow,
    /// Not until a person has looked at it.
    Quarantine,
    /// It should not be used.
    Deny,
}

/// The verdict on one content, and its grounds. Only a [`Policy`](crate::Policy) makes one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Judgement {
    verdict: Verdict,
    digest: Digest,
    trust: Trust,
    signer: Option<String>,
    approved: bool,
    findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) needs_confinement: bool,
}

impl Judgement {
    pub(crate) fn new(
        digest: Digest,
        trust: Trust,
        signer: Option<String>,
        mut findings: Vec<Finding>,
    ) -> Self {
        findings.sort_by_key(|it| std::cmp::Reverse((verdict(trust, it), it.weight())));
        let verdict = findings.first().map_or(Verdict::Allow, |worst| verdict(trust, worst));
        Self { verdict, digest, trust, signer, approved: false, findings, needs_confinement: false }
    }

    /// The verdict where scripts run confined. A command that a script is given can then do no more
    /// than the model's own commands can, so running it is of low severity.
    pub(crate) fn when_confined(self) -> Self {
        let mut findings = self.findings.clone();
        for finding in findings.iter_mut().filter(|finding| finding.runs_given_command()) {
            finding.severity = Risk::Low;
        }
        let confined = Self::new(self.digest, self.trust, self.signer.clone(), findings);
        if confined.allows() && !self.allows() {
            Self { needs_confinement: true, ..confined }
        } else {
            self
        }
    }

    /// The same content once the operator has approved it.
    #[doc(hidden)]
    #[must_use]
    pub fn lifted(self) -> Self {
        Self { verdict: Verdict::Allow, approved: true, needs_confinement: false, ..self }
    }

    /// What the strictest finding decides.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Whether that is [`Verdict::Allow`].
    pub fn allows(&self) -> bool {
        self.verdict == Verdict::Allow
    }

    /// The content that it holds for.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The trust under which it was judged.
    pub fn trust(&self) -> Trust {
        self.trust
    }

    /// The name of the trusted key that signed it.
    pub fn signer(&self) -> Option<&str> {
        self.signer.as_deref()
    }

    /// The findings, the strictest first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// A high finding in a skill that is allowed for being the user's own.
    pub fn warning(&self) -> Option<&Finding> {
        self.findings
            .first()
            .filter(|it| self.allows() && !self.approved && it.weight() == Risk::High)
    }
}

fn verdict(trust: Trust, finding: &Finding) -> Verdict {
    use Verdict::{Allow, Deny, Quarantine};
    let by_weight = match trust {
        Trust::Own => [Allow, Allow, Allow, Quarantine],
        Trust::Signed => [Allow, Allow, Quarantine, Deny],
        Trust::Unverified => [Allow, Quarantine, Deny, Deny],
    };
    if finding.rule == UNSCANNED { Quarantine } else { by_weight[finding.weight() as usize] }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["allow", "quarantine", "deny"][*self as usize])
    }
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["own", "signed", "unverified"][*self as usize])
    }
}
