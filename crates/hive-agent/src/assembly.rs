//! One agent, put together for one task from borrowed skills.

use std::sync::Arc;

use hive_core::{
    ActiveSkill, Error, Event, Prompt, Result, Skill, SkillName, ToolCall, ToolReply, ToolSpec,
    ToolUse,
};
use hive_route::Listing;
use serde::Serialize;
use tracing::Instrument;

use crate::activation::Activation;
use crate::arguments::Arguments;
use crate::delegation::{CallSkill, Caller, RunState};
use crate::disallowed::Disallowed;
use crate::tool_list::ToolList;
use crate::transcript::Transcript;
use crate::{Agent, ModelService, Stop, Task, media, skill_tools, turn};

/// An agent with its loans, which return when it is dropped.
pub struct Assembly {
    pub(crate) task: Task,
    pub(crate) activation: Activation,
    pub(crate) caller: Arc<Caller>,
    pub(crate) model: Option<ModelService>,
    pub(crate) max_steps: usize,
    /// The skill whose own agent this is. Such an agent borrows no other.
    pub(crate) own_skill: Option<SkillName>,
    pub(crate) transcript: Transcript,
    pub(crate) shortlist: Vec<Listing>,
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
        let route = self.route_with(&task, self.limits.eager).await?;
        let caller = Caller::root(RunState::new(self, &task));
        if let [skill] = route.named()
            && skill.manifest().settings.agent
        {
            return Assembly::of_skill(caller, task, skill, route.arguments()).await;
        }
        let activation = Activation::new(self, &task, &route.arguments);
        let (transcript, shortlist) = self.start_turn(&task, &activation, route).await?;
        Ok(Assembly {
            transcript,
            shortlist,
            model: self.models.main.clone(),
            max_steps: self.limits.max_steps,
            own_skill: None,
            task,
            activation,
            caller,
        })
    }
}

impl Assembly {
    /// A skill's own agent, with that skill's model and number of steps.
    pub(crate) async fn of_skill(
        caller: Arc<Caller>,
        task: Task,
        skill: &Arc<Skill>,
        arguments: Arguments<'_>,
    ) -> Result<Self> {
        let agent = &caller.run_state.agent;
        let mut activation = Activation::new(agent, &task, arguments.text);
        activation.delegates = false;
        activation.can_grow = false;
        activation.activate(vec![activation.open(skill, arguments).await?])?;
        // It sees the conversation's messages, but no other skill.
        let mut transcript = task.transcript(false).await;
        turn::brief(&task, &activation, &[], &[], &mut transcript);
        let own_steps =
            skill.manifest().settings.max_steps.map_or(usize::MAX, |it| it.max(1) as usize);
        Ok(Self {
            transcript,
            shortlist: Vec::new(),
            model: agent.models.for_skill(skill.manifest()),
            max_steps: agent.limits.max_steps.min(own_steps),
            own_skill: Some(skill.name().clone()),
            task,
            activation,
            caller,
        })
    }

    /// What the model is sent first.
    pub fn prompt(&self) -> Prompt {
        let mut prompt = self.transcript.prompt(self.tools());
        prompt.settings = self.task.settings;
        prompt
    }

    /// The same, with its size and its skills.
    pub fn preview(&self) -> Preview {
        let prompt = self.prompt();
        let prompt_tokens = hive_route::prompt_tokens(&prompt);
        Preview {
            activated: self.activation.names(),
            listed: self.shortlist.iter().map(|line| line.skill().name().clone()).collect(),
            prompt_tokens,
            prompt,
        }
    }

    /// The tools on offer now. They grow when the first skill becomes active.
    pub fn tools(&self) -> Vec<ToolSpec> {
        let own = self.tool_list().into_specs().into_iter();
        let all = own.filter(|it| !self.is_clients(&it.name)).chain(self.task.client_tools.clone());
        let disallowed = self.disallowed();
        all.filter(|tool| !disallowed.removes(&tool.name)).collect()
    }

    /// What this turn's skills, and those that wait for this agent, take from the model.
    pub(crate) fn disallowed(&self) -> Disallowed {
        let mut disallowed = self.caller.disallowed.clone();
        for skill in self.activation.skills() {
            if !self.activation.lapsed.lock().contains(skill.name()) {
                disallowed.add(&skill);
            }
        }
        disallowed
    }

