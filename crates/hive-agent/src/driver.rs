//! Does what a [`Conversation`] decides.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use hive_core::{
    Ending, Error, ErrorKind, Event, Manifest, Mode, Outcome, Prompt, Result, Schema, ToolCall,
    ToolChoice, async_trait,
};
use hive_io::blocking;
use hive_workbench::{Agent, Turn};
use tracing::Instrument;

use crate::ModelService;
use crate::budget::Budget;
use crate::conversation::{Conversation, Next, Rules};

/// Hive's own loop, for one request and its delegates.
pub(crate) struct ModelLoop {
    /// The model that answers, unless a skill prefers another.
    pub(crate) main: ModelService,
    /// Those that skills may name. `default` stands for the main one.
    pub(crate) aliases: Arc<BTreeMap<String, ModelService>>,
    pub(crate) budget: Budget,
}

#[async_trait]
impl Agent for ModelLoop {
    async fn answer(&self, turn: &Turn) -> Result<Outcome> {
        let name = turn.own_skill().map_or("hive", |skill| skill.name().as_str());
        let span = tracing::info_span!(
            "invoke_agent",
            otel.name = format!("invoke_agent {name}"),
            gen_ai.operation.name = "invoke_agent",
            gen_ai.agent.name = name,
        );
        let model = match turn.own_skill() {
            Some(skill) => self.for_skill(skill.manifest()),
            None => self.main.clone(),
        };
        self.drive(turn, &model).instrument(span).await
    }
}

impl ModelLoop {
    /// An agent skill's preferred model and then its fallback, as far as the host has them.
    fn for_skill(&self, manifest: &Manifest) -> ModelService {
        let named = |alias| match alias {
            "default" => Some(self.main.clone()),
            alias => self.aliases.get(alias).cloned(),
        };
        let preferred = manifest.settings.preferred_model.as_deref().unwrap_or("default");
        let fallback =
            manifest.settings.fallback_model.as_deref().filter(|alias| *alias != preferred);
        let models = [preferred].into_iter().chain(fallback).filter_map(named);
        models.reduce(ModelService::or).unwrap_or_else(|| self.main.clone())
    }

    async fn drive(&self, turn: &Turn, model: &ModelService) -> Result<Outcome> {
        let output = turn.output_schema().map(Schema::new).transpose();
        let window = turn.settings().or(model.settings()).prompt_tokens();
        let rules = Rules {
            max_steps: turn.limits().max_steps,
            required_tools: turn.required_tools(),
            context_tokens: window.unwrap_or(turn.limits().context_tokens),
            output: output.map_err(|fault| {
                Error::new(ErrorKind::InvalidInput, fault.message())
                    .context("the schema for the answer")
            })?,
        };
        let mut conversation = Conversation::new(turn.transcript().clone(), rules);
        let outcome = match turn.stop().race(self.converse(turn, &mut conversation, model)).await {
            Ok(outcome) => outcome.inspect_err(|_| {
                let usage = self.budget.usage();
                if usage.total_tokens > 0 {
                    turn.events().emit(Event::Spent(usage));
                }
            })?,
            Err(stopped) => stopped,
        };
        let history = turn.history(|| conversation.record());
        let outcome =
            outcome.with_activated(turn.activated()).with_tool_calls(conversation.into_tool_uses());
        Ok(outcome.with_usage(self.budget.usage()).with_history(history))
    }

    async fn converse(
        &self,
        turn: &Turn,
        conversation: &mut Conversation,
        model: &ModelService,
    ) -> Result<Outcome> {
        loop {
            for warning in conversation.take_warnings() {
                turn.events().warn(warning);
            }
            match conversation.next() {
                Next::AskModel => {
                    let prompt = next_prompt(turn, conversation).await;
                    let is_forced =
                        matches!(prompt.tool_choice, ToolChoice::Required | ToolChoice::Named(_));
                    let mut reserved = 0;
                    if let Some(most) = turn.limits().max_run_tokens {
                        let tools = prompt.tools.clone();
                        reserved = off_workers(conversation, move |copy| copy.cost(&tools)).await;
                        if let Err(out_of_tokens) = self.budget.reserve(reserved, most) {
                            return Ok(*out_of_tokens);
                        }
                    }
                    let reply = model.ask(prompt, turn.events(), turn.is_streamed()).await;
                    self.budget.settle(reserved, reply.as_ref().ok());
                    match reply {
                        Ok(reply) => {
                            if is_forced
                                && reply.tool_calls.is_empty()
                                && turn.required_tools().is_empty()
                            {
                                turn.events().warn(
                                    "the model called no tool, though `tool_choice` requires one",
                                );
                            }
                            conversation.model_replied(reply);
                        }
                        Err(error) if error.kind() == ErrorKind::ContextOverflow => {
                            let tools = turn.tools();
                            if !off_workers(conversation, move |copy| copy.shrink(&tools)).await {
                                return Err(error);
                            }
                        }
                        Err(error) => return Err(error),
                    }
                }
                Next::RunTools(calls) => {
                    run_tools(turn, &calls, conversation).await?;
                    let left: Vec<_> =
                        calls.into_iter().filter(|call| turn.is_for_client(call)).collect();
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
}

async fn next_prompt(turn: &Turn, conversation: &mut Conversation) -> Prompt {
    let tools = turn.tools();
    let mut prompt = if conversation.surely_fits(&tools) {
        conversation.prompt(tools)
    } else {
        off_workers(conversation, move |copy| copy.prompt(tools)).await
    };
    turn.apply_settings(&mut prompt, conversation.is_at_first_step());
    conversation.insist(&mut prompt, turn.output_schema());
    prompt
}

/// For work that counts tokens. It gets a copy, so that a run that is stopped meanwhile keeps its messages.
async fn off_workers<T: Send + 'static>(
    conversation: &mut Conversation,
    work: impl FnOnce(&mut Conversation) -> T + Send + 'static,
) -> T {
    let mut copy = conversation.clone();
    let result;
    (result, *conversation) = blocking(move || (work(&mut copy), copy)).await;
    result
}

/// In order, since a call may need what the one before it wrote. Neighbours that may overlap do.
async fn run_tools(turn: &Turn, calls: &[ToolCall], conversation: &mut Conversation) -> Result<()> {
    turn.checkpoint(|| conversation.record());
    let is_parallel = turn.are_parallel(calls);
    let width = turn.limits().max_parallel_calls.max(1);
    let positions: Vec<usize> =
        (0..calls.len()).filter(|at| !turn.is_for_client(&calls[*at])).collect();
    let groups = positions.chunk_by(|a, b| is_parallel[*a] && is_parallel[*b]);
    for group in groups.map(<[_]>::to_vec).collect::<Vec<_>>() {
        let run = |at: usize| turn.call(&calls[at]).map_ok(move |reply| (at, reply));
        let mut replies = stream::iter(group).map(run).buffer_unordered(width);
        while let Some((at, reply)) = replies.try_next().await? {
            conversation.tool_replied(at, reply);
            turn.checkpoint(|| conversation.record());
        }
    }
    Ok(())
}
