use std::ops::Deref;
use std::sync::Arc;

use hive_core::{
    ActiveSkill, Error, ErrorKind, Result, Skill, SkillName, SkillSource, async_trait,
};

use crate::{Digest, Judgement, Verdict};

/// A source whose skills can be used, and not only looked at.
#[async_trait]
pub trait AdmittingSource: SkillSource {
    /// Opens a skill, if the content that it has now is allowed.
    async fn admit(&self, skill: &Arc<Skill>) -> Result<Admitted>;
}

/// A skill that has been judged and allowed. The pool lends no other.
#[derive(Debug, Clone)]
pub struct Admitted {
    skill: ActiveSkill,
    digest: Digest,
}

impl Admitted {
    /// The skill, unless the judgement on it says otherwise.
    pub fn new(skill: ActiveSkill, judgement: &Judgement) -> Result<Self> {
        judgement.refusal(skill.name()).map_or(Ok(Self { skill, digest: judgement.digest() }), Err)
    }

    /// The content that was judged.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

impl Deref for Admitted {
    type Target = ActiveSkill;

    fn deref(&self) -> &ActiveSkill {
        &self.skill
    }
}

impl Judgement {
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
        let (name, digest) = (shlex::try_quote(name.as_str()).unwrap_or_default(), self.digest());
        let command = format!("hive approve {name} --digest {digest}");
        Some(error.with_hint(format!("if you have read it and accept it, run `{command}`")))
    }
}
