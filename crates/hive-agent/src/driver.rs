//! Does what a [`Conversation`] decides.

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use hive_core::{
    CarriedSkill, Ending, Error, ErrorKind, Event, History, Mode, Outcome, Result, Schema,
    ToolCall, UseResult,
};
use tracing::Instrument;

use crate::conversation::{Conversation, Next, Rules};
use crate::tool_list::ToolList;
use crate::{Assembly, ModelService};

impl Assembly {
    /// Runs the model and its tools until it answers or a limit ends the task.
    pub async fn run(self) -> Result<Outcome> {
        let name = self.own_skill.as_ref().map_or("hive", |it| it.as_str());
        let span = tracing::info_span!(
            "invoke_agent",
            otel.name = format!("invoke_agent {name}"),
            gen_ai.operation.name = "invoke_agent",
            gen_ai.agent.name = name,
        );
        self.drive().instrument(span).await.inspect(|outcome| self.report_conduct(outcome))
    }

    /// A failed tool call has been counted already, and the host's limits are no fault of a skill's.
    fn report_conduct(&self, outcome: &Outcome) {
        let (Some(skill), run_state) = (self.own_skill.clone(), &self.caller.run_state) else {
            return;
        };
        let conduct = match outcome.ending() {
            Ending::Answered if outcome.tool_calls().iter().all(|it| !it.failed) => {
                UseResult::Succeeded
            }
            Ending::OutOfSteps if self.max_steps < run_state.agent.limits.max_steps => {
                UseResult::BrokeLimit
            }
            _ => return,
        };
        run_state.events.emit(Event::SkillUsed { skill, conduct });
    }

    pub(crate) fn model(&self) -> Result<&ModelService> {
        self.model.as_ref().ok_or_else(|| Error::new(ErrorKind::Config, "no model is named"))
    }

    async fn drive(&self) -> Result<Outcome> {
        let model = self.model()?;
        let output = self.task.output.as_ref().map(Schema::new).transpose();
        let window = self.task.settings.or(model.settings()).prompt_tokens();
        let rules = Rules {
            max_steps: self.max_steps,
            context_tokens: window.unwrap_or(self.caller.run_state.agent.limits.context_tokens),
            output: output.map_err(|it| {
                Error::new(ErrorKind::InvalidInput, it.message())
                    .context("the schema for the answer")
            })?,
        };
        let mut conversation = Conversation::new(self.transcript.clone(), rules);
        let outcome = match self.task.stop.race(self.converse(&mut conversation, model)).await {
            Ok(outcome) => outcome.inspect_err(|_| {
                let usage = self.caller.run_state.usage();
                if usage.total_tokens > 0 {
                    self.task.events.emit(Event::Spent(usage));
                }
            })?,
            Err(stopped) => stopped,
        };
        let history = self.task.history.as_ref().map(|before| self.history(before, &conversation));
        let tool_uses = conversation.into_tool_uses();
        let outcome = outcome.with_activated(self.activation.names()).with_tool_calls(tool_uses);
        Ok(outcome.with_usage(self.caller.run_state.usage()).with_history(history))
    }

    fn history(&self, before: &History, conversation: &Conversation) -> History {
        let mut history = before.clone();
        conversation.record().store(&self.activation.shown(), &mut history);
        history.skills = self.activation.carried();
        // A skill's own agent saw no other skill, so the next turn goes on from the one before.
        if self.own_skill.is_some() {
            let is_other = |skill: &&CarriedSkill| Some(&skill.name) != self.own_skill.as_ref();
            history.skills.extend(before.skills.iter().filter(is_other).cloned());
            history.briefings.clone_from(&before.briefings);
        }
        history.skills.sort_by_key(|skill| {
            before.skills.iter().position(|old| old.name == skill.name).unwrap_or(usize::MAX)
        });
        history
    }

    /// Lets the host store what has been done, since an effect outlasts a run that is killed.
    fn checkpoint(&self, conversation: &Conversation) {
        if let (Some(store), Some(before)) = (&self.task.checkpoint, &self.task.history) {
            store.0(self.history(before, conversation));
        }
    }

    async fn converse(
        &self,
        conversation: &mut Conversation,
        model: &ModelService,
    ) -> Result<Outcome> {
        let run_state = &self.caller.run_state;
        loop {
            for warning in conversation.take_warnings() {
                self.task.events.warn(warning);
            }
            match conversation.next() {
                Next::AskModel => {
                    let mut prompt = conversation.prompt(self.tools());
                    prompt.settings = self.task.settings;
                    let reserved = match run_state.reserve(&prompt) {
                        Ok(reserved) => reserved,
                        Err(out_of_tokens) => return Ok(*out_of_tokens),
                    };
                    let reply = model.ask(prompt, &self.task.events, self.task.streamed).await;
                    run_state.settle(reserved, reply.as_ref().ok());
                    match reply {
                        Ok(reply) => conversation.model_replied(reply),
                        Err(error)
                            if error.kind() == ErrorKind::ContextOverflow
                                && conversation.shrink(&self.tools()) => {}
                        Err(error) => return Err(error),
                    }
                }
                Next::RunTools(calls) => {
                    let left: Vec<_> =
                        calls.iter().filter(|it| self.is_clients(&it.name)).cloned().collect();
                    self.run_tools(calls, conversation).await?;
                    if !left.is_empty() {
                        let outcome =
                            Outcome::new(Mode::Model, Ending::NeedsTools, conversation.last_text());
                        return Ok(outcome.with_pending_calls(left));
                    }
                }
                Next::Finish(outcome) => return Ok(*outcome),
            }
        }
    }

    /// In order, since a call may need what the one before it wrote. Neighbours that may overlap do.
    async fn run_tools(&self, calls: Vec<ToolCall>, conversation: &mut Conversation) -> Result<()> {
        self.checkpoint(conversation);
        let tools = if calls.len() > 1 { self.tool_list() } else { ToolList::default() };
        let is_parallel = |at: &usize| {
            tools.get(&calls[*at].name).is_some_and(|listed| listed.tool.is_parallel())
        };
        let width = self.caller.run_state.agent.limits.max_parallel_calls.max(1);
        let positions: Vec<usize> =
            (0..calls.len()).filter(|at| !self.is_clients(&calls[*at].name)).collect();
        let groups = positions.chunk_by(|a, b| is_parallel(a) && is_parallel(b));
        for group in groups.map(<[_]>::to_vec).collect::<Vec<_>>() {
            let run = |at: usize| self.call(&calls[at]).map_ok(move |reply| (at, reply));
            let mut replies = stream::iter(group).map(run).buffer_unordered(width);
            while let Some((at, reply)) = replies.try_next().await? {
                conversation.tool_replied(at, reply);
                self.checkpoint(conversation);
            }
        }
        Ok(())
    }
}
