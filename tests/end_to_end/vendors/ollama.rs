//! Ollama's own chat API. It refuses little, so this also refuses what it would get wrong in silence.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::rules::{self, Calls, Checked, items, only_fields, require, text};
use super::server::{Exchange, Seen, halves, json_response};

pub(super) fn check(_: &str, seen: &mut Seen) -> Checked {
    let body = seen.body.clone();
    only_fields(&body, "model messages tools stream think truncate shift options")?;
    require(body["stream"].is_boolean(), "the answer would be streamed unasked")?;
    require(
        body["options"]["num_ctx"].is_u64() && body["truncate"] == false,
        "the prompt would be cut",
    )?;
    let tools = items(&body["tools"]).iter().map(|tool| &tool["function"]);
    rules::check_tools(tools.map(|tool| (&tool["name"], &tool["parameters"])))?;
    seen.prefix = vec![body["tools"].clone()];
    let mut calls = Calls::default();
    for message in items(&body["messages"]) {
        only_fields(message, "role content thinking images tool_calls tool_name tool_call_id")?;
        require(message["content"].is_string(), "cannot unmarshal into a field of type string")?;
        if message["role"] == "tool" {
            calls.result(&message["tool_call_id"])?;
            seen.results.push(message["content"].to_string());
        } else {
            calls.all_answered()?;
        }
        for call in items(&message["tool_calls"]) {
            require(call["function"]["arguments"].is_object(), "cannot unmarshal the arguments")?;
            calls.call(&call["id"], |_| true)?;
        }
        for image in items(&message["images"]) {
            seen.images.push(rules::image("", text(image))?);
        }
        seen.thoughts += usize::from(message["thinking"] == "Let me see.");
        seen.prefix.push(message.clone());
    }
    calls.all_answered()
}

pub(super) fn answer(Exchange { seen, step, .. }: &Exchange) -> ResponseTemplate {
    let call = |(name, arguments): &(_, _)| json!({ "function": { "name": name, "arguments": arguments } });
    let calls: Vec<Value> = step.calls.iter().map(call).collect();
    let reason = if step.is_cut { "length" } else { "stop" };
    let end = |message| json!({ "message": message, "done": true, "done_reason": reason, "prompt_eval_count": 10, "eval_count": 5 });
    if seen.body["stream"] == false {
        return json_response(&end(
            json!({ "content": step.text, "thinking": "Let me see.", "tool_calls": calls }),
        ));
    }
    let messages = halves("Let me see.")
        .map(|half| json!({ "content": "", "thinking": half }))
        .into_iter()
        .chain(halves(step.text).map(|half| json!({ "content": half })))
        .chain(calls.iter().map(|call| json!({ "content": "", "tool_calls": [call] })));
    let lines = messages
        .map(|message| json!({ "message": message, "done": false }))
        .chain([end(json!({ "content": "" }))]);
    let lines: Vec<String> = lines.map(|line| line.to_string()).collect();
    ResponseTemplate::new(200).set_body_raw(lines.join("\n"), "application/x-ndjson")
}
