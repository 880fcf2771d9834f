use std::collections::{BTreeMap, HashMap};

use hive_plan::{Event, Outcome, PlanStatus, RepairAction};
use serde::Serialize;

/// How the latest runs of plans went.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlanHealth {
    /// How many runs have each status.
    pub runs: BTreeMap<PlanStatus, usize>,
    /// How each skill did.
    pub skills: BTreeMap<String, SkillHealth>,
    /// How each kind of repair did.
    pub repairs: BTreeMap<RepairAction, ActionHealth>,
    /// How often a check became a gate.
    pub promotions: usize,
    /// How often a gate failed.
    pub demotions: usize,
}

/// How one skill did in plans.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SkillHealth {
    /// The attempts that it served.
    pub attempts: usize,
    /// Those of them that failed a check, perhaps for a cause above.
    pub failed: usize,
}

/// How one kind of repair did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ActionHealth {
    /// How often it was tried.
    pub tried: usize,
    /// How often it stood.
    pub stood: usize,
}

impl PlanHealth {
    pub(crate) fn add(&mut self, status: PlanStatus, events: impl Iterator<Item = Event>) {
        *self.runs.entry(status).or_default() += 1;
        let mut unblemished = HashMap::new();
        for event in events {
            match event {
                Event::Started { node, attempt, skill } => {
                    self.skills.entry(skill.clone()).or_default().attempts += 1;
                    unblemished.insert((node, attempt), skill);
                }
                Event::Judged { node, attempt, evidence: Some(_), .. } => {
                    if let Some(skill) = unblemished.remove(&(node, attempt)) {
                        self.skills.entry(skill).or_default().failed += 1;
                    }
                }
                Event::Repaired { action, outcome, .. } => {
                    let health = self.repairs.entry(action).or_default();
                    health.tried += 1;
                    health.stood += usize::from(outcome == Outcome::Stands);
                }
                Event::Escalated { .. } => {
                    self.repairs.entry(RepairAction::HaltEscalate).or_default().tried += 1;
                }
                Event::Promoted { .. } => self.promotions += 1,
                Event::Demoted { .. } => self.demotions += 1,
                _ => {}
            }
        }
    }
}
