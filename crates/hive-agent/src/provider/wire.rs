//! Hive's prompts and replies to and from genai's.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatRequest, ContentPart, MessageContent, StopReason,
    StreamEnd, ToolResponse,
};
use hive_core::{Error, ErrorKind, Message, Prompt, Reply, Result, ToolCall, Usage};
use serde_json::{Value, json};

use super::Vendor;

pub(super) fn request(prompt: &Prompt, vendor: &Vendor) -> ChatRequest {
    // Anthropic and Gemini want the results of one turn's calls in one message.
    let both_results =
        |a: &Message, b: &Message| matches!((a, b), (Message::Tool(..), Message::Tool(..)));
    let messages = prompt.messages.chunk_by(both_results).map(|turn| match &turn[0] {
        Message::Assistant(reply) => ChatMessage::assistant(content(reply, vendor)),
        Message::Tool(..) => turn.iter().filter_map(tool_response).collect::<Vec<_>>().into(),
        other => ChatMessage::user(other.text()),
    });
    let mut messages: Vec<_> =
        [ChatMessage::system(&prompt.system)].into_iter().chain(messages).collect();
    // genai has these marks for Anthropic. The first mark serves other runs, and the last the
    // next step.
    if vendor.adapter == AdapterKind::Anthropic {
        for marked in [0, messages.len() - 1] {
            messages[marked].options = Some(CacheControl::Ephemeral.into());
        }
    }
    let request = ChatRequest::new(messages);
    if prompt.tools.is_empty() {
        return request;
    }
    request.with_tools(prompt.tools.iter().map(|spec| {
        let tool = chat::Tool::new(spec.name.clone()).with_description(&spec.description);
        tool.with_schema(spec.parameters.clone())
    }))
}

fn tool_response(message: &Message) -> Option<ToolResponse> {
    let Message::Tool(call, reply) = message else { return None };
    Some(ToolResponse::new(&call.id, &reply.text).with_fn_name(&call.name))
}

fn content(reply: &Reply, vendor: &Vendor) -> MessageContent {
    // A fallback would refuse another provider's signatures.
    let own_state = reply.provider_state.as_ref().and_then(|state| state.get(vendor.name));
    let kept = own_state.and_then(|state| serde_json::from_value(state.clone()).ok());
    let mut content: MessageContent = kept.unwrap_or_else(|| {
        let text = (!reply.text.is_empty()).then(|| ContentPart::from_text(&reply.text));
        let calls = reply.tool_calls.iter().map(|call| {
            ContentPart::ToolCall(chat::ToolCall {
                call_id: call.id.clone(),
                fn_name: call.name.clone(),
                fn_arguments: call.arguments.clone(),
                thought_signatures: None,
            })
        });
        MessageContent::from_parts(text.into_iter().chain(calls).collect::<Vec<_>>())
    });
    // Providers refuse a history that holds the malformed arguments which they themselves sent.
    for part in &mut content {
        if let ContentPart::ToolCall(call) = part
            && !call.fn_arguments.is_object()
        {
            call.fn_arguments = json!({});
        }
    }
    content
}

/// For these formats genai makes up an end when the connection closes.
pub(super) fn is_whole(vendor: &Vendor, end: &StreamEnd) -> bool {
    let has_reason = end.captured_stop_reason.is_some();
    match vendor.adapter {
        AdapterKind::Gemini | AdapterKind::BedrockApi => has_reason,
        AdapterKind::Ollama => has_reason || end.captured_usage.is_some(),
        _ => true,
    }
}

pub(super) fn reply(
    vendor: &Vendor,
    mut content: MessageContent,
    reasoning: Option<String>,
    usage: &chat::Usage,
    stop: Option<&StopReason>,
) -> Result<Reply> {
    let reason = stop.map(|it| it.raw().to_ascii_lowercase()).unwrap_or_default();
    // Gemini and Bedrock hold back a call that they cannot parse, so the model cannot be told of it.
    if reason.starts_with("malformed_") {
        return Err(Error::new(ErrorKind::Model, "the model wrote a malformed tool call")
            .with_hint("try again")
            .transient(Duration::ZERO));
    }
    let mut reply = Reply::say(content.texts().concat());
    let call =
        |it: &chat::ToolCall| ToolCall::new(&it.call_id, &it.fn_name, arguments(&it.fn_arguments));
    reply.tool_calls = content.tool_calls().into_iter().map(call).collect();
    reply.cut_short = matches!(stop, Some(StopReason::MaxTokens(_) | StopReason::ContentFilter(_)))
        || matches!(&*reason, "guardrail_intervened" | "content_filtered");

    let count = |tokens: Option<i32>| tokens.and_then(|it| it.try_into().ok()).unwrap_or(0);
    let cached = usage.prompt_tokens_details.as_ref().and_then(|details| details.cached_tokens);
    reply.usage =
        Usage::new(count(usage.prompt_tokens), count(cached), count(usage.completion_tokens));

    if let Some(reasoning) = reasoning.filter(|_| !content.contains_reasoning_content()) {
        content.push(ContentPart::ReasoningContent(reasoning));
    }
    let is_plain = |part: &ContentPart| match part {
        ContentPart::ToolCall(call) => call.thought_signatures.is_none(),
        other => matches!(other, ContentPart::Text(_)),
    };
    if !content.iter().all(is_plain) {
        reply.provider_state = Some(json!({ vendor.name: content }));
    }
    Ok(reply)
}

/// Arguments come as an object or as its text, which is empty for a tool that takes none.
fn arguments(sent: &Value) -> Value {
    match sent {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| sent.clone()),
        Value::Null => json!({}),
        _ => sent.clone(),
    }
}

/// The reply in an OpenAI response that genai rejected for its malformed tool arguments. The model
/// should hear of those, as it does when it streams.
pub(super) fn salvage(error: &genai::Error) -> Option<Reply> {
    let genai::Error::ChatResponseGeneration { response_body: body, .. } = error else {
        return None;
    };
    let message = &body["choices"][0]["message"];
    let call = |call: &Value| {
        let (id, function) = (call["id"].as_str()?, &call["function"]);
        Some(ToolCall::new(id, function["name"].as_str()?, arguments(&function["arguments"])))
    };
    let count = |field: &str| body["usage"][field].as_u64().unwrap_or(0);
    let mut reply = Reply::say(message["content"].as_str().unwrap_or_default());
    reply.tool_calls = message["tool_calls"].as_array()?.iter().map(call).collect::<Option<_>>()?;
    reply.usage = Usage::new(count("prompt_tokens"), 0, count("completion_tokens"));
    Some(reply)
}
