use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use crate::signature::{self, Fault};
use crate::{
    Bundle, Digest, Finding, Judgement, Risk, Rule, SIGNATURE_FILE, Trust, TrustedKey, rules,
};

/// Grows with any change to what Hive's own rules find.
const RULES_VERSION: &str = concat!("rules 3, ", env!("CARGO_PKG_VERSION"));

/// What a host admits. The default has Hive's own rules, and trusts no key.
#[derive(Clone, Default)]
#[must_use]
pub struct Policy {
    keys: Vec<TrustedKey>,
    requires_signature: bool,
    is_confined: bool,
    rules: Vec<Arc<dyn Rule>>,
}

/// Where a skill was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// In one of the user's own folders, and no installer put it there.
    Own,
    /// Anywhere else.
    Outside,
}

impl Policy {
    /// Trusts what this key has signed.
    pub fn trust(mut self, key: TrustedKey) -> Self {
        self.keys.push(key);
        self
    }

    /// Whether a skill from outside is denied unless a trusted key has signed it.
    pub fn require_signature(self, requires_signature: bool) -> Self {
        Self { requires_signature, ..self }
    }

    /// Whether scripts will run confined, which admits a skill that only runs the commands it is given.
    pub fn confined(self, is_confined: bool) -> Self {
        Self { is_confined, ..self }
    }

    /// Adds a rule to Hive's own.
    pub fn rule(mut self, rule: impl Rule + 'static) -> Self {
        self.rules.push(Arc::new(rule));
        self
    }

    /// The trusted keys.
    pub fn keys(&self) -> &[TrustedKey] {
        &self.keys
    }

    /// What the rules find. One that panics gives a finding that means quarantine.
    pub fn scan(&self, bundle: &Bundle) -> Vec<Finding> {
        let run = |name: &str, check: &dyn Fn() -> Vec<Finding>| {
            catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| {
                vec![Finding::unscanned("SKILL.md", &format!("the rule `{name}` crashed"))]
            })
        };
        let mut findings = run("built-in", &|| rules::check(bundle));
        findings
            .extend(self.rules.iter().flat_map(|rule| run(rule.name(), &|| rule.check(bundle))));
        rules::tidy(findings, bundle)
    }

    /// A name for what [`Policy::scan`] gives for this content. `None` if that may not be stored.
    pub fn scan_key(&self, content: Digest) -> Option<Digest> {
        let versions = self.rules.iter().map(|rule| Some((rule.name(), rule.version()?)));
        let versions: Vec<_> = versions.collect::<Option<_>>()?;
        Some(Digest::of(format!("{RULES_VERSION} {content} {versions:?}").as_bytes()))
    }

    /// The verdict on a content with these findings. Certificates must be valid at `now`,
    /// the time since 1970.
    pub fn judge(
        &self,
        bundle: &Bundle,
        mut findings: Vec<Finding>,
        origin: Origin,
        now: Duration,
    ) -> Judgement {
        let about_signature =
            |message| Finding::new("signature", Risk::High, SIGNATURE_FILE, 1, message);
        let (trust, signer) = match (origin, signature::check(bundle, &self.keys, now)) {
            (Origin::Own, signer) => (Trust::Own, signer.ok()),
            (_, Ok(signer)) => (Trust::Signed, Some(signer)),
            (_, Err(fault)) => {
                if self.requires_signature {
                    findings.push(about_signature(format!(
                        "a trusted signature is required, and {fault}"
                    )));
                } else if matches!(fault, Fault::Altered(_)) {
                    findings.push(about_signature(fault.to_string()));
                }
                (Trust::Unverified, None)
            }
        };
        let judgement = Judgement::new(bundle.digest(), trust, signer, findings);
        if self.is_confined { judgement.when_confined() } else { judgement }
    }
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Policy").field("keys", &self.keys).finish_non_exhaustive()
    }
}
