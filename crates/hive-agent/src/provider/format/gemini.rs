//! Gemini's `generateContent`.

use hive_core::{Effort, Media, ToolSpec, Usage};
use serde_json::{Value, json};
use url::Url;

use super::{below, with_fields, without_empty};
use crate::provider::answer::{Answer, Part, count, field, items, text_of};
use crate::provider::outgoing::{Outgoing, ToolResult, Turn};
use crate::provider::{Failure, Family};

/// What Google documents for a call that another model made.
pub(super) const NO_SIGNATURE: &str = "skip_thought_signature_validator";
const SIGNATURE: &str = "thoughtSignature";

pub(super) fn url(request: &Outgoing) -> Url {
    let (name, is_streamed) = (&request.provider.name, request.attempt.is_streamed);
    let method = if is_streamed { "streamGenerateContent" } else { "generateContent" };
    let call = format!("{}:{method}", name.trim_start_matches("models/"));
    let mut url = below(&request.provider.endpoint, &["models", &call]);
    if is_streamed {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    url
}

pub(super) fn body(request: &Outgoing) -> Value {
    let family = &request.provider.family;
    let system = Some(&request.prompt.system).filter(|system| !system.is_empty());
    let tools: Vec<Value> = request.tools.iter().map(tool).collect();
    without_empty(json!({
        "systemInstruction": system.map(|text| json!({ "parts": [{ "text": text }] })),
        "contents": request.turns.iter().map(|turn| content(turn, family)).collect::<Value>(),
        "tools": (!tools.is_empty()).then(|| json!([{ "functionDeclarations": tools }])),
        "generationConfig": without_empty(json!({
            "maxOutputTokens": request.settings.max_tokens,
            "temperature": request.settings.temperature,
            "thinkingConfig": request.settings.reasoning_effort.map(|it| thinking(it, family)),
        })),
    }))
}

fn thinking(effort: Effort, family: &Family) -> Value {
    if family.is_before("gemini", (3, 0)) {
        json!({ "thinkingBudget": effort.thinking_tokens() })
    } else {
        let has_minimal = family.is("flash") && family.is_before("gemini", (3, 7));
        let least = if has_minimal { Effort::Minimal } else { Effort::Low };
        json!({ "thinkingLevel": effort.clamp(least, Effort::High) })
    }
}

fn tool(ToolSpec { name, description, parameters, .. }: &ToolSpec) -> Value {
    json!({ "name": name, "description": description, "parametersJsonSchema": parameters })
}

fn content(turn: &Turn, family: &Family) -> Value {
    let (role, parts) = match turn {
        Turn::User(content) => {
            let text = json!({ "text": content.text });
            ("user", content.media.iter().map(inline).chain([text]).collect())
        }
        Turn::Assistant { parts, .. } => ("model", model_parts(parts, family)),
        Turn::Results(results) => ("user", responses(results, family)),
    };
    json!({ "role": role, "parts": parts })
}

fn inline(media: &Media) -> Value {
    json!({ "inlineData": { "mimeType": media.media_type(), "data": media.base64() } })
}

/// Calls have ids since Gemini 3.
fn id<'a>(id: &'a str, family: &Family) -> Option<&'a str> {
    (!family.is_before("gemini", (3, 0))).then_some(id)
}

fn model_parts(parts: &[Part], family: &Family) -> Vec<Value> {
    let written = parts.iter().map(|part| match part {
        Part::Text { text, extra } => with_fields(json!({ "text": text }), extra),
        Part::Call { call, extra } => {
            let mut written =
                without_empty(json!({ "id": id(&call.id, family), "name": call.name }));
            written["args"] = call.arguments.clone();
            with_fields(json!({ "functionCall": written }), extra)
        }
        Part::Reasoning(fields) => fields.clone().into(),
    });
    let mut written: Vec<Value> = written.collect();
    // The first call of a step must be signed.
    if let Some(Value::Object(first)) = written.iter_mut().find(|it| it["functionCall"].is_object())
    {
        first.entry(SIGNATURE).or_insert(NO_SIGNATURE.into());
    }
    written
}

/// Since Gemini 3 a result holds its own images. Before, they follow the results.
fn responses(results: &[ToolResult], family: &Family) -> Vec<Value> {
    let mut parts = Vec::new();
    let mut following = Vec::new();
    for ToolResult { id: own_id, name, content, failed } in results {
        let key = if *failed { "error" } else { "output" };
        let mut response =
            json!({ "id": id(own_id, family), "name": name, "response": { key: content.text } });
        let media = content.media.iter().map(inline);
        if family.is_before("gemini", (3, 0)) {
            following.extend(media);
        } else {
            response["parts"] = media.collect();
        }
        parts.push(json!({ "functionResponse": without_empty(response) }));
    }
    parts.extend(following);
    parts
}

pub(super) fn read(document: &Value, answer: &mut Answer) -> Result<(), Failure> {
    if let Some(reason) = document["promptFeedback"]["blockReason"].as_str() {
        return Err(Failure::blocked(reason));
    }
    if let Some(usage) = document.get("usageMetadata") {
        answer.usage = Usage::new(
            count(&usage["promptTokenCount"]),
            count(&usage["cachedContentTokenCount"]),
            count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
        );
    }
    let Some(candidate) = document["candidates"].get(0) else { return Ok(()) };
    answer.has_begun = true;
    for part in items(&candidate["content"]["parts"]) {
        let signature = field(part, SIGNATURE);
        if let Some(call) = part.get("functionCall") {
            answer.start_call(None, [&call["id"], &call["name"], &call["args"]], signature);
        } else if part["thought"] != true {
            answer.add_text(text_of(&part["text"]), signature);
        } else if let Some(fields) = part.as_object().filter(|_| !signature.is_empty()) {
            answer.start(None, Part::Reasoning(fields.clone()));
        }
    }
    answer.stop(&candidate["finishReason"]);
    Ok(())
}
