use std::sync::Arc;

use hive_core::VersionRange;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Node, Plan, Slot, StepId};

/// Who may serve each step of a plan.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bindings {
    /// Steps that ask for the same thing share a binding.
    #[serde(rename = "bindings")]
    pub distinct: Vec<Binding>,
    /// Each step's position in `distinct`.
    pub steps: Vec<usize>,
    /// The skills that reshape data.
    pub adapters: Vec<Arc<StepCandidate>>,
    #[serde(default = "Rules::first")]
    pub(crate) rules: Rules,
}

/// The version of the machine's decisions. A stored run replays under the one that it ran under,
/// and goes on under the latest.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules(u32);

impl Rules {
    fn first() -> Self {
        Self(1)
    }

    /// Version 2 puts swaps to a vote, and does less again in a chain of repairs.
    pub(crate) fn has_votes(self) -> bool {
        self.0 >= 2
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self(2)
    }
}

/// Who may serve one step.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The one that the plan asks for.
    pub own: Arc<StepCandidate>,
    /// Those that a repair may turn to, best first. All are repeatable.
    pub others: Vec<Arc<StepCandidate>>,
}

/// One way to serve a step.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepCandidate {
    /// The skill, as `name` or `name@version`. An agent may have none.
    pub skill: Option<String>,
    /// The digest of the skill's files.
    pub digest: String,
    /// The skill's version, by which a worker finds it once there is a newer one.
    pub version: Option<String>,
    /// The alias of an agent's model, if it is not the usual one.
    pub model: Option<String>,
    /// Whether running it twice does no harm.
    pub repeatable: bool,
    /// The JSON Schema of its parameters.
    pub params: Option<Value>,
    /// The JSON Schema of its result.
    pub returns: Option<Value>,
    /// How it relates to what the plan asks for.
    pub role: Role,
}

/// How a candidate relates to what the plan asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It is that.
    #[default]
    Own,
    /// It is another version of the skill, or the same with the fallback model.
    Variant,
    /// It is another skill.
    Substitute,
}

impl Bindings {
    /// Whether it has somebody for each step of a plan.
    pub fn fits(&self, plan: &Plan) -> bool {
        self.steps.len() == plan.nodes().len()
            && self.steps.iter().all(|it| *it < self.distinct.len())
    }

    /// Who may serve this step.
    pub fn of(&self, step: StepId) -> &Binding {
        &self.distinct[self.steps[step]]
    }

    /// The schema that the steps below rely on, whoever serves this one.
    pub fn returns<'a>(&'a self, plan: &'a Plan, step: StepId) -> Option<&'a Value> {
        plan.nodes()[step].returns.as_ref().or(self.of(step).own.returns.as_ref())
    }

    /// The key of each history that the ladder may need.
    pub fn ladder_keys<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = String> {
        plan.nodes().iter().enumerate().flat_map(move |(step, node)| {
            let Binding { own, others } = self.of(step);
            [own].into_iter().chain(others).flat_map(move |candidate| {
                node.slots().iter().filter_map(move |slot| candidate.ladder_key(node, slot))
            })
        })
    }
}

impl Binding {
    /// The candidate that the plan asks for, and those that a repair may turn to.
    pub fn new(own: StepCandidate, others: Vec<Arc<StepCandidate>>) -> Self {
        Self { own: Arc::new(own), others }
    }
}

impl StepCandidate {
    /// A candidate with no skill, which is not repeatable.
    pub fn new(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    /// What people call it.
    pub fn label(&self) -> String {
        let skill = self.skill.as_deref().unwrap_or("an agent");
        self.model
            .as_ref()
            .map_or_else(|| skill.to_owned(), |it| format!("{skill} with model {it}"))
    }

    /// The versions of one skill are not independent, so they share a vote.
    pub(crate) fn voter(&self) -> &str {
        let Some(skill) = &self.skill else { return &self.digest };
        VersionRange::split(skill).map_or(skill, |(name, _)| name)
    }

    /// A pinned gate has no history.
    pub(crate) fn ladder_key(&self, node: &Node, slot: &Slot) -> Option<String> {
        let intent = node.intent.as_deref().unwrap_or_default();
        (!slot.is_pinned()).then(|| format!("{} {intent} {slot}", self.digest))
    }
}
