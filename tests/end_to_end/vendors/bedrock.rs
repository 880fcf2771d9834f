//! Bedrock's Converse API, with models that think. Only Claude signs its thinking.

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::rules::{self, Binding, Calls, Checked, items, only_fields, require, text};
use super::server::{Exchange, Seen, halves, json_response};

pub(super) fn check(_: &str, seen: &mut Seen) -> Checked {
    let body = seen.body.clone();
    only_fields(&body, "system messages toolConfig inferenceConfig additionalModelRequestFields")?;
    let is_claude = seen.path.contains("claude");
    require(
        is_claude || !body.to_string().contains("cachePoint"),
        "the model does not support prompt caching",
    )?;
    let tools = items(&body["toolConfig"]["tools"]).iter().map(|tool| &tool["toolSpec"]);
    rules::check_tools(tools.clone().map(|tool| (&tool["name"], &tool["inputSchema"]["json"])))?;
    require(
        tools.clone().all(|tool| tool["description"] != ""),
        "a description must not be empty",
    )?;

    let (mut binding, mut calls) = (Binding::default(), Calls::default());
    seen.prefix = vec![body["system"][0].clone(), body["toolConfig"].clone()];
    binding.pass(&json!(seen.prefix));
    for (message, role) in items(&body["messages"]).iter().zip(["user", "assistant"].iter().cycle())
    {
        require(
            message["role"] == *role,
            "a conversation must alternate between user and assistant roles",
        )?;
        let mut blocks = items(&message["content"]).to_vec();
        blocks.retain(|block| block["cachePoint"].is_null());
        let has = |kind: &str| blocks.iter().any(|block| !block[kind].is_null());
        require(!has("document") || has("text"), "a text block must be included with a document")?;
        require(
            !has("toolUse") || body["toolConfig"].is_object(),
            "the toolConfig field must be defined",
        )?;
        let is_mixed = has("toolResult") && has("text");
        require(
            is_claude || !is_mixed,
            "Conversation blocks and tool result blocks cannot be provided in the same turn",
        )?;
        for block in &blocks {
            if let Some(reasoning) = block.get("reasoningContent") {
                binding.check(&reasoning["reasoningText"]["signature"])?;
                seen.thoughts += 1;
            } else if let Some(call) = block.get("toolUse") {
                calls.call(&call["toolUseId"], |id| rules::is_plain(id, 64))?;
            } else if let Some(result) = block.get("toolResult") {
                calls.result(&result["toolUseId"])?;
                seen.results.push(result["content"][0].to_string());
                items(&result["content"]).iter().try_for_each(|it| check_content(it, seen))?;
            } else {
                check_content(block, seen)?;
            }
        }
        if *role == "user" {
            calls.all_answered()?;
        }
        seen.prefix.push(json!(blocks));
        blocks.retain(|block| block["reasoningContent"].is_null());
        binding.pass(&json!(blocks));
    }
    seen.signature = binding.sign();
    require(seen.images.len() <= 20 && seen.documents <= 5, "too many images or documents")
}

fn check_content(block: &Value, seen: &mut Seen) -> Checked {
    if let Some(image) = block.get("image") {
        let media_type = format!("image/{}", text(&image["format"]));
        seen.images.push(rules::image(&media_type, text(&image["source"]["bytes"]))?);
    } else if let Some(document) = block.get("document") {
        require(
            rules::is_plain(&text(&document["name"]).replace(' ', "-"), 200),
            "the file name is invalid",
        )?;
        rules::pdf(&document["source"]["bytes"])?;
        seen.documents += 1;
    } else {
        require(
            !text(&block["text"]).trim().is_empty(),
            "the text field in the ContentBlock is blank",
        )?;
    }
    Ok(())
}

pub(super) fn answer(Exchange { seen, step, number, .. }: &Exchange) -> ResponseTemplate {
    let signature = seen.path.contains("claude").then_some(&seen.signature);
    let thought = json!({ "text": "Let me see.", "signature": signature });
    let mut blocks = vec![json!({ "reasoningContent": { "reasoningText": thought } })];
    let delta =
        |index, delta| ("contentBlockDelta", json!({ "contentBlockIndex": index, "delta": delta }));
    let mut events = vec![("messageStart", json!({ "role": "assistant" }))];
    events.extend(
        ["text", "signature"]
            .map(|key| delta(0, json!({ "reasoningContent": { key: thought[key] } }))),
    );
    if !step.text.is_empty() {
        events.extend(halves(step.text).map(|half| delta(1, json!({ "text": half }))));
        blocks.push(json!({ "text": step.text }));
    }
    for (name, input) in &step.calls {
        let index = blocks.len();
        let mut call = json!({ "toolUseId": format!("tooluse_{number}-{index}"), "name": name });
        events.push((
            "contentBlockStart",
            json!({ "contentBlockIndex": index, "start": { "toolUse": call } }),
        ));
        events.extend(
            halves(&input.to_string())
                .map(|half| delta(index, json!({ "toolUse": { "input": half } }))),
        );
        call["input"] = input.clone();
        blocks.push(json!({ "toolUse": call }));
    }
    let reason = if step.is_cut {
        "max_tokens"
    } else if step.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let usage = json!({ "inputTokens": 2, "cacheReadInputTokens": 8, "outputTokens": 5 });
    if !seen.path.ends_with("-stream") {
        let output = json!({ "message": { "role": "assistant", "content": blocks } });
        return json_response(&json!({ "output": output, "stopReason": reason, "usage": usage }));
    }
    events.extend([
        ("messageStop", json!({ "stopReason": reason })),
        ("metadata", json!({ "usage": usage })),
    ]);
    frames(":event-type", &events)
}

pub(super) fn frames(header: &'static str, events: &[(&'static str, Value)]) -> ResponseTemplate {
    let mut bytes = Vec::new();
    for (kind, payload) in events {
        let header = Header::new(header, HeaderValue::String((*kind).into()));
        write_message_to(&Message::new(payload.to_string()).add_header(header), &mut bytes)
            .unwrap();
    }
    ResponseTemplate::new(200).set_body_raw(bytes, "application/vnd.amazon.eventstream")
}
