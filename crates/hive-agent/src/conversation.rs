//! The loop's decisions, as a state machine with no I/O.

use std::collections::HashSet;

use hive_core::{
    Ending, Message, Mode, Outcome, Prompt, Reply, Schema, ToolCall, ToolChoice, ToolReply,
    ToolSpec, ToolUse,
};
use hive_route::Transcript;
use serde_json::Value;

/// How often a model is told that its answer does not fit the schema, or that its calls were cut short.
const MAX_CORRECTIONS: usize = 2;
const CALL_CUT_SHORT: &str = "Error: your answer was cut short at the token limit or by a filter, so \
    this call was not run. Send less at once, such as a long file in parts.";

#[derive(Clone)]
pub(crate) struct Conversation {
    transcript: Transcript,
    rules: Rules,
    steps: usize,
    corrections: usize,
    /// How many steps in a row were cut short in their calls.
    cut_steps: usize,
    /// This step's calls, until each has its result.
    pending: Vec<(ToolCall, Option<ToolReply>)>,
    outcome: Option<Outcome>,
    tool_uses: Vec<ToolUse>,
    /// The warnings that have been given.
    warned: HashSet<String>,
}

#[derive(Clone)]
pub(crate) struct Rules {
    pub(crate) max_steps: usize,
    pub(crate) context_tokens: usize,
    pub(crate) output: Option<Schema>,
    /// The tools of which one must be called to end the turn, if any.
    pub(crate) required_tools: Vec<String>,
}

/// What the driver must do now.
pub(crate) enum Next {
    AskModel,
    RunTools(Vec<ToolCall>),
    Finish(Box<Outcome>),
}

impl Conversation {
    pub(crate) fn new(transcript: Transcript, rules: Rules) -> Self {
        Self {
            transcript,
            rules,
            steps: 0,
            corrections: 0,
            cut_steps: 0,
            pending: Vec::new(),
            outcome: None,
            tool_uses: Vec::new(),
            warned: HashSet::new(),
        }
    }

    pub(crate) fn next(&mut self) -> Next {
        match self.outcome.take() {
            Some(outcome) => Next::Finish(outcome.into()),
            None if self.pending.is_empty() => Next::AskModel,
            None => Next::RunTools(self.pending.iter().map(|it| it.0.clone()).collect()),
        }
    }

    pub(crate) fn surely_fits(&self, tools: &[ToolSpec]) -> bool {
        self.transcript.surely_fits(tools, self.rules.context_tokens)
    }

    pub(crate) fn prompt(&mut self, tools: Vec<ToolSpec>) -> Prompt {
        self.transcript.fit(&tools, self.rules.context_tokens);
        self.transcript.prompt(tools)
    }

    /// After a correction, leaves the model no choice. Doing so at once would keep it from the skills.
    pub(crate) fn insist(&self, prompt: &mut Prompt, schema: Option<&Value>) {
        let required = &self.rules.required_tools;
        if self.corrections == 0 {
            return;
        }
        if required.is_empty() {
            prompt.answer_schema = schema.cloned();
            prompt.tool_choice = ToolChoice::None;
        } else if self.corrections == MAX_CORRECTIONS
            && prompt.tools.iter().any(|tool| required.contains(&tool.name))
        {
            // Some local servers take only this form. It comes last, since it costs the prompt's cache.
            prompt.tools.retain(|tool| required.contains(&tool.name));
            prompt.tool_choice = ToolChoice::Required;
        }
    }

    pub(crate) fn cost(&mut self, tools: &[ToolSpec]) -> u64 {
        self.transcript.cost(tools) as u64
    }

    /// Makes the prompt smaller after the model has refused it, if anything can go.
    pub(crate) fn shrink(&mut self, tools: &[ToolSpec]) -> bool {
        self.transcript.recount();
        let before = self.transcript.tokens(tools);
        self.rules.context_tokens = before / 3 * 2;
        self.transcript.fit(tools, self.rules.context_tokens);
        self.transcript.tokens(tools) < before
    }

