//! Anthropic's Messages API.

use hive_core::{Effort, Media, ToolSpec, Usage};
use serde_json::{Value, json};

use super::{with_fields, without_empty};
use crate::provider::Family;
use crate::provider::answer::{Answer, Fields, Part, append, count, items, text_of};
use crate::provider::outgoing::{Content, Outgoing, ToolResult, Turn};

const MIN_THINKING_TOKENS: u32 = 1024;

pub(super) fn body(request: &Outgoing) -> Value {
    let family = &request.provider.family;
    let mut messages: Vec<Value> = request.turns.iter().map(message).collect();
    // The mark on the system prompt serves other runs, and the one on the last block the next step.
    let cached = json!({ "type": "ephemeral" });
    let blocks = messages.last_mut().and_then(|last| last["content"].as_array_mut());
    if let Some(Value::Object(last)) = blocks.and_then(|blocks| blocks.last_mut()) {
        last.insert("cache_control".into(), cached.clone());
    }
    let system = Some(&request.prompt.system).filter(|system| !system.is_empty());
    let max_tokens = request.settings.max_tokens.unwrap_or(longest_answer(family));
    let body = without_empty(json!({
        "model": request.provider.name,
        "max_tokens": max_tokens,
        "system": system.map(|text| json!([{ "type": "text", "text": text, "cache_control": cached }])),
        "messages": messages,
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "stream": request.attempt.is_streamed,
        "temperature": request.settings.temperature,
    }));
    with_fields(body, &thinking(family, request.settings.reasoning_effort, max_tokens))
}

/// The most that the model may be asked for, up to 64,000.
pub(super) fn longest_answer(family: &Family) -> u32 {
    if family.is_before("claude", (3, 5)) {
        4096
    } else if family.is_before("claude", (3, 7)) {
        8192
    } else if family.is("opus") && family.is_before("claude", (4, 5)) {
        32_000
    } else {
        64_000
    }
}

/// The fields that ask Claude for this effort. Each generation has its own way.
pub(super) fn thinking(family: &Family, effort: Option<Effort>, max_tokens: u32) -> Fields {
    let can_stop =
        family.is_before("claude", (5, 1)) && !family.is("fable") && !family.is("mythos");
    let fields = match effort {
        None => return Fields::new(),
        Some(Effort::None) if can_stop => json!({ "thinking": { "type": "disabled" } }),
        // The budget must be less than the whole answer's.
        Some(_) if family.is_before("claude", (4, 6)) && max_tokens <= MIN_THINKING_TOKENS => {
            return Fields::new();
        }
        Some(effort) if family.is_before("claude", (4, 6)) => {
            let budget = effort.thinking_tokens().min(max_tokens / 2).max(MIN_THINKING_TOKENS);
            json!({ "thinking": { "type": "enabled", "budget_tokens": budget } })
        }
        Some(effort) => {
            let lacks_it = effort == Effort::XHigh && family.is_before("claude", (4, 7));
            let effort = if lacks_it { Effort::High } else { effort.max(Effort::Low) };
            json!({ "thinking": { "type": "adaptive" }, "output_config": { "effort": effort } })
        }
    };
    fields.as_object().cloned().unwrap_or_default()
}

fn tool(ToolSpec { name, description, parameters, .. }: &ToolSpec) -> Value {
    json!({ "name": name, "description": description, "input_schema": parameters })
}

fn message(turn: &Turn) -> Value {
    let (role, content): (_, Value) = match turn {
        Turn::User(content) => ("user", blocks(content)),
        Turn::Assistant { parts, .. } => ("assistant", parts.iter().filter_map(block).collect()),
        Turn::Results(results) => ("user", results.iter().map(result).collect()),
    };
    json!({ "role": role, "content": content })
}

fn blocks(content: &Content) -> Value {
    let text = json!({ "type": "text", "text": content.text });
    content.media.iter().map(media_block).chain([text]).collect()
}

fn media_block(media: &Media) -> Value {
    let source =
        json!({ "type": "base64", "media_type": media.media_type(), "data": media.base64() });
    json!({ "type": if media.is_image() { "image" } else { "document" }, "source": source })
}

fn block(part: &Part) -> Option<Value> {
    Some(match part {
        Part::Text { text, .. } if text.trim().is_empty() => return None,
        Part::Text { text, .. } => json!({ "type": "text", "text": text }),
        Part::Call { call, .. } => {
            json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments })
        }
        // Thinking that was cut short has no signature.
        Part::Reasoning(block) if block.get("signature").is_some_and(|it| it == "") => return None,
        Part::Reasoning(block) => block.clone().into(),
    })
}

fn result(ToolResult { id, content, failed, .. }: &ToolResult) -> Value {
    let is_text = content.media.is_empty();
    let content = if is_text { content.text.clone().into() } else { blocks(content) };
    // An error may hold only text.
    let is_error = (*failed && is_text).then_some(true);
    without_empty(
        json!({ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error }),
    )
}

pub(super) fn read(document: &Value, answer: &mut Answer) {
    let index = document["index"].as_u64().unwrap_or(0);
    match text_of(&document["type"]) {
        "message_start" => read_usage(&document["message"]["usage"], answer),
        "content_block_start" => read_block(index, &document["content_block"], answer),
        "content_block_delta" => read_delta(index, &document["delta"], answer),
        "message_delta" => {
            read_usage(&document["usage"], answer);
            answer.stop(&document["delta"]["stop_reason"]);
        }
        "message_stop" => answer.is_whole = true,
        _ if document["content"].is_array() => {
            answer.has_begun = true;
            for (block, index) in items(&document["content"]).iter().zip(0..) {
                read_block(index, block, answer);
            }
            read_usage(&document["usage"], answer);
            answer.stop(&document["stop_reason"]);
        }
        _ => {}
    }
}

fn read_block(index: u64, block: &Value, answer: &mut Answer) {
    match (text_of(&block["type"]), block.as_object()) {
        ("text", _) => {
            let text = text_of(&block["text"]).to_owned();
            answer.start(Some(index), Part::Text { text, extra: Fields::new() });
        }
        ("tool_use", _) => {
            let call = [&block["id"], &block["name"], &block["input"]];
            answer.start_call(Some(index), call, Fields::new());
        }
        ("thinking" | "redacted_thinking", Some(fields)) => {
            answer.start(Some(index), Part::Reasoning(fields.clone()));
        }
        _ => {}
    }
}

fn read_delta(index: u64, delta: &Value, answer: &mut Answer) {
    for key in ["thinking", "signature"] {
        if let (Some(more), Some(Part::Reasoning(block))) =
            (delta[key].as_str(), answer.part(index))
        {
            append(block.entry(key).or_insert(Value::Null), more);
        }
    }
    answer.append(index, text_of(&delta["text"]));
    if matches!(answer.part(index), Some(Part::Call { .. })) {
        answer.append(index, text_of(&delta["partial_json"]));
    }
}

/// The counts are running totals, and a later event may leave some out.
fn read_usage(usage: &Value, answer: &mut Answer) {
    let cached = count(&usage["cache_read_input_tokens"]);
    let sent =
        count(&usage["input_tokens"]) + count(&usage["cache_creation_input_tokens"]) + cached;
    let known = answer.usage;
    answer.usage = Usage::new(
        sent.max(known.prompt_tokens),
        cached.max(known.cached_tokens),
        count(&usage["output_tokens"]).max(known.completion_tokens),
    );
}
