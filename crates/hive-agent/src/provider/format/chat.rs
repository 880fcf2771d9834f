//! OpenAI's Chat Completions, and the ways in which those who copy it differ.

use hive_core::{Effort, Media, ToolSpec, Usage};
use serde_json::{Value, json};

use super::gemini::NO_SIGNATURE;
use super::{data_url, with_fields, without_empty};
use crate::provider::answer::{Answer, Fields, Part, append, count, field, items, text_of};
use crate::provider::outgoing::{Content, GO_ON, Outgoing, ToolResult, Turn};
use crate::provider::{Provider, Vendor};

/// The number under which the reasoning is kept, since the calls have the low ones.
const REASONING: u64 = u64::MAX;

pub(super) fn body(request: &Outgoing) -> Value {
    let Provider { vendor, family, name, spec, .. } = request.provider;
    let mut messages = Vec::new();
    if !request.prompt.system.is_empty() {
        messages.push(json!({ "role": "system", "content": request.prompt.system }));
    }
    for turn in &request.turns {
        match turn {
            Turn::User(content) => messages.push(user(content, *vendor)),
            Turn::Assistant { parts, .. } => messages.push(assistant(parts, request.provider)),
            Turn::Results(results) => messages.extend(tool_messages(results, request.provider)),
        }
    }
    let mut body = json!({
        "model": name,
        "messages": messages,
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "stream": request.attempt.is_streamed,
        "temperature": request.settings.temperature,
    });
    // Mistral refuses this, and reports the usage unasked.
    if request.attempt.is_streamed && *vendor != Vendor::Mistral {
        body["stream_options"] = json!({ "include_usage": true });
    }
    // OpenAI's models that reason refuse the older name, and many other servers know no other.
    let has_new_name = matches!(vendor, Vendor::Azure | Vendor::Groq)
        || *vendor == Vendor::OpenAi && (family.is_openai() || !spec.has_base_url());
    body[if has_new_name { "max_completion_tokens" } else { "max_tokens" }] =
        json!(request.settings.max_tokens);
    match (vendor, request.settings.reasoning_effort) {
        (_, None) => {}
        (Vendor::OpenRouter, effort) => body["reasoning"] = json!({ "effort": effort }),
        (_, Some(Effort::None)) if vendor.has_thinking_switch() => {
            body["thinking"] = json!({ "type": "disabled" });
        }
        (_, effort) => body["reasoning_effort"] = json!(effort),
    }
    // OpenRouter's other providers cache unasked.
    if *vendor == Vendor::OpenRouter && family.is("anthropic/") {
        body["cache_control"] = json!({ "type": "ephemeral" });
    }
    without_empty(body)
}

pub(super) fn tool(tool: &ToolSpec) -> Value {
    json!({ "type": "function", "function": tool })
}

fn user(content: &Content, vendor: Vendor) -> Value {
    if content.media.is_empty() {
        return json!({ "role": "user", "content": content.text });
    }
    let mut parts: Vec<_> = content.media.iter().map(|media| media_part(media, vendor)).collect();
    parts.push(json!({ "type": "text", "text": content.text }));
    json!({ "role": "user", "content": parts })
}

fn media_part(media: &Media, vendor: Vendor) -> Value {
    let url = data_url(media);
    if media.is_image() {
        json!({ "type": "image_url", "image_url": { "url": url } })
    } else if vendor == Vendor::Mistral {
        json!({ "type": "document_url", "document_url": url })
    } else {
        json!({ "type": "file", "file": { "filename": media.name(), "file_data": url } })
    }
}

fn assistant(parts: &[Part], provider: &Provider) -> Value {
    let text: String = parts.iter().filter_map(Part::text).collect();
    let mut message = json!({ "role": "assistant", "content": text });
    // DeepSeek wants the field in every turn, also in one that another model wrote.
    if provider.vendor == Vendor::DeepSeek
        || provider.vendor == Vendor::OpenAi && provider.family.is("deepseek")
    {
        message["reasoning_content"] = "".into();
    }
    // Kimi wants it beside each tool call, and takes an empty one for none.
    if provider.vendor.is_kimi() && parts.iter().any(|part| matches!(part, Part::Call { .. })) {
        message["reasoning_content"] = " ".into();
    }
    let mut calls = Vec::new();
    for part in parts {
        match part {
            Part::Call { call, extra } => {
                let function =
                    json!({ "name": call.name, "arguments": call.arguments.to_string() });
                let call = json!({ "id": call.id, "type": "function", "function": function });
                calls.push(with_fields(call, extra));
            }
            // Mistral has it in the content, before the text.
            Part::Reasoning(chunk) if chunk.contains_key("thinking") => {
                let mut chunk = chunk.clone();
                chunk["thinking"] = json!([{ "type": "text", "text": chunk["thinking"] }]);
                let answer = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
                message["content"] =
                    [chunk.into()].into_iter().chain(answer).collect::<Vec<Value>>().into();
            }
            // Groq refuses it.
            Part::Reasoning(fields) if provider.vendor != Vendor::Groq => {
                message = with_fields(message, fields);
            }
            _ => {}
        }
    }
    if provider.vendor == Vendor::OpenAi
        && provider.family.is("gemini")
        && let Some(first) = calls.first_mut().filter(|call| call["extra_content"].is_null())
    {
        first["extra_content"] = json!({ "google": { "thought_signature": NO_SIGNATURE } });
    }
    message["tool_calls"] = calls.into();
    without_empty(message)
}