    /// What the user has yet to be told. A model gives the same warning at each step.
    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut self.transcript.warnings);
        warnings.retain(|warning| self.warned.insert(warning.clone()));
        warnings
    }

    pub(crate) fn model_replied(&mut self, mut reply: Reply) {
        self.transcript.warnings.append(&mut reply.warnings);
        self.steps += 1;
        self.pending = reply.tool_calls.iter().map(|call| (call.clone(), None)).collect();
        let (text, cut_short) = (reply.text.clone(), reply.cut_short);
        let is_empty = text.trim().is_empty() && self.pending.is_empty();
        // Providers refuse a history with an empty turn in it.
        if !is_empty {
            self.transcript.push(Message::Assistant(reply));
        }
        self.cut_steps = if cut_short { self.cut_steps + 1 } else { 0 };
        let end = |ending, text: &str| Some(Outcome::new(Mode::Model, ending, text));
        let is_last_step = self.steps >= self.rules.max_steps;
        self.outcome = if self.pending.is_empty() {
            match (is_empty, cut_short) {
                (true, _) => end(Ending::CutShort, "The model stopped without an answer."),
                (false, true) => end(Ending::CutShort, &text),
                (false, false) => self.judge(&text),
            }
        } else if cut_short {
            // Arguments that break off can still be valid JSON, such as half of a file.
            for position in 0..self.pending.len() {
                self.tool_replied(position, ToolReply::failure(CALL_CUT_SHORT));
            }
            let gives_up = is_last_step || self.cut_steps > MAX_CORRECTIONS;
            let text =
                if text.trim().is_empty() { "The model's tool call was cut short." } else { &text };
            end(Ending::CutShort, text).filter(|_| gives_up)
        } else {
            // At the last step no model would see the results, so the tools are not run.
            let text = format!("The model had not answered after {} steps.", self.steps);
            end(Ending::OutOfSteps, &text).filter(|_| is_last_step)
        };
    }

    /// The outcome for an answer, unless the model gets another try.
    fn judge(&mut self, text: &str) -> Option<Outcome> {
        let answered = Outcome::new(Mode::Model, Ending::Answered, text);
        if !self.rules.required_tools.is_empty() {
            let names = self.rules.required_tools.join(" or ");
            return self
                .correct(&format!("is no call of {names}"), "Answer again, with such a call.");
        }
        let Some(schema) = &self.rules.output else { return Some(answered) };
        let fault = match json_in(text) {
            Ok(value) => match schema.check(&value) {
                Ok(()) => return Some(answered.with_value(value)),
                Err(fault) => format!("does not fit the schema: {}", fault.message()),
            },
            Err(fault) => format!("is not JSON: {fault}"),
        };
        self.correct(&fault, "Answer again, with the JSON alone.")
    }

    fn correct(&mut self, fault: &str, order: &str) -> Option<Outcome> {
        if self.corrections == MAX_CORRECTIONS || self.steps >= self.rules.max_steps {
            return Some(Outcome::new(
                Mode::Model,
                Ending::InvalidOutput,
                format!("The model's answer {fault}"),
            ));
        }
        self.corrections += 1;
        self.transcript.push(Message::User(format!("Your answer {fault}\n{order}")));
        None
    }

    pub(crate) fn is_at_first_step(&self) -> bool {
        self.steps == 0
    }

    pub(crate) fn last_text(&self) -> &str {
        self.transcript.last().map_or("", Message::text)
    }

    /// Results come in any order, and the model sees them in that of its calls.
    pub(crate) fn tool_replied(&mut self, position: usize, reply: ToolReply) {
        self.pending[position].1 = Some(reply);
        if self.pending.iter().all(|(_, reply)| reply.is_some()) {
            self.record_results();
        }
    }

    fn record_results(&mut self) {
        self.tool_uses.extend(finished(&self.pending));
        push_results(&mut self.transcript, std::mem::take(&mut self.pending));
    }

    /// The messages that a later turn can follow, if this one ended now.
    pub(crate) fn record(&self) -> Transcript {
        let mut transcript = self.transcript.clone();
        push_results(&mut transcript, self.pending.clone());
        transcript.abridge_request(self.rules.context_tokens);
        // Some providers refuse a user's message that does not follow the model's.
        if !matches!(transcript.last(), Some(Message::Assistant(_))) {
            transcript.push(Message::Assistant(Reply::say("(The run ended with no answer.)")));
        }
        transcript
    }

    pub(crate) fn into_tool_uses(mut self) -> Vec<ToolUse> {
        self.tool_uses.extend(finished(&self.pending));
        self.tool_uses
    }
}

