//! OpenAI's Responses API. Nothing is stored at the provider, so each request holds the whole conversation.

use hive_core::{Media, ToolSpec, Usage};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::{below, chat, data_url, with_fields, without_empty};
use crate::provider::answer::{Answer, Fields, Part, count, field, items, text_of};
use crate::provider::outgoing::{Content, Outgoing, ToolResult, Turn};
use crate::provider::{Provider, Vendor};

/// The first of Azure's dated versions that has this API.
const FIRST_AZURE_VERSION: &str = "2025-03-01";

pub(super) fn url(request: &Outgoing) -> Url {
    let Provider { endpoint, vendor, .. } = request.provider;
    let mut base = endpoint.clone();
    // Azure has no such path under a deployment.
    if *vendor == Vendor::Azure
        && let Some((root, _)) = endpoint.path().split_once("/deployments/")
    {
        let version = endpoint.query_pairs().find(|(key, _)| key == "api-version");
        if version.is_some_and(|(_, version)| &*version >= FIRST_AZURE_VERSION) {
            base.set_path(root);
        } else {
            base.set_path(&format!("{root}/v1"));
            base.set_query(None);
        }
    }
    below(&base, &["responses"])
}

pub(super) fn body(request: &Outgoing) -> Value {
    let Provider { name, family, spec, .. } = request.provider;
    let (system, effort) = (&request.prompt.system, request.settings.reasoning_effort);
    // A model that Hive sent here by its name, or by its refusal, is OpenAI's.
    let is_openai = family.is_openai() || spec.api.is_none();
    let mut input = Vec::new();
    for turn in &request.turns {
        match turn {
            Turn::User(said) => input.push(json!({ "role": "user", "content": content(said) })),
            Turn::Assistant { parts, .. } => input.extend(assistant(parts)),
            Turn::Results(results) => input.extend(outputs(results, is_openai)),
        }
    }
    // A model that does not reason refuses the question. One that needs this API does reason.
    let reasons = family.is_openai_reasoner() || spec.api.is_none() || effort.is_some();
    without_empty(json!({
        "model": name,
        "instructions": Some(system).filter(|system| !system.is_empty()),
        "input": input,
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "stream": request.attempt.is_streamed,
        "store": false,
        "include": reasons.then_some(["reasoning.encrypted_content"]),
        // Requests with the same key go to the same cache.
        "prompt_cache_key": hex::encode(&Sha256::digest(system)[..16]),
        "max_output_tokens": request.settings.max_tokens,
        "temperature": request.settings.temperature,
        "reasoning": effort.map(|effort| json!({ "effort": effort })),
    }))
}

/// Strict mode, which is the default here, would make every optional argument required.
fn tool(ToolSpec { name, description, parameters, .. }: &ToolSpec) -> Value {
    json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false })
}

fn content(content: &Content) -> Value {
    if content.media.is_empty() {
        return content.text.clone().into();
    }
    let text = json!({ "type": "input_text", "text": content.text });
    content.media.iter().map(media_part).chain([text]).collect()
}

/// Other servers take only text as an output, so there the media follow in a message from the user.
fn outputs(results: &[ToolResult], is_openai: bool) -> Vec<Value> {
    let mut items = Vec::new();
    let mut media = Vec::new();
    for ToolResult { id, content: own, .. } in results {
        let output = if is_openai { content(own) } else { own.text.clone().into() };
        items.push(json!({ "type": "function_call_output", "call_id": id, "output": output }));
        media.extend_from_slice(&own.media);
    }
    if !is_openai && !media.is_empty() {
        items.push(json!({ "role": "user", "content": content(&chat::from_tools(media)) }));
    }
    items
}

fn media_part(media: &Media) -> Value {
    if media.is_image() {
        json!({ "type": "input_image", "image_url": data_url(media), "detail": "auto" })
    } else {
        json!({ "type": "input_file", "filename": media.name(), "file_data": data_url(media) })
    }
}

/// Messages and calls go back without their items' ids, which would be looked up in the provider's store.
fn assistant(parts: &[Part]) -> impl Iterator<Item = Value> {
    // Reasoning that nothing follows is refused.
    let end = parts.iter().rposition(|part| !matches!(part, Part::Reasoning(_)));
    parts[..end.map_or(0, |last| last + 1)].iter().map(|part| match part {
        Part::Text { text, extra } => {
            with_fields(json!({ "type": "message", "role": "assistant", "content": text }), extra)
        }
        Part::Call { call, .. } => json!({
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments.to_string(),
        }),
        Part::Reasoning(item) => item.clone().into(),
    })
}

pub(super) fn read(document: &Value, answer: &mut Answer) {
    let index = document["output_index"].as_u64().unwrap_or(0);
    match text_of(&document["type"]) {
        "response.output_text.delta" | "response.refusal.delta" => {
            if !matches!(answer.part(index), Some(Part::Text { .. })) {
                answer.start(Some(index), Part::Text { text: String::new(), extra: Fields::new() });
            }
            answer.append(index, text_of(&document["delta"]));
        }
        "response.output_item.done" => {
            answer.has_begun = true;
            read_item(index, &document["item"], answer);
        }
        "response.completed" | "response.incomplete" => read_end(&document["response"], answer),
        _ if document["output"].is_array() => read_end(document, answer),
        _ => {}
    }
}

fn read_end(response: &Value, answer: &mut Answer) {
    // A stream has sent the items one by one.
    if !answer.has_begun {
        for (item, index) in items(&response["output"]).iter().zip(0..) {
            read_item(index, item, answer);
        }
    }
    let usage = &response["usage"];
    answer.usage = Usage::new(
        count(&usage["input_tokens"]),
        count(&usage["input_tokens_details"]["cached_tokens"]),
        count(&usage["output_tokens"]),
    );
    if response["status"] == "incomplete" {
        answer.stop(&response["status"]);
    }
    answer.has_begun = true;
    answer.is_whole = true;
}

fn read_item(index: u64, item: &Value, answer: &mut Answer) {
    match text_of(&item["type"]) {
        "message" => {
            let phase = field(item, "phase");
            if let Some(Part::Text { extra, .. }) = answer.part(index) {
                *extra = phase;
            } else {
                let texts = items(&item["content"]).iter();
                let text = texts.flat_map(|it| [text_of(&it["text"]), text_of(&it["refusal"])]);
                answer.start(None, Part::Text { text: text.collect(), extra: phase });
            }
        }
        "function_call" => {
            let call = [&item["call_id"], &item["name"], &item["arguments"]];
            answer.start_call(None, call, Fields::new());
        }
        // Without its content, an item only points into the provider's store.
        "reasoning"
            if !text_of(&item["encrypted_content"]).is_empty()
                || !items(&item["content"]).is_empty() =>
        {
            let kept = ["type", "id", "summary", "content", "encrypted_content"];
            answer
                .start(None, Part::Reasoning(kept.iter().flat_map(|it| field(item, it)).collect()));
        }
        _ => {}
    }
}
