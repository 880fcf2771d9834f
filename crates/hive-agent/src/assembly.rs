//! One agent, put together for one task from borrowed skills.

use std::collections::HashSet;
use std::sync::Arc;

use hive_core::{
    Error, ErrorKind, Event, Message, Prompt, Result, Schema, Skill, SkillName, Tool, ToolCall,
    ToolReply, ToolSpec, ToolUse,
};
use hive_route::TokenBudget;
use serde::Serialize;
use serde_json::Value;
use tracing::Instrument;

use crate::activation::{Activation, Opened};
use crate::delegation::{CallSkill, Caller, Tree};
use crate::route::Route;
use crate::{Agent, ModelService, Stop, Task, briefing, skill_tools};

/// An agent with its loans, which return when it is dropped.
pub struct Assembly {
    pub(crate) task: Task,
    pub(crate) activation: Activation,
    pub(crate) caller: Arc<Caller>,
    pub(crate) model: Option<ModelService>,
    pub(crate) max_steps: usize,
    /// The skill whose own agent this is. Such an agent borrows no other.
    pub(crate) own_skill: Option<SkillName>,
    system: String,
    listed: Vec<SkillName>,
}

/// What a model would first be sent for a task.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The skills whose bodies are in the prompt, and the agents that it introduces.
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
    /// Routes a task and borrows its skills. An agent skill that is named alone starts directly.
    pub async fn assemble(&self, task: Task) -> Result<Assembly> {
        let mut route = self.route_with(&task, self.bounds.eager).await?;
        let caller = Caller::root(Tree::new(self, &task));
        if let [skill] = route.named()
            && skill.manifest().settings.agent
        {
            return Assembly::of_skill(caller, task, skill, &route.arguments).await;
        }
        let activation = Activation::new(self, &task, &route.arguments);
        let blocks = self.activate(&activation, &task, &mut route).await?;
        let mut shortlist = route.shortlist(self.bounds, blocks.is_empty());
        let active = activation.names();
        shortlist.retain(|it| !active.contains(it.skill().name()));
        Ok(Assembly {
            system: briefing::system(&task, !self.bounds.eager, &blocks, &shortlist),
            listed: shortlist.iter().map(|it| it.skill().name().clone()).collect(),
            model: self.models.main.clone(),
            max_steps: self.bounds.max_steps,
            own_skill: None,
            task,
            activation,
            caller,
        })
    }

    /// The named skills must all be had. The routed ones come next, and then, as far as there is
    /// room, those of earlier turns.
    async fn activate(
        &self,
        activation: &Activation,
        task: &Task,
        route: &mut Route,
    ) -> Result<Vec<String>> {
        let carried = task.history.as_ref().map_or(&[][..], |it| &it.skills);
        let mut named = Vec::new();
        for skill in route.named() {
            named.push(activation.open(skill, &route.arguments).await?);
        }
        let mut blocks: Vec<_> = route
            .named()
            .iter()
            .map(|it| it.name().clone())
            .zip(activation.activate(named)?)
            .collect();

        let mut optional: Vec<(Arc<Skill>, &str)> =
            route.chosen().iter().map(|it| (Arc::clone(it), &*activation.arguments)).collect();
        for earlier in carried.iter().rev() {
            let version = earlier.version.as_ref().map(|it| format!("@{it}")).unwrap_or_default();
            match self.source.find(&format!("{}{version}", earlier.name)).await {
                Ok(found) => optional.extend(found.map(|it| (it, earlier.arguments.as_str()))),
                Err(error) => task.events.warn(error.to_string()),
            }
        }
        let tokens = if self.bounds.eager { usize::MAX } else { self.bounds.activated_tokens };
        let (mut budget, mut left_out) = (TokenBudget::new(tokens), Vec::new());
        let mut seen: HashSet<_> = activation.names().into_iter().collect();
        for (skill, arguments) in optional.into_iter().filter(|it| seen.insert(it.0.name().clone()))
        {
            // A follow-up keeps its last skill, however that came past the budget.
            let is_last = carried.last().is_some_and(|it| it.name == *skill.name());
            let mut fits = |opened: &Opened| {
                blocks.len() < activation.cap && (budget.take(&opened.block) || is_last)
            };
            let opened =
                activation.open(&skill, arguments).await.map(|it| Some(it).filter(&mut fits));
            match opened
                .and_then(|it| activation.activate(it.into_iter().collect()))
                .map(|mut it| it.pop())
            {
                Ok(Some(block)) => blocks.push((skill.name().clone(), block)),
                Ok(None) => left_out.push(skill),
                // The user did not ask for this skill, so the request can go on without it.
                Err(error) if error.kind() != ErrorKind::Io => task.events.warn(error.to_string()),
                Err(error) => return Err(error),
            }
        }
        route.selection.defer(left_out);
        // In the order of earlier turns, so that a provider's prompt cache holds.
        blocks.sort_by_key(|(name, _)| {
            carried.iter().position(|it| it.name == *name).unwrap_or(usize::MAX)
        });
        Ok(blocks.into_iter().map(|(_, block)| block).collect())
    }
}

