//! OpenAI's Responses API, at OpenAI and at Azure.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::rules::{self, Calls, Checked, items, only_fields, require, text};
use super::server::{Exchange, Seen, event_stream, halves, json_response};

pub(super) fn check(_: &str, seen: &mut Seen) -> Checked {
    let body = seen.body.clone();
    only_fields(
        &body,
        "model instructions input tools tool_choice top_p stream store include prompt_cache_key max_output_tokens temperature reasoning",
    )?;
    require(!seen.path.contains("/deployments/"), "Resource not found")?;
    require(
        reasons(&body) || body["include"].is_null(),
        "Encrypted content is not supported with this model",
    )?;
    let tools = items(&body["tools"]);
    rules::check_tools(tools.iter().map(|tool| (&tool["name"], &tool["parameters"])))?;
    require(
        tools.iter().all(|tool| tool["strict"] == false),
        "'required' must include every key in properties",
    )?;
    seen.prefix =
        vec![body["instructions"].clone(), body["tools"].clone(), body["prompt_cache_key"].clone()];
    let (input, mut calls) = (items(&body["input"]), Calls::default());
    for (at, item) in input.iter().enumerate() {
        match text(&item["type"]) {
            "reasoning" => {
                only_fields(item, "type id summary encrypted_content")?;
                require(
                    item["encrypted_content"] == "sealed",
                    "Items are not persisted when `store` is set to false",
                )?;
                let next = input.get(at + 1).unwrap_or(&Value::Null);
                let is_followed = next["type"] == "function_call" || next["role"] == "assistant";
                require(
                    is_followed,
                    "Item of type 'reasoning' was provided without its required following item",
                )?;
                seen.thoughts += 1;
            }
            "function_call" => {
                only_fields(item, "type call_id name arguments")?;
                calls.call(&item["call_id"], |id| id.len() <= 64)?;
            }
            "function_call_output" => {
                calls.result(&item["call_id"])?;
                seen.results.push(item["output"].to_string());
                check_content(&item["output"], "input_text", seen)?;
            }
            _ => {
                only_fields(item, "type role content phase")?;
                calls.all_answered()?;
                let text_type =
                    if item["role"] == "assistant" { "output_text" } else { "input_text" };
                check_content(&item["content"], text_type, seen)?;
            }
        }
        seen.prefix.push(item.clone());
    }
    calls.all_answered()
}

fn reasons(body: &Value) -> bool {
    body["model"] != "gpt-4o"
}

fn check_content(content: &Value, text_type: &str, seen: &mut Seen) -> Checked {
    for part in items(content) {
        match text(&part["type"]) {
            "input_image" => seen.images.push(rules::image_url(&part["image_url"])?),
            "input_file" => {
                require(part["filename"].is_string(), "Missing required parameter: 'filename'")?;
                rules::pdf(&part["file_data"])?;
                seen.documents += 1;
            }
            other => require(other == text_type, &format!("Invalid value: '{other}'"))?,
        }
    }
    Ok(())
}

pub(super) fn answer(Exchange { seen, step, number, .. }: &Exchange) -> ResponseTemplate {
    let mut output = Vec::new();
    if reasons(&seen.body) {
        let sealed = seen.body["include"].is_array().then_some("sealed");
        output.push(json!({ "type": "reasoning", "id": format!("rs_{number}"), "summary": [], "encrypted_content": sealed, "status": null }));
    }
    if !step.text.is_empty() {
        let content = json!([{ "type": "output_text", "text": step.text, "annotations": [] }]);
        output.push(json!({ "type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer", "content": content }));
    }
    for (at, (name, arguments)) in step.calls.iter().enumerate() {
        let id = format!("call_{number:030}_{at:020}");
        output.push(json!({ "type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": arguments.to_string() }));
    }
    let status = if step.is_cut { "incomplete" } else { "completed" };
    let usage = json!({ "input_tokens": 10, "input_tokens_details": { "cached_tokens": 8 }, "output_tokens": 5 });
    let response = json!({ "object": "response", "status": status, "error": null, "output": output, "usage": usage });
    if seen.body["stream"] != true {
        return json_response(&response);
    }
    let mut events =
        vec![json!({ "type": "response.created", "response": { "error": null, "output": [] } })];
    for (index, item) in output.iter().enumerate() {
        if item["type"] == "message" {
            let delta = |half| json!({ "type": "response.output_text.delta", "output_index": index, "delta": half });
            events.extend(halves(step.text).map(delta));
        }
        events.push(
            json!({ "type": "response.output_item.done", "output_index": index, "item": item }),
        );
    }
    events.push(json!({ "type": format!("response.{status}"), "response": response }));
    event_stream(&events, "")
}
