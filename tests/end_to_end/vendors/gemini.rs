//! Gemini's `generateContent`, with a model that signs its calls.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::rules::{self, Calls, Checked, items, only_fields, require, text};
use super::server::{Exchange, Seen, event_stream, halves, json_response};

pub(super) const SIGNATURE: &str = "c2lnbmVk";

/// Counts a step's signature, which must be the model's own or the marker for another's call.
pub(super) fn check_signature(signature: &Value, seen: &mut Seen) -> Checked {
    seen.thoughts += usize::from(signature == SIGNATURE);
    let is_valid = signature == SIGNATURE || signature == "skip_thought_signature_validator";
    require(is_valid, "Function call is missing a thought_signature in functionCall parts")
}

pub(super) fn check(_: &str, seen: &mut Seen) -> Checked {
    let body = seen.body.clone();
    only_fields(&body, "systemInstruction contents tools toolConfig generationConfig")?;
    let tools = items(&body["tools"][0]["functionDeclarations"]);
    rules::check_tools(tools.iter().map(|tool| (&tool["name"], &tool["parametersJsonSchema"])))?;
    seen.prefix = vec![body["systemInstruction"].clone(), body["tools"].clone()];
    let mut calls = Calls::default();
    for content in items(&body["contents"]) {
        let parts = items(&content["parts"]);
        require(!parts.is_empty(), "contents.parts must not be empty")?;
        if let Some(first) = parts.iter().find(|part| part["functionCall"].is_object()) {
            check_signature(&first["thoughtSignature"], seen)?;
        }
        for part in parts {
            only_fields(part, "text inlineData functionCall functionResponse thoughtSignature")?;
            if let Some(call) = part.get("functionCall") {
                calls.call(&call["id"], |id| !id.is_empty())?;
            } else if let Some(result) = part.get("functionResponse") {
                calls.result(&result["id"])?;
                require(
                    result["response"].is_object() && result["name"].is_string(),
                    "invalid function_response",
                )?;
                let is_old = seen.path.contains("gemini-2");
                require(
                    !is_old || result["parts"].is_null(),
                    "Multimodal function responses are not supported",
                )?;
                seen.results.push(result["response"].to_string());
                items(&result["parts"])
                    .iter()
                    .try_for_each(|it| check_data(&it["inlineData"], seen))?;
            } else if let Some(data) = part.get("inlineData") {
                check_data(data, seen)?;
            }
        }
        if content["role"] == "user" {
            calls.all_answered()?;
        }
        seen.prefix.push(content.clone());
    }
    Ok(())
}

fn check_data(data: &Value, seen: &mut Seen) -> Checked {
    match text(&data["mimeType"]) {
        "application/pdf" => {
            rules::pdf(&data["data"])?;
            seen.documents += 1;
        }
        "image/gif" => return Err("Unsupported MIME type: image/gif".into()),
        media_type => seen.images.push(rules::image(media_type, text(&data["data"]))?),
    }
    Ok(())
}

pub(super) fn answer(Exchange { seen, step, .. }: &Exchange) -> ResponseTemplate {
    let mut parts: Vec<Value> = step
        .calls
        .iter()
        .map(|(name, args)| json!({ "functionCall": { "name": name, "args": args } }))
        .collect();
    match parts.first_mut() {
        Some(first) => first["thoughtSignature"] = SIGNATURE.into(),
        None => parts.extend(halves(step.text).map(|half| json!({ "text": half }))),
    }
    let chunk = |parts: &[Value]| json!({ "candidates": [{ "content": { "role": "model", "parts": parts } }] });
    let end = |parts: &[Value]| {
        let mut end = chunk(parts);
        end["candidates"][0]["finishReason"] =
            if step.is_cut { "MAX_TOKENS" } else { "STOP" }.into();
        end["usageMetadata"] = json!({ "promptTokenCount": 10, "cachedContentTokenCount": 8, "candidatesTokenCount": 2, "thoughtsTokenCount": 3 });
        end
    };
    if !seen.path.ends_with(":streamGenerateContent?alt=sse") {
        return json_response(&end(&parts));
    }
    let events: Vec<Value> =
        parts.chunks(1).map(chunk).chain([end(&[json!({ "text": "" })])]).collect();
    event_stream(&events, "")
}