fn finished(calls: &[(ToolCall, Option<ToolReply>)]) -> impl Iterator<Item = ToolUse> {
    calls.iter().filter_map(|(call, reply)| Some(ToolUse::new(call.clone(), reply.clone()?)))
}

fn push_results(transcript: &mut Transcript, calls: Vec<(ToolCall, Option<ToolReply>)>) {
    const UNFINISHED: &str =
        "Error: the run ended before this call did; if it had begun, it may have had its effect";
    for (call, reply) in calls {
        transcript
            .push(Message::Tool(call, reply.unwrap_or_else(|| ToolReply::failure(UNFINISHED))));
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

    fn transcript(earlier: Vec<Message>, message: &str) -> Transcript {
        Transcript::new(String::new(), earlier, vec![Message::User(message.into())])
    }

    fn record(conversation: Conversation) -> (Vec<Message>, Vec<ToolUse>) {
        (conversation.record().prompt(Vec::new()).messages, conversation.into_tool_uses())
    }

    #[test]
    fn a_message_that_fills_the_context_does_not_cost_the_history() {
        let earlier = vec![Message::User("first".into()), Message::Assistant(Reply::say("ok"))];
        let rules =
            Rules { max_steps: 1, context_tokens: 200, output: None, required_tools: Vec::new() };
        let mut conversation = Conversation::new(transcript(earlier, &"word ".repeat(500)), rules);
        assert_eq!(conversation.prompt(Vec::new()).messages.len(), 1);
        let (messages, _) = record(conversation);
        assert_eq!((messages[0].text(), messages[2].text().chars().count()), ("first", 400));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_model_is_bounded_and_hears_of_every_call(
            calls_by_step in prop::collection::vec(0..4_usize, 8),
            max_steps in 1..=8_usize,
        ) {
            let rules = Rules { max_steps, context_tokens: 1000, output: None, required_tools: Vec::new() };
            let mut conversation = Conversation::new(transcript(Vec::new(), "go"), rules);
            let (mut steps, mut asked_for) = (0, 0);
            let results = |messages: &[Message]| messages.iter().filter(|it| matches!(it, Message::Tool(..))).count();
            let outcome = loop {
                match conversation.next() {
                    Next::AskModel => {
                        prop_assert_eq!(results(&conversation.prompt(Vec::new()).messages), asked_for);
                        let mut reply = Reply::say("text");
                        for _ in 0..calls_by_step[steps] {
                            reply = reply.and_call("t", json!({}));
                        }
                        conversation.model_replied(reply);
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
            let (messages, tool_uses) = record(conversation);
            prop_assert_eq!(tool_uses.len(), calls_by_step[..steps - 1].iter().sum::<usize>());
            prop_assert_eq!(results(&messages), asked_for);
            prop_assert!(matches!(messages.last(), Some(Message::Assistant(_))));
        }

        #[test]
        fn a_long_history_loses_whole_turns_from_its_start(
            turns in prop::collection::vec((1..80_usize, 0..3_usize), 0..12),
            limit in 20..600_usize,
        ) {
            let mut earlier = Vec::new();
            for (words, calls) in turns {
                let mut reply = Reply::say("ok");
                for _ in 0..calls {
                    reply = reply.and_call("t", json!({}));
                }
                let results = reply.tool_calls.clone().into_iter().map(|it| Message::Tool(it, ToolReply::success("result")));
                earlier.extend([Message::User("word ".repeat(words)), Message::Assistant(reply)].into_iter().chain(results));
            }
            let whole = transcript(earlier, "now");
            let rules = Rules { max_steps: 1, context_tokens: limit, output: None, required_tools: Vec::new() };
            let mut conversation = Conversation::new(whole.clone(), rules);
            let (sent, prompt) = (conversation.prompt(Vec::new()), whole.prompt(Vec::new()));
            prop_assert!(conversation.transcript.tokens(&[]) <= limit);
            prop_assert!(prompt.messages.ends_with(&sent.messages) && matches!(sent.messages[0], Message::User(_)));
            prop_assert_eq!(sent == prompt, whole.tokens(&[]) <= limit);
        }
    }
}
