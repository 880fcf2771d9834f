//! The loop's decisions, as a state machine with no I/O.

use std::collections::VecDeque;

use hive_core::{
    Ending, Message, Mode, Outcome, Prompt, Reply, ToolCall, ToolReply, ToolSpec, ToolUse, Usage,
};

pub(crate) struct Conversation {
    prompt: Prompt,
    max_steps: usize,
    steps: usize,
    pending: VecDeque<ToolCall>,
    ending: Option<(Ending, String)>,
    usage: Usage,
    tool_uses: Vec<ToolUse>,
}

/// What the driver must do now.
pub(crate) enum Next {
    AskModel,
    RunTool(ToolCall),
    Finish(Outcome),
}

impl Conversation {
    pub(crate) fn new(prompt: Prompt, max_steps: usize) -> Self {
        let (steps, pending, ending, usage, tool_uses) = Default::default();
        Self { prompt, max_steps, steps, pending, ending, usage, tool_uses }
    }

    pub(crate) fn next(&mut self) -> Next {
        if let Some((ending, text)) = self.ending.take() {
            let outcome = Outcome::new(Mode::Model, ending, text).with_usage(self.usage);
            return Next::Finish(outcome.with_tool_calls(std::mem::take(&mut self.tool_uses)));
        }
        self.pending.pop_front().map_or(Next::AskModel, Next::RunTool)
    }

    pub(crate) fn prompt(&self, tools: Vec<ToolSpec>) -> Prompt {
        let mut prompt = self.prompt.clone();
        prompt.tools = tools;
        prompt
    }

    pub(crate) fn model_replied(&mut self, reply: Reply) {
        self.steps += 1;
        self.usage += reply.usage;
        self.ending = if !reply.tool_calls.is_empty() {
            // At the last step no model would see the results, so the tools are not run.
            let text = || format!("The model had not answered after {} steps.", self.steps);
            (self.steps >= self.max_steps).then(|| (Ending::OutOfSteps, text()))
        } else if reply.text.trim().is_empty() {
            Some((Ending::CutShort, "The model stopped without an answer.".into()))
        } else {
            let ending = if reply.cut_short { Ending::CutShort } else { Ending::Answered };
            Some((ending, reply.text.clone()))
        };
        self.pending = reply.tool_calls.iter().cloned().collect();
        self.prompt.messages.push(Message::Assistant(reply));
    }

    pub(crate) fn tool_replied(&mut self, call: ToolCall, reply: ToolReply) {
        self.tool_uses.push(ToolUse::new(call.clone(), reply.clone()));
        self.prompt.messages.push(Message::Tool(call, reply));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_model_is_bounded_and_hears_of_every_call(
            calls_by_step in prop::collection::vec(0..4_usize, 8),
            max_steps in 1..=8_usize,
        ) {
            let mut conversation = Conversation::new(Prompt::default(), max_steps);
            let (mut steps, mut asked_for) = (0, 0);
            let outcome = loop {
                match conversation.next() {
                    Next::AskModel => {
                        let messages = conversation.prompt(Vec::new()).messages;
                        let results = messages.iter().filter(|it| matches!(it, Message::Tool(..)));
                        prop_assert_eq!(results.count(), asked_for);
                        let calls = 0..calls_by_step[steps];
                        let mut reply = calls.fold(Reply::say("text"), |it, _| it.and_call("t", json!({})));
                        reply.usage = Usage::new(10, 0, 1);
                        asked_for += calls_by_step[steps];
                        steps += 1;
                        conversation.model_replied(reply);
                    }
                    Next::RunTool(call) => conversation.tool_replied(call, ToolReply::success("")),
                    Next::Finish(outcome) => break outcome,
                }
            };
            let answer = calls_by_step[..max_steps].iter().position(|calls| *calls == 0);
            prop_assert_eq!(steps, answer.map_or(max_steps, |step| step + 1));
            prop_assert_eq!(outcome.is_answered(), answer.is_some());
            prop_assert_eq!(outcome.tool_calls().len(), calls_by_step[..steps - 1].iter().sum::<usize>());
            prop_assert_eq!(outcome.usage().total_tokens, 11 * steps as u64);
        }
    }
}
