use std::path::Path;
use std::sync::Arc;

use hive_core::{Events, Prompt, Result, async_trait};
use hive_plan::{Binding, Node, StepCandidate};
use serde_json::Value;

/// The skills and the models that plans run on.
#[async_trait]
pub trait StepRunner: Send + Sync {
    /// Who may serve a node. Whatever would refuse its own skill at run time is an error here.
    async fn bind(&self, node: &Node) -> Result<Binding>;

    /// An offer from another machine as this one would serve it. It must be the same skill
    /// and, for an `agent`'s node, be no freer to have effects.
    async fn confirm(&self, offer: &StepCandidate, agent: Option<&Node>) -> Result<StepCandidate>;

    /// Wraps the events of one run, to learn how its skills fare.
    fn watch(&self, events: Events) -> Events;

    /// The repeatable skills that offer the intent `adapt`.
    async fn adapters(&self) -> Result<Vec<Arc<StepCandidate>>>;

    /// Builds an agent with only the offer's skill, has it do the job, and destroys it.
    async fn perform(&self, job: Job<'_>) -> Result<Value, StepError>;

    /// One turn of the model, with no tools.
    async fn ask(&self, prompt: Prompt, events: &Events) -> Result<String>;
}

/// One piece of work for one agent.
#[non_exhaustive]
pub struct Job<'a> {
    /// The skill and the model.
    pub offer: &'a StepCandidate,
    /// What to do.
    pub task: Task<'a>,
    /// Its work folder.
    pub folder: &'a Path,
    /// Where its events go.
    pub events: &'a Events,
    /// What [`StepRunner::watch`] gave for its run.
    pub watched: &'a Events,
}

/// What an agent is asked to do.
pub enum Task<'a> {
    /// Call the intent of this name with these parameters. The caller judges the result.
    Intent(&'a str, &'a Value),
    /// Answer this message, perhaps to a JSON Schema.
    Message(String, Option<&'a Value>),
}

/// Why a job gave no output.
#[derive(Debug)]
#[non_exhaustive]
pub enum StepError {
    /// Policy forbids it, so nothing ran.
    Refused(String),
    /// It could not be started.
    NotStarted(String),
    /// It ran, and failed.
    Failed(String),
}