/// A tool's message holds only text, so its images follow in one from the user.
fn tool_messages(results: &[ToolResult], provider: &Provider) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut media = Vec::new();
    for ToolResult { id, content, .. } in results {
        messages.push(json!({ "role": "tool", "tool_call_id": id, "content": content.text }));
        media.extend_from_slice(&content.media);
    }
    if !media.is_empty() {
        // Mistral's models refuse a user's message straight after a tool's.
        if provider.vendor == Vendor::Mistral || provider.family.is("stral") {
            messages.push(json!({ "role": "assistant", "content": GO_ON }));
        }
        messages.push(user(&from_tools(media), provider.vendor));
    }
    messages
}

pub(super) fn from_tools(media: Vec<Media>) -> Content {
    let names: Vec<&str> = media.iter().map(Media::name).collect();
    Content { text: format!("These are from the tools' results: {}", json!(names)), media }
}

pub(super) fn read(document: &Value, answer: &mut Answer) {
    let usage = [&document["usage"], &document["x_groq"]["usage"]];
    if let Some(usage) = usage.into_iter().find(|usage| usage.is_object()) {
        let cached = count(&usage["prompt_tokens_details"]["cached_tokens"]);
        answer.usage = Usage::new(
            count(&usage["prompt_tokens"]),
            cached.max(count(&usage["prompt_cache_hit_tokens"])),
            count(&usage["completion_tokens"]),
        );
    }
    let Some(choice) = document["choices"].get(0) else { return };
    let delta = choice.get("delta").filter(|delta| delta.is_object());
    let message = delta.unwrap_or(&choice["message"]);
    answer.has_begun = true;
    read_reasoning(message, answer);
    answer.add_text(text_of(&message["content"]), Fields::new());
    // Mistral's models that reason answer with a list.
    for chunk in items(&message["content"]).iter().filter(|chunk| chunk["type"] == "text") {
        answer.add_text(text_of(&chunk["text"]), Fields::new());
    }
    answer.add_text(text_of(&message["refusal"]), Fields::new());
    for call in items(&message["tool_calls"]) {
        read_call(call, delta.is_some(), answer);
    }
    answer.stop(&choice["finish_reason"]);
}

fn read_call(call: &Value, is_delta: bool, answer: &mut Answer) {
    let Value::Object(function) = &call["function"] else { return };
    let [name, arguments] = ["name", "arguments"].map(|key| function.get(key).unwrap_or_default());
    let (id, index) = (text_of(&call["id"]), call["index"].as_u64().unwrap_or(0));
    // Some servers give every call the same number, so another id or a second name starts a call too.
    if is_delta && let Some(Part::Call { call: open, extra }) = answer.part(index) {
        let is_same = if id.is_empty() { text_of(name).is_empty() } else { id == open.id };
        if is_same || text_of(name).is_empty() {
            extra.extend(field(call, "extra_content"));
            return answer.append(index, text_of(arguments));
        }
    }
    answer.start_call(Some(index), [&call["id"], name, arguments], field(call, "extra_content"));
}

/// Keeps the fields that their servers want back. A plain `reasoning` is not one.
fn read_reasoning(message: &Value, answer: &mut Answer) {
    if let Some(text) = message["reasoning_content"].as_str()
        && let Some(fields) = answer.reasoning(REASONING)
    {
        append(fields.entry("reasoning_content").or_insert(Value::Null), text);
    }
    for chunk in items(&message["content"]).iter().filter(|chunk| chunk["type"] == "thinking") {
        let Some(fields) = answer.reasoning(REASONING) else { continue };
        fields.extend(field(chunk, "type").into_iter().chain(field(chunk, "signature")));
        let text: String =
            items(&chunk["thinking"]).iter().map(|it| text_of(&it["text"])).collect();
        append(fields.entry("thinking").or_insert(Value::Null), &text);
    }
    for detail in items(&message["reasoning_details"]) {
        if let Some(fields) = answer.reasoning(REASONING)
            && let Value::Array(details) = fields.entry("reasoning_details").or_insert(json!([]))
        {
            add_detail(details, detail);
        }
    }
}

/// OpenRouter streams a block's text in pieces, and its signature last.
fn add_detail(details: &mut Vec<Value>, detail: &Value) {
    let continues = |last: &&mut Value| {
        detail["type"] != "reasoning.encrypted"
            && ["type", "index"].iter().all(|key| last[key] == detail[key])
            && text_of(&last["signature"]).is_empty()
    };
    let (Some(Value::Object(last)), Value::Object(more)) =
        (details.last_mut().filter(continues), detail)
    else {
        return details.push(detail.clone());
    };
    for (key, value) in more.iter().filter(|(_, value)| !value.is_null()) {
        let own = last.entry(key).or_insert(Value::Null);
        if key == "text" || key == "summary" {
            append(own, text_of(value));
        } else {
            own.clone_from(value);
        }
    }
}
