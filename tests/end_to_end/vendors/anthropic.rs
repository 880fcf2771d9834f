//! Anthropic's Messages API, with a model that thinks.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::rules::{self, Binding, Calls, Checked, items, only_fields, require, text};
use super::server::{Exchange, Seen, event_stream, halves, json_response};

pub(super) fn check(_: &str, seen: &mut Seen) -> Checked {
    let body = seen.body.clone();
    only_fields(
        &body,
        "model max_tokens system messages tools tool_choice stream temperature top_p stop_sequences thinking output_config",
    )?;
    require(
        body["max_tokens"].as_u64().is_some_and(|it| it <= 128_000),
        "max_tokens: Field required",
    )?;
    if text(&body["model"]).ends_with("5-5") {
        require(body["temperature"].is_null(), "`temperature` is not supported for this model")?;
        require(
            body["thinking"].is_null() || body["thinking"]["type"] == "adaptive",
            "thinking.type is not supported",
        )?;
    }
    require(
        body.to_string().matches("cache_control").count() <= 4,
        "too many blocks with cache_control",
    )?;
    let tools = items(&body["tools"]);
    rules::check_tools(tools.iter().map(|tool| (&tool["name"], &tool["input_schema"])))?;
    tools.iter().try_for_each(|tool| only_fields(tool, "name description input_schema"))?;

    let (mut binding, mut calls) = (Binding::default(), Calls::default());
    seen.prefix = vec![body["system"][0]["text"].clone(), body["tools"].clone()];
    binding.pass(&json!(seen.prefix));
    for message in items(&body["messages"]) {
        let mut blocks = items(&message["content"]).to_vec();
        require(!blocks.is_empty(), "all messages must have non-empty content")?;
        for block in &mut blocks {
            block.as_object_mut().unwrap().shift_remove("cache_control");
            match text(&block["type"]) {
                "thinking" => {
                    require(
                        block["thinking"] == "Let me see.",
                        "thinking blocks cannot be modified",
                    )?;
                    binding.check(&block["signature"])?;
                    seen.thoughts += 1;
                }
                "tool_use" => calls.call(&block["id"], |id| rules::is_plain(id, 256))?,
                "tool_result" => {
                    calls.result(&block["tool_use_id"])?;
                    seen.results.push(block["content"].to_string());
                    items(&block["content"]).iter().try_for_each(|it| check_content(it, seen))?;
                }
                _ => check_content(block, seen)?,
            }
        }
        if message["role"] == "user" {
            calls.all_answered()?;
        }
        seen.prefix.push(json!(blocks));
        blocks.retain(|block| block["type"] != "thinking");
        binding.pass(&json!(blocks));
    }
    seen.signature = binding.sign();
    require(
        items(&body["messages"]).last().is_some_and(|it| it["role"] == "user"),
        "prefill is not supported",
    )
}

fn check_content(block: &Value, seen: &mut Seen) -> Checked {
    let source = &block["source"];
    match text(&block["type"]) {
        "image" => {
            seen.images.push(rules::image(text(&source["media_type"]), text(&source["data"]))?);
        }
        "document" => {
            rules::pdf(&source["data"])?;
            seen.documents += 1;
        }
        _ => require(
            !text(&block["text"]).trim().is_empty(),
            "text content blocks must be non-empty",
        )?,
    }
    Ok(())
}

pub(super) fn answer(Exchange { seen, step, number, .. }: &Exchange) -> ResponseTemplate {
    let mut blocks =
        vec![json!({ "type": "thinking", "thinking": "Let me see.", "signature": seen.signature })];
    if !step.text.is_empty() {
        blocks.push(json!({ "type": "text", "text": step.text }));
    }
    for (at, (name, input)) in step.calls.iter().enumerate() {
        blocks.push(json!({ "type": "tool_use", "id": format!("toolu_{number}_{at}"), "name": name, "input": input }));
    }
    let reason = if step.is_cut {
        "max_tokens"
    } else if step.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    let usage = |output| json!({ "input_tokens": 2, "cache_read_input_tokens": 8, "output_tokens": output });
    if seen.body["stream"] != true {
        return json_response(
            &json!({ "type": "message", "content": blocks, "stop_reason": reason, "usage": usage(5) }),
        );
    }
    let mut events = vec![
        json!({ "type": "message_start", "message": { "usage": usage(1) } }),
        json!({ "type": "ping" }),
    ];
    for (index, mut block) in blocks.into_iter().enumerate() {
        let mut deltas = Vec::new();
        for key in ["thinking", "signature", "text"] {
            if let Some(whole) = block.get_mut(key).map(|value| std::mem::replace(value, "".into()))
            {
                deltas.extend(
                    halves(text(&whole))
                        .map(|half| json!({ "type": format!("{key}_delta"), key: half })),
                );
            }
        }
        if let Some(input) = block.get_mut("input").map(|value| std::mem::replace(value, json!({})))
        {
            deltas.extend(
                halves(&input.to_string())
                    .map(|half| json!({ "type": "input_json_delta", "partial_json": half })),
            );
        }
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 5 } }));
    events.push(json!({ "type": "message_stop" }));
    event_stream(&events, "")
}
