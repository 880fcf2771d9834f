use hive_core::{ActiveSkill, Admitted, Error, ErrorKind, Result, Setting, SkillName};

use crate::{Judgement, Verdict};

impl Judgement {
    /// The skill that this judgement is on, if that allows it.
    pub fn admit(&self, skill: ActiveSkill) -> Result<Admitted> {
        match self.refusal(skill.name()) {
            Some(refusal) => Err(refusal),
            None => Ok(Admitted::assume_allowed(skill, &self.digest().hex())
                .only_confined(self.needs_confinement)),
        }
    }

    /// Why the skill of this name may not be used, if it may not.
    pub fn refusal(&self, name: &SkillName) -> Option<Error> {
        let state = match self.verdict() {
            Verdict::Allow => return None,
            Verdict::Quarantine => "in quarantine",
            Verdict::Deny => "denied",
        };
        let ground = self.findings().first().map(ToString::to_string).unwrap_or_default();
        let error =
            Error::new(ErrorKind::Refused, format!("the skill `{name}` is {state}: {ground}"));
        let approve =
            Setting::Approval { skill: name.as_str(), digest: &self.digest().to_string() };
        Some(error.with_hint(format!("if you have read it and accept it, {approve}")))
    }
}
