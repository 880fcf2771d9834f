//! Chat Completions, with the rules that each of its providers adds.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::gemini;
use super::rules::{self, Binding, Calls, Checked, items, only_fields, require, text};
use super::server::{Exchange, Seen, event_stream, halves, json_response};

const THOUGHT: &str = "Let me see.";

/// Whose rules hold. Google's own endpoint in this format is reached as `openai`.
fn dialect<'a>(vendor: &'a str, body: &Value) -> &'a str {
    match (vendor, text(&body["model"])) {
        ("openai", model) if model.starts_with("gemini") => "gemini",
        ("openrouter", model) if model.contains("claude") => "openrouter claude",
        ("azure", _) => "openai",
        _ => vendor,
    }
}

pub(super) fn check(vendor: &str, seen: &mut Seen) -> Checked {
    let body = seen.body.clone();
    let dialect = dialect(vendor, &body);
    let (own_fields, own_message_fields) = match dialect {
        "openai" | "groq" => ("stream_options max_completion_tokens reasoning_effort", ""),
        "mistral" => ("max_tokens reasoning_effort", ""),
        "gemini" => ("stream_options max_tokens reasoning_effort", ""),
        "deepseek" => ("stream_options max_tokens reasoning_effort thinking", "reasoning_content"),
        _ => ("stream_options max_tokens reasoning cache_control", "reasoning_details"),
    };
    let random = if dialect == "mistral" { "random_seed" } else { "seed" };
    let sampling = format!("temperature top_p frequency_penalty presence_penalty stop {random}");
    only_fields(
        &body,
        &format!("model messages tools tool_choice stream {sampling} {own_fields}"),
    )?;
    let needs_responses =
        ["gpt-5.6", "gpt-6", "prod"].iter().any(|it| text(&body["model"]).starts_with(it));
    require(
        !needs_responses,
        "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. Please use /v1/responses instead.",
    )?;
    let tools = items(&body["tools"]).iter().map(|tool| &tool["function"]);
    rules::check_tools(tools.map(|tool| (&tool["name"], &tool["parameters"])))?;

    let (mut binding, mut calls, mut last_role) = (Binding::default(), Calls::default(), "");
    seen.prefix = vec![body["tools"].clone()];
    binding.pass(&body["tools"]);
    for message in items(&body["messages"]) {
        only_fields(
            message,
            &format!("role content tool_calls tool_call_id {own_message_fields}"),
        )?;
        let role = text(&message["role"]);
        if role == "tool" {
            require(
                message["content"].is_string(),
                "Image URLs are only allowed for messages with role 'user'",
            )?;
            calls.result(&message["tool_call_id"])?;
            seen.results.push(message["content"].to_string());
        } else {
            calls.all_answered()?;
        }
        require(
            (dialect, last_role, role) != ("mistral", "tool", "user"),
            "Unexpected role 'user' after role 'tool'",
        )?;
        if role == "assistant" {
            check_reasoning(dialect, message, &mut binding, seen)?;
        }
        for call in items(&message["tool_calls"]) {
            require(
                serde_json::from_str::<Value>(text(&call["function"]["arguments"])).is_ok(),
                "invalid arguments",
            )?;
            calls.call(&call["id"], |id| match dialect {
                "mistral" => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
                "openai" => id.len() <= 40,
                _ => true,
            })?;
        }
        items(&message["content"]).iter().try_for_each(|part| check_part(dialect, part, seen))?;
        seen.prefix.push(message.clone());
        binding.pass(&json!([message["content"], message["tool_calls"]]));
        last_role = role;
    }
    seen.signature = binding.sign();
    let most = match dialect {
        "groq" => 3,
        "mistral" => 8,
        _ => 50,
    };
    require(seen.images.len() <= most, "Too many images provided")?;
    calls.all_answered()
}

