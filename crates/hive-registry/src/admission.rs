//! A policy, with its scans remembered and the operator's approvals applied.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hive_admit::{Bundle, Finding, Judgement, Origin, Policy};
use hive_core::Result;

use crate::{TrustStore, store};

/// What judges the skills of one home.
#[derive(Debug, Clone)]
pub struct Admission {
    policy: Policy,
    pub(crate) trust_store: TrustStore,
    pub(crate) home: PathBuf,
    scans: PathBuf,
}

impl Admission {
    /// It keeps its scans, and finds the approvals, in `home`.
    pub fn new(policy: Policy, home: &Path) -> Self {
        Self {
            policy,
            trust_store: TrustStore::new(home),
            home: home.into(),
            scans: home.join("cache/scans"),
        }
    }

    /// The rules and the keys that it judges by.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Judges a skill, with the approvals applied. It blocks. `others` are the findings that do not follow from the content alone.
    pub fn judge(
        &self,
        bundle: &Bundle,
        others: Vec<Finding>,
        origin: Origin,
    ) -> Result<Judgement> {
        let judgement =
            self.policy.judge(bundle, [self.scan(bundle), others].concat(), origin, now());
        let is_lifted = !judgement.allows() && self.trust_store.approves(bundle.digest())?;
        Ok(if is_lifted { judgement.lifted() } else { judgement })
    }

    fn scan(&self, bundle: &Bundle) -> Vec<Finding> {
        let file = self.policy.scan_key(bundle.digest()).map(|key| self.scans.join(key.hex()));
        if let Some(findings) =
            file.as_ref().and_then(|file| store::load(file, |findings, _| Some(findings)))
        {
            return findings;
        }
        tracing::debug!(digest = %bundle.digest(), "scanning");
        let findings = self.policy.scan(bundle);
        if let Some(file) = file {
            store::save(&file, &findings, &[]);
            store::prune_hourly(&self.scans, store::UNUSED_LIFE);
        }
        findings
    }
}

pub fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
