//! The loop's decisions, as a state machine with no I/O.

use hive_core::text::abridge;
use hive_core::{
    Ending, Message, Mode, Outcome, Prompt, Reply, Schema, ToolCall, ToolReply, ToolSpec, ToolUse,
};
use hive_route::count_tokens;
use serde_json::Value;

use crate::{context, skill_tools};

/// How often a model is told that its answer does not fit the schema.
const MAX_CORRECTIONS: usize = 2;

pub(crate) struct Conversation {
    prompt: Prompt,
    rules: Rules,
    /// Where this turn's messages start.
    current: usize,
    steps: usize,
    corrections: usize,
    /// The earlier turns that no longer fit.
    dropped: Vec<Message>,
    /// This step's calls, until each has its result.
    pending: Vec<(ToolCall, Option<ToolReply>)>,
    outcome: Option<Outcome>,
    tool_uses: Vec<ToolUse>,
}

pub(crate) struct Rules {
    pub(crate) max_steps: usize,
    pub(crate) context_tokens: usize,
    pub(crate) output: Option<Schema>,
}

/// What the driver must do now.
pub(crate) enum Next {
    AskModel,
    RunTools(Vec<ToolCall>),
    Finish(Box<Outcome>),
}

impl Conversation {
    /// The user's last message starts the turn.
    pub(crate) fn new(prompt: Prompt, rules: Rules) -> Self {
        let (steps, corrections, dropped, pending, outcome, tool_uses) = Default::default();
        let current =
            prompt.messages.iter().rposition(|it| matches!(it, Message::User(_))).unwrap_or(0);
        Self { prompt, rules, current, steps, corrections, dropped, pending, outcome, tool_uses }
    }

    pub(crate) fn next(&mut self) -> Next {
        match self.outcome.take() {
            Some(outcome) => Next::Finish(outcome.into()),
            None if self.pending.is_empty() => Next::AskModel,
            None => Next::RunTools(self.pending.iter().map(|it| it.0.clone()).collect()),
        }
    }

    pub(crate) fn prompt(&mut self, tools: Vec<ToolSpec>) -> Prompt {
        self.prompt.tools = tools;
        self.fit();
        self.prompt.clone()
    }

    fn fit(&mut self) {
        let dropped = context::fit(&mut self.prompt, self.current, self.rules.context_tokens);
        self.current -= dropped.len();
        self.dropped.extend(dropped);
    }

    /// Makes the prompt smaller after the model has refused it, if anything can go.
    pub(crate) fn shrink(&mut self) -> bool {
        let before = context::size(&self.prompt, count_tokens);
        self.rules.context_tokens = before / 3 * 2;
        self.fit();
        context::size(&self.prompt, count_tokens) < before
    }

    pub(crate) fn model_replied(&mut self, reply: Reply) {
        self.steps += 1;
        self.pending = reply.tool_calls.iter().map(|call| (call.clone(), None)).collect();
        let (text, cut_short) = (reply.text.clone(), reply.cut_short);
        let is_empty = text.trim().is_empty() && self.pending.is_empty();
        // Providers refuse a history with an empty turn in it.
        self.prompt.messages.extend((!is_empty).then_some(Message::Assistant(reply)));
        let end = |ending, text: &str| Some(Outcome::new(Mode::Model, ending, text));
        self.outcome = if !self.pending.is_empty() {
            // At the last step no model would see the results, so the tools are not run.
            let text = format!("The model had not answered after {} steps.", self.steps);
            end(Ending::OutOfSteps, &text).filter(|_| self.steps >= self.rules.max_steps)
        } else if is_empty {
            end(Ending::CutShort, "The model stopped without an answer.")
        } else if cut_short {
            end(Ending::CutShort, &text)
        } else {
            self.judge(&text)
        };
    }

    /// The outcome for an answer, unless the model gets another try.
    fn judge(&mut self, text: &str) -> Option<Outcome> {
        let answered = Outcome::new(Mode::Model, Ending::Answered, text);
        let Some(schema) = &self.rules.output else { return Some(answered) };
        let fault = match json_in(text) {
            Ok(value) => match schema.check(&value) {
                Ok(()) => return Some(answered.with_value(value)),
                Err(fault) => format!("does not fit the schema: {}", fault.message()),
            },
            Err(fault) => format!("is not JSON: {fault}"),
        };
        if self.corrections == MAX_CORRECTIONS || self.steps >= self.rules.max_steps {
            return Some(Outcome::new(
                Mode::Model,
                Ending::InvalidOutput,
                format!("The model's answer {fault}"),
            ));
        }
        self.corrections += 1;
        self.prompt.messages.push(Message::User(format!(
            "Your answer {fault}\nAnswer again, with the JSON alone."
        )));
        None
    }

    pub(crate) fn last_text(&self) -> &str {
        self.prompt.messages.last().map_or("", Message::text)
    }

    /// Results come in any order, and the model sees them in that of its calls.
    pub(crate) fn tool_replied(&mut self, position: usize, reply: ToolReply) {
        self.pending[position].1 = Some(reply);
        if self.pending.iter().all(|(_, reply)| reply.is_some()) {
            self.record_results();
        }
    }