fn check_reasoning(
    dialect: &str,
    message: &Value,
    binding: &mut Binding,
    seen: &mut Seen,
) -> Checked {
    let (detail, call) = (&message["reasoning_details"][0], &message["tool_calls"][0]);
    match dialect {
        "deepseek" => {
            seen.thoughts += usize::from(message["reasoning_content"] == THOUGHT);
            require(
                message["reasoning_content"].is_string(),
                "The `reasoning_content` in the thinking mode must be passed back",
            )
        }
        "gemini" if call.is_object() => {
            gemini::check_signature(&call["extra_content"]["google"]["thought_signature"], seen)
        }
        "openrouter" if text(&call["id"]).starts_with("tool_") || detail.is_object() => {
            seen.thoughts += 1;
            require(
                detail["text"] == THOUGHT && detail["signature"].is_string(),
                "Gemini models require OpenRouter reasoning details to be preserved",
            )
        }
        "openrouter claude" if detail.is_object() => {
            seen.thoughts += 1;
            binding.check(&detail["signature"])
        }
        _ => Ok(()),
    }
}

fn check_part(dialect: &str, part: &Value, seen: &mut Seen) -> Checked {
    let document = match (text(&part["type"]), dialect) {
        ("text", _) => return Ok(()),
        ("thinking", "mistral") => {
            seen.thoughts += usize::from(part["thinking"][0]["text"] == THOUGHT);
            return Ok(());
        }
        ("image_url", _) if seen.body["model"] == "blind" => {
            return Err("image input is not supported".into());
        }
        ("image_url", _) => {
            seen.images.push(rules::image_url(&part["image_url"]["url"])?);
            return Ok(());
        }
        ("document_url", "mistral") => &part["document_url"],
        ("file", "openai" | "gemini" | "openrouter" | "openrouter claude")
            if seen.body["model"] != "blind" =>
        {
            &part["file"]["file_data"]
        }
        _ => return Err("unsupported content[].type".into()),
    };
    seen.documents += 1;
    rules::pdf(document)
}

pub(super) fn answer(Exchange { vendor, seen, step, number }: &Exchange) -> ResponseTemplate {
    let dialect = dialect(vendor, &seen.body);
    let detail = |text: &str, signature: Option<&str>| json!({ "reasoning": text, "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }] });
    let thought = |text: &str, signature| match dialect {
        "deepseek" => json!({ "reasoning_content": text }),
        "groq" => json!({ "reasoning": text }),
        "mistral" => {
            json!({ "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": text }] }] })
        }
        "openrouter" | "openrouter claude" => detail(text, signature),
        _ => json!({}),
    };
    let [first, second] = halves(THOUGHT);
    let mut deltas = vec![thought(first, None), thought(second, Some(&seen.signature))];
    deltas.extend(halves(step.text).map(|half| json!({ "content": half })));
    let mut calls = Vec::new();
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        let id = match dialect {
            "mistral" => format!("m{number:04}{index:04}"),
            "groq" => format!("functions.{name}:{index}"),
            "openrouter" => format!("tool_{number}_{index}"),
            _ => format!("call_{number}_{index}"),
        };
        let mut call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
        // Google sends each call whole, and does not number them.
        if dialect == "gemini" {
            if index == 0 {
                call["extra_content"] =
                    json!({ "google": { "thought_signature": gemini::SIGNATURE } });
            }
            deltas.push(json!({ "tool_calls": [call] }));
        } else {
            deltas.push(json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": "" } }] }));
            let piece = |half: &str| json!({ "tool_calls": [{ "index": index, "function": { "arguments": half } }] });
            deltas.extend(halves(&arguments.to_string()).map(piece));
        }
        calls.push(call);
    }
    let reason = if step.is_cut {
        "length"
    } else if calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    };
    let usage = json!({ "prompt_tokens": 10, "prompt_tokens_details": { "cached_tokens": 8 }, "completion_tokens": 5 });
    if seen.body["stream"] != true {
        let mut message = thought(THOUGHT, Some(&seen.signature));
        match &mut message["content"] {
            Value::Array(chunks) => chunks.push(json!({ "type": "text", "text": step.text })),
            content => *content = step.text.into(),
        }
        message["tool_calls"] = calls.into();
        return json_response(
            &json!({ "choices": [{ "message": message, "finish_reason": reason }], "usage": usage }),
        );
    }
    let mut events: Vec<Value> = deltas
        .iter()
        .map(|delta| json!({ "choices": [{ "delta": delta, "finish_reason": null }] }))
        .collect();
    events.push(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }));
    events.push(json!({ "choices": [], "usage": usage }));
    event_stream(&events, "data: [DONE]\n\n")
}
