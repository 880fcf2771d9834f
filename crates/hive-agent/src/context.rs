//! Keeps a prompt within a number of tokens.

use hive_core::text::abridge;
use hive_core::{Message, Prompt};
use hive_route::count_tokens;

/// What is kept of a tool's result once there is no room for it.
const SHORT_RESULT: usize = 400;

/// Leaves out the oldest turns before the one that starts at `current`, and then shortens that
/// turn's oldest results. Gives that turn's new start.
pub(crate) fn fit(prompt: &mut Prompt, mut current: usize, limit: usize) -> usize {
    // A token is at least a byte.
    if size(prompt, str::len) <= limit {
        return current;
    }
    let mut total = size(prompt, count_tokens);
    if total <= limit {
        return current;
    }
    // With room to spare, so that the prompt's start holds still for some turns.
    let (goal, mut dropped) = (limit / 4 * 3, 0);
    while dropped < current
        && (total > goal || !matches!(prompt.messages[dropped], Message::User(_)))
    {
        total -= weigh(&prompt.messages[dropped], count_tokens);
        dropped += 1;
    }
    prompt.messages.drain(..dropped);
    current -= dropped;
    for message in &mut prompt.messages {
        if let Message::Tool(call, reply) = message
            && total > goal
            && call.name != crate::skill_tools::ACTIVATE
        {
            let short = abridge(&reply.text, SHORT_RESULT).into_owned();
            total = total + count_tokens(&short) - count_tokens(&reply.text);
            reply.text = short;
        }
    }
    current
}

pub(crate) fn size(prompt: &Prompt, measure: fn(&str) -> usize) -> usize {
    measure(&prompt.system) + prompt.messages.iter().map(|it| weigh(it, measure)).sum::<usize>()
}

fn weigh(message: &Message, measure: fn(&str) -> usize) -> usize {
    let calls = if let Message::Assistant(reply) = message { &reply.tool_calls[..] } else { &[] };
    measure(message.text())
        + calls.iter().map(|it| measure(&it.arguments.to_string())).sum::<usize>()
}
