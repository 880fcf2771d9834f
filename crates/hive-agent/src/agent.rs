use std::sync::Arc;

use hive_core::{
    Error, ErrorKind, Event, Events, Message, Outcome, Prompt, Result, Schema, SkillName,
    SkillSource, Tool, ToolCall, ToolReply, ToolUse, Toolbox,
};
use hive_route::TokenBudget;
use serde::Serialize;
use serde_json::Value;

use crate::activation::Activation;
use crate::conversation::{Conversation, Next};
use crate::{ModelService, briefing, skill_tools};

/// Answers tasks from a source of skills. It keeps nothing of one task for the next.
pub struct Agent {
    pub(crate) source: Arc<dyn SkillSource>,
    pub(crate) bounds: Bounds,
}

/// How much an [`Agent`] puts before the model, and how long it goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bounds {
    /// Whether every skill is active in every task. That lifts the cap below.
    pub eager: bool,
    /// The most skills that are active at once. The default is 5.
    pub max_activated_skills: usize,
    /// The most tokens in the bodies that routing activates. The default is 12,000.
    pub activated_tokens: usize,
    /// The most skills in the shortlist. The default is 10.
    pub shortlist_skills: usize,
    /// The most tokens in the shortlist. The default is 800.
    pub shortlist_tokens: usize,
    /// The most model calls. The default is 25.
    pub max_steps: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            eager: false,
            max_activated_skills: 5,
            activated_tokens: 12_000,
            shortlist_skills: 10,
            shortlist_tokens: 800,
            max_steps: 25,
        }
    }
}

/// One request to an [`Agent`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Task {
    /// What the user wrote.
    pub message: String,
    /// Skills to activate in place of routing.
    pub skills: Vec<String>,
    /// The names of the user's files in the work folder.
    pub attachments: Vec<String>,
    /// The tools for the active skills.
    pub toolbox: Arc<dyn Toolbox>,
    /// Where the run's events go.
    pub events: Events,
    /// Whether the model's text goes there too, while it is written.
    pub streamed: bool,
}

impl Task {
    /// A message to route, with nobody listening.
    pub fn new(message: impl Into<String>, toolbox: Arc<dyn Toolbox>) -> Self {
        let (skills, attachments, events) = Default::default();
        Self { message: message.into(), skills, attachments, toolbox, events, streamed: false }
    }
}

/// What a model would first be sent for a task.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The skills whose bodies are in the prompt.
    pub activated: Vec<SkillName>,
    /// The skills in the shortlist.
    pub listed: Vec<SkillName>,
    /// The size of the prompt with its tools, in OpenAI's `o200k_base` tokens.
    pub prompt_tokens: usize,
    /// The prompt.
    #[serde(flatten)]
    pub prompt: Prompt,
}

impl Agent {
    /// An agent over these skills.
    pub fn new(source: Arc<dyn SkillSource>, bounds: Bounds) -> Self {
        Self { source, bounds }
    }

    /// What [`Agent::run`] would send first. No model is called and nothing is run.
    pub async fn preview(&self, task: &Task) -> Result<Preview> {
        let (activation, mut prompt, listed) = self.brief(task).await?;
        prompt.tools = self.tools(task, &activation).iter().map(|tool| tool.spec()).collect();
        let prompt_tokens = hive_route::prompt_tokens(&prompt);
        Ok(Preview { activated: activation.names(), listed, prompt_tokens, prompt })
    }

    /// Runs the model and its tools until it answers or runs out of steps.
    pub async fn run(&self, task: &Task, model: &ModelService) -> Result<Outcome> {
        let (activation, prompt, _) = self.brief(task).await?;
        let mut conversation = Conversation::new(prompt, self.bounds.max_steps);
        loop {
            match conversation.next() {
                Next::AskModel => {
                    let tools = self.tools(task, &activation);
                    let prompt =
                        conversation.prompt(tools.iter().map(|tool| tool.spec()).collect());
                    let listener = task.streamed.then(|| task.events.clone());
                    conversation.model_replied(model.ask(prompt, listener).await?);
                }
                Next::RunTool(call) => {
                    task.events.emit(Event::ToolStarted(call.clone()));
                    let reply = dispatch(&self.tools(task, &activation), &call).await?;
                    task.events
                        .emit(Event::ToolFinished(ToolUse::new(call.clone(), reply.clone())));
                    conversation.tool_replied(call, reply);
                }
                Next::Finish(outcome) => return Ok(outcome.with_activated(activation.names())),
            }
        }
    }

    async fn brief(&self, task: &Task) -> Result<(Activation, Prompt, Vec<SkillName>)> {
        let mut route = self.route_with(task, self.bounds.eager).await?;
        let cap = if self.bounds.eager { usize::MAX } else { self.bounds.max_activated_skills };
        let activation = Activation::new(Arc::clone(&self.source), task, &route.arguments, cap);
        let mut blocks = Vec::new();
        for skill in route.named() {
            blocks.push(activation.activate(skill).await?);
        }
        let tokens = if self.bounds.eager { usize::MAX } else { self.bounds.activated_tokens };
        let (mut budget, mut too_long) = (TokenBudget::new(tokens), Vec::new());
        for skill in route.chosen() {
            match activation.activate_within(skill, &mut budget).await {
                Ok(Some(block)) => blocks.push(block),
                Ok(None) => too_long.push(Arc::clone(skill)),
                // The user did not ask for this skill, so the request can go on without it.
                Err(error) if error.kind() != ErrorKind::Io => {
                    task.events.warn(error.to_string());
                }
                Err(error) => return Err(error),
            }
        }
        route.selection.defer(too_long);
        let shortlist = route.shortlist(self.bounds, blocks.is_empty());
        let mut prompt = Prompt::default();
        prompt.system = briefing::system(self.bounds.eager, &blocks, &shortlist, &task.attachments);
        prompt.messages.push(Message::User(task.message.clone()));
        Ok((activation, prompt, shortlist.iter().map(|it| it.skill().name().clone()).collect()))
    }

    /// The tools that never change come first, so that a provider's prompt cache holds.
    fn tools(&self, task: &Task, activation: &Activation) -> Vec<Arc<dyn Tool>> {
        let mut tools = if self.bounds.eager { Vec::new() } else { skill_tools::all(activation) };
        tools.extend(task.toolbox.tools(&activation.skills()));
        tools
    }
}

/// Runs the tool that a call names. A wrong name or wrong arguments go back to the model.
async fn dispatch(tools: &[Arc<dyn Tool>], call: &ToolCall) -> Result<ToolReply> {
    let specs: Vec<_> = tools.iter().map(|tool| tool.spec()).collect();
    let Some((tool, spec)) = tools.iter().zip(&specs).find(|(_, spec)| spec.name == call.name)
    else {
        let known = specs.iter().map(|spec| spec.name.as_str());
        return ToolReply::from_error(Error::unknown("tool", &call.name, known));
    };
    let Value::Object(mut arguments) = call.arguments.clone() else {
        return Ok(ToolReply::failure("Error: the arguments must be one valid JSON object"));
    };
    // Models write null for an optional argument that they mean to leave out.
    let required = spec.parameters["required"].as_array().map_or(&[][..], Vec::as_slice);
    arguments.retain(|name, value| !value.is_null() || required.iter().any(|it| it == name));
    let arguments = Value::Object(arguments);
    match Schema::new(&spec.parameters).and_then(|schema| schema.check(&arguments)) {
        Ok(()) => tool.call(arguments).await,
        Err(fault) => ToolReply::from_error(fault.context("wrong arguments")),
    }
}
