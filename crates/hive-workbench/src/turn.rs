//! One agent's skills, prompt and tools for one message.

mod host_loop;
mod start;
mod tools;

use std::sync::Arc;

use hive_core::{
    CarriedSkill, Ending, Event, Events, History, ModelSettings, Outcome, Prompt, Result, Skill,
    SkillName, ToolChoice, UseResult,
};
use hive_io::blocking;
use hive_route::{Shortlist, Transcript};
use serde::Serialize;
use serde_json::Value;

use crate::activation::Activation;
use crate::delegation::Caller;
use crate::run::Run;
use crate::toolbox::Toolbox;
use crate::{Request, RunLimits, Stop};

/// A [`Workbench`](crate::Workbench) during one message, as an [`Agent`](crate::Agent) sees it. A
/// delegate has one of its own. Its loans return when it is dropped.
pub struct Turn {
    pub(crate) request: Arc<Request>,
    pub(crate) activation: Activation,
    pub(crate) caller: Arc<Caller>,
    own_skill: Option<Arc<Skill>>,
    transcript: Transcript,
    shortlist: Shortlist,
}

/// What a model would first be sent for a request.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The skills whose bodies are in the prompt, and the agents that it introduces.
    pub activated: Vec<SkillName>,
    /// The skills that the shortlist describes or names.
    pub listed: Vec<SkillName>,
    /// The size of the prompt with its tools, in OpenAI's `o200k_base` tokens.
    pub prompt_tokens: usize,
    /// The prompt.
    #[serde(flatten)]
    pub prompt: Prompt,
}

impl Turn {
    /// With no skill active, and no prompt.
    pub(crate) fn idle(run: &Arc<Run>, request: Arc<Request>, toolbox: Arc<Toolbox>) -> Self {
        Self {
            request,
            activation: Activation::new(run, toolbox, ""),
            caller: Arc::default(),
            own_skill: None,
            transcript: Transcript::default(),
            shortlist: Shortlist::default(),
        }
    }

    /// The conversation up to the model's first answer.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// The skill whose own agent this is. Such an agent borrows no other.
    pub fn own_skill(&self) -> Option<&Skill> {
        self.own_skill.as_deref()
    }

    /// The run's limits, with the steps that the agent's own skill allows.
    pub fn limits(&self) -> RunLimits {
        let mut limits = self.run().limits;
        if let Some(steps) = self.own_skill().and_then(|skill| skill.manifest().settings.max_steps)
        {
            limits.max_steps = limits.max_steps.min(steps.max(1) as usize);
        }
        limits
    }

    /// The request's settings, which go over the model's own.
    pub fn settings(&self) -> ModelSettings {
        self.run().settings
    }

    /// Gives a prompt the request's settings. A forced tool of Hive's own is forced only at the
    /// first step, since the turn goes on after it.
    pub fn apply_settings(&self, prompt: &mut Prompt, is_first_step: bool) {
        prompt.settings = self.settings();
        prompt.stop.clone_from(&self.request.stop);
        if is_first_step || self.forbids_tools() || !self.required_tools().is_empty() {
            prompt.tool_choice = self.request.tool_choice.clone();
        }
    }

    pub(crate) fn forbids_tools(&self) -> bool {
        self.request.tool_choice == ToolChoice::None
    }

    /// The client's tools of which the model must call one, in place of an answer in words.
    pub fn required_tools(&self) -> Vec<String> {
        let names = self.request.client_tools.iter().map(|tool| tool.name.clone());
        let is_required = |name: &String| match &self.request.tool_choice {
            ToolChoice::Named(chosen) => chosen == name,
            choice => *choice == ToolChoice::Required,
        };
        names.filter(|name| is_required(name) && self.is_client_tool(name)).collect()
    }

    /// The JSON Schema that the answer must fit.
    pub fn output_schema(&self) -> Option<&Value> {
        self.request.output_schema.as_ref()
    }

    /// Where this agent's events go.
    pub fn events(&self) -> &Events {
        &self.activation.toolbox.events
    }

    /// Whether the model's text goes there too, while it is written.
    pub fn is_streamed(&self) -> bool {
        self.run().is_streamed
    }

    /// What ends the turn early. A delegate ends with its caller.
    pub fn stop(&self) -> Stop {
        if self.caller.depth == 0 { self.run().stop.clone() } else { Stop::default() }
    }

    /// The active skills, in the order of their activation.
    pub fn activated(&self) -> Vec<SkillName> {
        self.activation.names()
    }

    /// The history for the next turn, with the messages that `record` gives, if the request had one.
    pub fn history(&self, record: impl FnOnce() -> Transcript) -> Option<History> {
        let before = self.request.history.as_ref()?;
        let mut history = History::default();
        history.files.clone_from(&before.files);
        history.folder.clone_from(&before.folder);
        record().store(&self.activation.shown(), &mut history);
        history.skills = self.activation.carried();
        // A skill's own agent saw no other skill, so the next turn goes on from the one before.
        if let Some(own) = self.own_skill() {
            let is_other = |skill: &&CarriedSkill| skill.name != *own.name();
            history.skills.extend(before.skills.iter().filter(is_other).cloned());
            history.briefings.clone_from(&before.briefings);
        }
        history.skills.sort_by_key(|skill| self.age(&skill.name));
        Some(history)
    }

    /// Lets the host store what has been done, since an effect outlasts a run that is killed.
    pub fn checkpoint(&self, record: impl FnOnce() -> Transcript) {
        if let Some(store) = &self.request.checkpoint
            && let Some(history) = self.history(record)
        {
            store.0(history);
        }
    }

    /// The active skills, oldest first. They are activated newest first, since room may run out.
    pub(crate) fn carried(&self) -> Vec<CarriedSkill> {
        let mut skills = self.activation.carried();
        skills.sort_by_key(|skill| self.age(&skill.name));
        skills
    }

    /// A skill's place in the conversation, with those that are new in this turn last.
    fn age(&self, skill: &SkillName) -> usize {
        let mut earlier = self.request.history.iter().flat_map(|history| &history.skills);
        earlier.position(|old| old.name == *skill).unwrap_or(usize::MAX)
    }

    pub(crate) fn run(&self) -> &Arc<Run> {
        &self.activation.run
    }

    pub(crate) fn prompt(&self) -> Prompt {
        let mut prompt = self.transcript.prompt(self.tools());
        self.apply_settings(&mut prompt, true);
        prompt
    }

    pub(crate) async fn preview(&self) -> Preview {
        let prompt = self.prompt();
        let (prompt_tokens, prompt) =
            blocking(|| (hive_route::prompt_tokens(&prompt), prompt)).await;
        let listed = self.shortlist.listed();
        Preview { activated: self.activated(), listed, prompt_tokens, prompt }
    }

    /// Has the run's agent answer.
    pub(crate) async fn answer(&self) -> Result<Outcome> {
        let outcome = self.run().agent()?.answer(self).await?;
        self.report_use(&outcome);
        Ok(outcome)
    }

    /// A failed tool call has been counted already, and the host's limits are no fault of a skill's.
    fn report_use(&self, outcome: &Outcome) {
        let Some(skill) = self.own_skill() else { return };
        let result = match outcome.ending() {
            Ending::Answered if outcome.tool_calls().iter().all(|call| !call.failed) => {
                UseResult::Succeeded
            }
            Ending::OutOfSteps if self.limits().max_steps < self.run().limits.max_steps => {
                UseResult::BrokeLimit
            }
            _ => return,
        };
        self.run().events.emit(Event::SkillUsed { skill: skill.name().clone(), conduct: result });
    }
}