impl Assembly {
    /// A skill's own agent, with that skill's model and number of steps.
    pub(crate) async fn of_skill(
        caller: Arc<Caller>,
        task: Task,
        skill: &Arc<Skill>,
        arguments: &str,
    ) -> Result<Self> {
        let agent = &caller.tree.agent;
        let mut activation = Activation::new(agent, &task, arguments);
        activation.delegates = false;
        let blocks = activation.activate(vec![activation.open(skill, arguments).await?])?;
        let own_steps =
            skill.manifest().settings.max_steps.map_or(usize::MAX, |it| it.max(1) as usize);
        Ok(Self {
            system: briefing::system(&task, false, &blocks, &[]),
            listed: Vec::new(),
            model: agent.models.for_skill(skill.manifest()),
            max_steps: agent.bounds.max_steps.min(own_steps),
            own_skill: Some(skill.name().clone()),
            task,
            activation,
            caller,
        })
    }

    /// What the model is sent first.
    pub fn prompt(&self) -> Prompt {
        let mut prompt = Prompt::default();
        prompt.system.clone_from(&self.system);
        prompt.messages.extend(self.task.history.iter().flat_map(|it| it.messages.iter().cloned()));
        prompt.messages.push(Message::User(self.task.message.clone()));
        prompt.messages.extend(self.task.continued.iter().cloned());
        prompt.tools = self.tools();
        prompt
    }

    /// The same, with its size and its skills.
    pub fn preview(&self) -> Preview {
        let prompt = self.prompt();
        let prompt_tokens = hive_route::prompt_tokens(&prompt);
        Preview {
            activated: self.activation.names(),
            listed: self.listed.clone(),
            prompt_tokens,
            prompt,
        }
    }

    /// The tools on offer now. Activating a skill adds to them.
    pub fn tools(&self) -> Vec<ToolSpec> {
        let own = self.callable().into_iter().map(|tool| tool.spec());
        own.filter(|it| !self.is_clients(&it.name)).chain(self.task.client_tools.clone()).collect()
    }

    /// A client's tool hides one of the same name, since the client's prompt speaks of its own.
    pub(crate) fn is_clients(&self, tool: &str) -> bool {
        self.task.client_tools.iter().any(|it| it.name == tool)
    }

    /// Runs the tool that a call names. A wrong name or wrong arguments are a reply for the model.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolReply> {
        let span = tracing::info_span!(
            "execute_tool",
            otel.name = tracing::field::Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = tracing::field::Empty,
            gen_ai.tool.call.id = call.id,
        );
        self.task.events.emit(Event::ToolStarted(call.clone()));
        let reply = dispatch(&self.callable(), call).instrument(span).await?;
        self.task.events.emit(Event::ToolFinished(ToolUse::new(call.clone(), reply.clone())));
        Ok(reply)
    }

    /// What ends the task early.
    pub fn stop(&self) -> &Stop {
        &self.task.stop
    }

    /// The tools that never change come first, so that a provider's prompt cache holds.
    pub(crate) fn callable(&self) -> Vec<Arc<dyn Tool>> {
        let active = self.activation.skills();
        let call_skill = CallSkill::offer(self, &active);
        let is_open = self.own_skill.is_none() && !self.caller.tree.agent.bounds.eager;
        let mut tools = Vec::new();
        tools.extend(
            (is_open || call_skill.is_some()).then(|| skill_tools::search(&self.activation)),
        );
        tools.extend(is_open.then(|| skill_tools::activate(&self.activation)));
        tools.extend(self.task.toolbox.tools(&active));
        tools.extend(call_skill);
        tools
    }
}

async fn dispatch(tools: &[Arc<dyn Tool>], call: &ToolCall) -> Result<ToolReply> {
    let specs: Vec<_> = tools.iter().map(|tool| tool.spec()).collect();
    let Some((tool, spec)) = tools.iter().zip(&specs).find(|(_, spec)| spec.name == call.name)
    else {
        let known = specs.iter().map(|spec| spec.name.as_str());
        return ToolReply::from_error(Error::unknown("tool", &call.name, known));
    };
    // Only now is the name known not to be the model's own text.
    tracing::Span::current()
        .record("gen_ai.tool.name", &spec.name)
        .record("otel.name", format!("execute_tool {}", spec.name));
    let Value::Object(mut arguments) = call.arguments.clone() else {
        return Ok(ToolReply::failure("Error: the arguments must be one valid JSON object"));
    };
    // Models write null for an optional argument that they mean to leave out.
    let required = spec.parameters["required"].as_array().map_or(&[][..], Vec::as_slice);
    arguments.retain(|name, value| !value.is_null() || required.iter().any(|it| it == name));
    let arguments = Value::Object(arguments);
    match Schema::new(&spec.parameters).and_then(|schema| schema.check(&arguments)) {
        Ok(()) => tool.call(arguments).await.or_else(ToolReply::from_error),
        Err(fault) => ToolReply::from_error(fault.context("wrong arguments")),
    }
}