    /// A client's tool hides one of the same name, since the client's prompt speaks of its own.
    pub(crate) fn is_clients(&self, tool: &str) -> bool {
        self.task.client_tools.iter().any(|it| it.name == tool) && !self.disallowed().removes(tool)
    }

    /// Runs the tool that a call names. A wrong name or wrong arguments are a reply for the model.
    pub async fn call(&self, call: &ToolCall) -> Result<ToolReply> {
        self.report(call, self.dispatch(call, self.tool_list())).await
    }

    /// The skills that are borrowed.
    pub fn skills(&self) -> Vec<ActiveSkill> {
        self.activation.skills()
    }

    /// Puts a call's events and span around the work that answers it.
    pub(crate) async fn report(
        &self,
        call: &ToolCall,
        work: impl Future<Output = Result<ToolReply>>,
    ) -> Result<ToolReply> {
        let span = tracing::info_span!(
            "execute_tool",
            otel.name = tracing::field::Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = tracing::field::Empty,
            gen_ai.tool.call.id = call.id,
        );
        self.task.events.emit(Event::ToolStarted(call.clone()));
        let reply = work.instrument(span).await?;
        let reply = media::check_reply(reply).await;
        self.task.events.emit(Event::ToolFinished(ToolUse::new(call.clone(), reply.clone())));
        Ok(reply)
    }

    /// What ends the task early.
    pub fn stop(&self) -> &Stop {
        &self.task.stop
    }

    pub(crate) fn tool_list(&self) -> ToolList {
        let Self { activation, caller, .. } = self;
        let (toolbox, limits) = (&*activation.toolbox, caller.run_state.agent.limits);
        let (active, first) = (activation.skills(), activation.first_skills());
        let is_grown = activation.can_grow && first.is_some();
        let is_open = self.own_skill.is_none() && !limits.eager;
        let call_skill = CallSkill::new(self, &active);
        let may_delegate = call_skill.is_wanted && limits.max_call_depth > 0;
        let offers_delegation = may_delegate || is_grown && limits.max_call_depth > 0;

        let mut list = ToolList::default();
        if is_open || offers_delegation {
            list.add(skill_tools::search(activation), true);
        }
        if is_open {
            list.add(skill_tools::activate(activation), true);
        }
        let usable = toolbox.tools(&active);
        if is_grown {
            let usable: Vec<String> = usable.iter().map(|tool| tool.spec().name).collect();
            for tool in toolbox.all_tools(&active) {
                let is_usable = usable.contains(&tool.spec().name);
                list.add(tool, is_usable);
            }
        } else {
            for tool in usable {
                list.add(tool, true);
            }
        }
        for skill in first.unwrap_or_default() {
            // Only what was borrowed in this turn may run.
            let borrowed = active.iter().find(|it| it.name() == skill.name());
            list.add_intents(toolbox, borrowed.unwrap_or(skill), borrowed.is_some());
        }
        if is_grown && toolbox.has_intents() {
            list.add(skill_tools::run_intent(activation), true);
        }
        if offers_delegation {
            list.add(Arc::new(call_skill), may_delegate);
        }
        list
    }

    pub(crate) async fn dispatch(&self, call: &ToolCall, mut list: ToolList) -> Result<ToolReply> {
        let active = self.activation.skills();
        if let Err(refusal) = self.disallowed().check(&call.name, &call.arguments, &active) {
            return ToolReply::from_error(refusal);
        }
        if list.get(&call.name).is_none() {
            // Models also call a later skill's intent as if it were a tool of its own.
            let skills = self.activation.skills().into_iter();
            let mut intents = skills.map(|it| ToolList::intents_of(&*self.activation.toolbox, &it));
            list = intents.rfind(|intents| intents.get(&call.name).is_some()).unwrap_or(list);
        }
        let Some(tool) = list.get(&call.name) else {
            return ToolReply::from_error(Error::unknown("tool", &call.name, list.names()));
        };
        // Only now is the name known not to be the model's own text.
        tracing::Span::current()
            .record("gen_ai.tool.name", &call.name)
            .record("otel.name", format!("execute_tool {}", call.name));
        // Both before and after, since a delegate may start or end in between.
        let count_change = || self.caller.run_state.count_change(&call.name);
        count_change();
        tool.call(&call.arguments).await.inspect(|_| count_change())
    }
}
