//! Ollama's own chat API, since only that can set the size of the context.

use hive_core::{Effort, Media, Usage};
use serde_json::{Value, json};

use super::{chat, with_fields, without_empty};
use crate::provider::answer::{Answer, Fields, Part, append, count, items, text_of};
use crate::provider::outgoing::{Content, Outgoing, ToolResult, Turn};

/// Ollama's own default is 4,096 on most machines, which one skill can fill.
const MIN_CONTEXT_TOKENS: usize = 32_768;
const ANSWER_TOKENS: usize = 4096;

pub(super) fn body(request: &Outgoing) -> Value {
    let mut messages = Vec::new();
    if !request.prompt.system.is_empty() {
        messages.push(json!({ "role": "system", "content": request.prompt.system }));
    }
    for turn in &request.turns {
        match turn {
            Turn::User(content) => messages.push(user(content)),
            Turn::Assistant { parts, .. } => messages.push(assistant(parts)),
            Turn::Results(results) => messages.extend(tool_messages(results)),
        }
    }
    without_empty(json!({
        "model": request.provider.name,
        "messages": messages,
        "tools": request.tools.iter().map(chat::tool).collect::<Value>(),
        "stream": request.attempt.is_streamed,
        "think": request.settings.reasoning_effort.map(think),
        // By default Ollama drops what does not fit, in silence. Refused, Hive knows what may go.
        "truncate": false,
        "shift": false,
        "options": without_empty(json!({
            "num_ctx": request.settings.context_tokens.unwrap_or_else(|| context_for(request)),
            "num_predict": request.settings.max_tokens,
            "temperature": request.settings.temperature,
        })),
    }))
}

/// A context takes memory, and another size loads the model again. So it grows only by doubling.
fn context_for(request: &Outgoing) -> usize {
    let answer = request.settings.max_tokens.map_or(ANSWER_TOKENS, |tokens| tokens as usize);
    // Clients send a limit far above any answer, which must not cost the server its memory.
    let answer = answer.min(MIN_CONTEXT_TOKENS);
    // The model's own vocabulary may need more tokens than the one that Hive counts with.
    let prompt = hive_route::prompt_tokens(request.prompt) * 5 / 4;
    (prompt + answer).next_power_of_two().max(MIN_CONTEXT_TOKENS)
}

fn think(effort: Effort) -> Value {
    match effort {
        Effort::None => false.into(),
        effort => json!(effort.clamp(Effort::Low, Effort::High)),
    }
}

fn user(content: &Content) -> Value {
    let images: Vec<String> = content.media.iter().map(Media::base64).collect();
    without_empty(json!({ "role": "user", "content": content.text, "images": images }))
}

fn assistant(parts: &[Part]) -> Value {
    let text: String = parts.iter().filter_map(Part::text).collect();
    let mut message = json!({ "role": "assistant", "content": text });
    let mut calls = Vec::new();
    for part in parts {
        match part {
            Part::Call { call, .. } => {
                let function = json!({ "name": call.name, "arguments": call.arguments });
                calls.push(json!({ "id": call.id, "function": function }));
            }
            Part::Reasoning(fields) => message = with_fields(message, fields),
            Part::Text { .. } => {}
        }
    }
    message["tool_calls"] = calls.into();
    without_empty(message)
}

/// One message for each result. Not every model's template shows a tool's images, so they follow.
fn tool_messages(results: &[ToolResult]) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut media = Vec::new();
    for ToolResult { id, name, content, .. } in results {
        messages.push(
            json!({ "role": "tool", "tool_call_id": id, "tool_name": name, "content": content.text }),
        );
        media.extend_from_slice(&content.media);
    }
    if !media.is_empty() {
        messages.push(user(&chat::from_tools(media)));
    }
    messages
}

pub(super) fn read(document: &Value, answer: &mut Answer) {
    let message = &document["message"];
    answer.has_begun |= message.is_object();
    if let Some(thinking) = message["thinking"].as_str()
        && let Some(fields) = answer.reasoning(0)
    {
        append(fields.entry("thinking").or_insert(Value::Null), thinking);
    }
    answer.add_text(text_of(&message["content"]), Fields::new());
    for call in items(&message["tool_calls"]) {
        let function = &call["function"];
        let call = [&call["id"], &function["name"], &function["arguments"]];
        answer.start_call(None, call, Fields::new());
    }
    if document["done"] == true {
        let (sent, written) = (&document["prompt_eval_count"], &document["eval_count"]);
        answer.usage = Usage::new(count(sent), 0, count(written));
        answer.stop(&document["done_reason"]);
        answer.is_whole = true;
    }
}
