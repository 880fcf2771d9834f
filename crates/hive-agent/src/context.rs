//! Keeps a prompt within a number of tokens.

use hive_core::text::abridge;
use hive_core::{Message, Prompt};
use hive_route::count_tokens;

/// The characters that are kept of a text for which there is no room.
pub(crate) const SHORT_TEXT: usize = 400;

/// Leaves out the oldest turns before the one that starts at `current`, and then shortens that
/// turn's oldest results. Gives what was left out.
pub(crate) fn fit(prompt: &mut Prompt, current: usize, limit: usize) -> Vec<Message> {
    // A token is at least a byte.
    if size(prompt, str::len) <= limit {
        return Vec::new();
    }
    let mut total = size(prompt, count_tokens);
    if total <= limit {
        return Vec::new();
    }
    // With room to spare, so that the prompt's start holds still for some turns.
    let (goal, mut dropped) = (limit / 4 * 3, 0);
    while dropped < current
        && (total > goal || !matches!(prompt.messages[dropped], Message::User(_)))
    {
        total -= weigh(&prompt.messages[dropped], count_tokens);
        dropped += 1;
    }
    let dropped = prompt.messages.drain(..dropped).collect();
    for message in &mut prompt.messages {
        if let Message::Tool(call, reply) = message
            && total > goal
            && call.name != crate::skill_tools::ACTIVATE
        {
            let tokens = count_tokens(&reply.text);
            let room =
                reply.text.chars().count() * tokens.saturating_sub(total - goal) / tokens.max(1);
            let short = abridge(&reply.text, room.max(SHORT_TEXT)).into_owned();
            total = total + count_tokens(&short) - tokens;
            reply.text = short;
        }
    }
    dropped
}

pub(crate) fn size(prompt: &Prompt, measure: fn(&str) -> usize) -> usize {
    let tools = prompt
        .tools
        .iter()
        .map(|it| measure(&it.description) + measure(&it.parameters.to_string()));
    let messages = prompt.messages.iter().map(|it| weigh(it, measure));
    measure(&prompt.system) + tools.chain(messages).sum::<usize>()
}

fn weigh(message: &Message, measure: fn(&str) -> usize) -> usize {
    let calls = if let Message::Assistant(reply) = message { &reply.tool_calls[..] } else { &[] };
    measure(message.text())
        + calls.iter().map(|it| measure(&it.arguments.to_string())).sum::<usize>()
}