    fn record_results(&mut self) {
        for (call, reply) in self.pending.drain(..) {
            self.tool_uses.extend(reply.clone().map(|reply| ToolUse::new(call.clone(), reply)));
            let unfinished = || ToolReply::failure("Error: the run ended before this call did");
            self.prompt.messages.push(Message::Tool(call, reply.unwrap_or_else(unfinished)));
        }
    }

    /// The messages that a later turn can follow, however this one ended, and the tools' results.
    pub(crate) fn into_record(mut self) -> (Vec<Message>, Vec<ToolUse>) {
        self.record_results();
        // The next turn could not hold so long a message, so it goes in place of those that it ousted.
        if let Some(Message::User(text)) = self.prompt.messages.get_mut(self.current)
            && !self.dropped.is_empty()
            && count_tokens(text) > self.rules.context_tokens / 4 * 3
        {
            *text = abridge(text, context::SHORT_TEXT).into_owned();
            self.prompt.messages.splice(..0, self.dropped);
        }
        // Some providers refuse a user's message that does not follow the model's.
        if !matches!(self.prompt.messages.last(), Some(Message::Assistant(_))) {
            self.prompt
                .messages
                .push(Message::Assistant(Reply::say("(The run ended with no answer.)")));
        }
        for message in &mut self.prompt.messages {
            // The next turn has the body in its system prompt.
            if let Message::Tool(call, reply) = message
                && call.name == skill_tools::ACTIVATE
                && !reply.failed
            {
                "Activated.".clone_into(&mut reply.text);
            }
        }
        (self.prompt.messages, self.tool_uses)
    }
}

/// Models fence their JSON even when told not to.
fn json_in(text: &str) -> serde_json::Result<Value> {
    let fenced = || {
        text.split_once("```")?
            .1
            .rsplit_once("```")
            .map(|(inner, _)| inner.trim_start_matches("json"))
    };
    serde_json::from_str(text).or_else(|fault| fenced().map_or(Err(fault), serde_json::from_str))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_message_that_fills_the_context_does_not_cost_the_history() {
        let mut prompt = Prompt::default();
        prompt.messages = vec![
            Message::User("first".into()),
            Message::Assistant(Reply::say("ok")),
            Message::User("word ".repeat(500)),
        ];
        let mut conversation =
            Conversation::new(prompt, Rules { max_steps: 1, context_tokens: 200, output: None });
        assert_eq!(conversation.prompt(Vec::new()).messages.len(), 1);
        let (messages, _) = conversation.into_record();
        assert_eq!((messages[0].text(), messages[2].text().chars().count()), ("first", 400));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_model_is_bounded_and_hears_of_every_call(
            calls_by_step in prop::collection::vec(0..4_usize, 8),
            max_steps in 1..=8_usize,
        ) {
            let rules = Rules { max_steps, context_tokens: 1000, output: None };
            let mut conversation = Conversation::new(Prompt::default(), rules);
            let (mut steps, mut asked_for) = (0, 0);
            let results = |messages: &[Message]| messages.iter().filter(|it| matches!(it, Message::Tool(..))).count();
            let outcome = loop {
                match conversation.next() {
                    Next::AskModel => {
                        prop_assert_eq!(results(&conversation.prompt(Vec::new()).messages), asked_for);
                        let calls = 0..calls_by_step[steps];
                        conversation.model_replied(calls.fold(Reply::say("text"), |it, _| it.and_call("t", json!({}))));
                        asked_for += calls_by_step[steps];
                        steps += 1;
                    }
                    Next::RunTools(calls) => (0..calls.len()).rev().for_each(|at| conversation.tool_replied(at, ToolReply::success(""))),
                    Next::Finish(outcome) => break outcome,
                }
            };
            let answer = calls_by_step[..max_steps].iter().position(|calls| *calls == 0);
            prop_assert_eq!(steps, answer.map_or(max_steps, |step| step + 1));
            prop_assert_eq!(outcome.is_answered(), answer.is_some());
            let (messages, tool_uses) = conversation.into_record();
            prop_assert_eq!(tool_uses.len(), calls_by_step[..steps - 1].iter().sum::<usize>());
            prop_assert_eq!(results(&messages), asked_for);
            prop_assert!(matches!(messages.last(), Some(Message::Assistant(_))));
        }

        #[test]
        fn a_long_history_loses_whole_turns_from_its_start(
            turns in prop::collection::vec((1..80_usize, 0..3_usize), 0..12),
            limit in 20..600_usize,
        ) {
            let mut prompt = Prompt::default();
            for (words, calls) in turns {
                let reply = (0..calls).fold(Reply::say("ok"), |it, _| it.and_call("t", json!({})));
                let results = reply.tool_calls.clone().into_iter().map(|it| Message::Tool(it, ToolReply::success("result")));
                prompt.messages.extend([Message::User("word ".repeat(words)), Message::Assistant(reply)].into_iter().chain(results));
            }
            prompt.messages.push(Message::User("now".into()));
            let rules = Rules { max_steps: 1, context_tokens: limit, output: None };
            let sent = Conversation::new(prompt.clone(), rules).prompt(Vec::new());
            prop_assert!(context::size(&sent, count_tokens) <= limit);
            prop_assert!(prompt.messages.ends_with(&sent.messages) && matches!(sent.messages[0], Message::User(_)));
            prop_assert_eq!(sent == prompt, context::size(&prompt, count_tokens) <= limit);
        }
    }
}
