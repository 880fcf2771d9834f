//! Bedrock's Converse API.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_core::{Effort, Media, ToolSpec, Usage};
use serde_json::{Value, json};
use url::Url;

use super::{anthropic, below, without_empty};
use crate::provider::Family;
use crate::provider::answer::{Answer, Fields, Part, append, count, items, text_of};
use crate::provider::outgoing::{GO_ON, Outgoing, ToolResult, Turn};

/// Bedrock takes `maxTokens` from the account's quota when a request starts, so more would throttle.
const DEFAULT_CLAUDE_TOKENS: u32 = 32_000;

pub(super) fn url(request: &Outgoing) -> Url {
    let method = if request.attempt.is_streamed { "converse-stream" } else { "converse" };
    below(&request.provider.endpoint, &["model", &request.provider.name, method])
}

pub(super) fn body(request: &Outgoing) -> Value {
    let family = &request.provider.family;
    let is_claude = family.is("claude");
    let mut writer = Writer {
        has_tools: !request.tools.is_empty(),
        has_rich_results: is_claude || family.is("nova"),
        documents: 0,
    };
    let mut messages: Vec<Value> =
        request.turns.iter().flat_map(|turn| writer.messages(turn)).collect();
    if matches!(request.turns.first(), Some(Turn::Assistant { .. })) {
        messages.insert(0, message("user", &[json!({ "text": GO_ON })]));
    }
    let mut system = Vec::new();
    if !request.prompt.system.is_empty() {
        system.push(json!({ "text": request.prompt.system }));
    }
    // A model that has no cache refuses the mark.
    if is_claude && !family.is_before("claude", (3, 7)) {
        let last = messages.last_mut().and_then(|last| last["content"].as_array_mut());
        for blocks in last.into_iter().chain([&mut system]).filter(|blocks| !blocks.is_empty()) {
            blocks.push(json!({ "cachePoint": { "type": "default" } }));
        }
    }
    // Other models answer at their own greatest length.
    let claude_tokens = anthropic::longest_answer(family).min(DEFAULT_CLAUDE_TOKENS);
    let max_tokens = request.settings.max_tokens.or(is_claude.then_some(claude_tokens));
    let effort = request.settings.reasoning_effort;
    let own_fields = match max_tokens {
        Some(max_tokens) if is_claude => anthropic::thinking(family, effort, max_tokens).into(),
        _ => effort.map_or(Value::Null, |effort| reasoning(family, effort)),
    };
    let tools: Vec<Value> = request.tools.iter().map(tool).collect();
    let inference = json!({ "maxTokens": max_tokens, "temperature": request.settings.temperature });
    without_empty(json!({
        "system": system,
        "messages": messages,
        "toolConfig": without_empty(json!({ "tools": tools })),
        "inferenceConfig": without_empty(inference),
        "additionalModelRequestFields": own_fields,
    }))
}

/// Converse has no field for the effort that every model takes.
fn reasoning(family: &Family, effort: Effort) -> Value {
    if family.is("deepseek.r1") || family.is("nova") && effort == Effort::None {
        Value::Null
    } else if family.is("nova") {
        let effort = effort.clamp(Effort::Low, Effort::High);
        json!({ "reasoningConfig": { "type": "enabled", "maxReasoningEffort": effort } })
    } else if family.is("openai.gpt") && !family.is("gpt-oss") {
        json!({ "reasoning": { "effort": effort } })
    } else {
        json!({ "reasoning_effort": effort })
    }
}

fn tool(ToolSpec { name, description, parameters, .. }: &ToolSpec) -> Value {
    let schema = json!({ "json": parameters });
    json!({ "toolSpec": { "name": name, "description": description, "inputSchema": schema } })
}

fn message(role: &str, blocks: &[Value]) -> Value {
    json!({ "role": role, "content": blocks })
}

struct Writer {
    /// A request that offers no tools may hold no calls either, so earlier ones become text.
    has_tools: bool,
    /// Only Claude and Nova take a status or an image in a result, or anything else beside results.
    has_rich_results: bool,
    documents: usize,
}

impl Writer {
    fn messages(&mut self, turn: &Turn) -> Vec<Value> {
        let (role, blocks): (_, Vec<Value>) = match turn {
            Turn::User(content) => {
                let media = content.media.iter().map(|media| self.media(media));
                ("user", media.chain([json!({ "text": content.text })]).collect())
            }
            Turn::Assistant { parts, .. } => {
                ("assistant", parts.iter().filter_map(|part| self.part(part)).collect())
            }
            Turn::Results(results) => return self.results(results),
        };
        vec![message(role, &blocks)]
    }

    fn media(&mut self, media: &Media) -> Value {
        let source = json!({ "bytes": media.base64() });
        if let Some(format) = media.media_type().strip_prefix("image/") {
            return json!({ "image": { "format": format, "source": source } });
        }
        // A name must be unique, and may hold few characters.
        self.documents += 1;
        let name = format!("document {}", self.documents);
        json!({ "document": { "format": "pdf", "name": name, "source": source } })
    }

    fn part(&self, part: &Part) -> Option<Value> {
        Some(match part {
            Part::Text { text, .. } if text.trim().is_empty() => return None,
            Part::Text { text, .. } => json!({ "text": text }),
            Part::Call { call, .. } if !self.has_tools => {
                json!({ "text": format!("(Called {} with {})", call.name, call.arguments) })
            }
            Part::Call { call, .. } => {
                json!({ "toolUse": { "toolUseId": call.id, "name": call.name, "input": call.arguments } })
            }
            Part::Reasoning(fields) if fields.contains_key("redactedContent") => {
                json!({ "reasoningContent": fields })
            }
            // Models that do not sign their reasoning refuse to be sent it.
            Part::Reasoning(fields) => {
                let signature = fields.get("signature")?;
                let text = fields.get("text").map_or("", text_of);
                json!({ "reasoningContent": { "reasoningText": { "text": text, "signature": signature } } })
            }
        })
    }

    fn results(&mut self, results: &[ToolResult]) -> Vec<Value> {
        let mut blocks = Vec::new();
        let mut following = Vec::new();
        for ToolResult { id, content, failed, .. } in results {
            let mut own = vec![json!({ "text": content.text })];
            for media in &content.media {
                let fits = self.has_rich_results && media.is_image() && !failed;
                if fits { &mut own } else { &mut following }.push(self.media(media));
            }
            if self.has_tools {
                let status = (*failed && self.has_rich_results).then_some("error");
                let result = json!({ "toolUseId": id, "content": own, "status": status });
                blocks.push(json!({ "toolResult": without_empty(result) }));
            } else {
                blocks.extend(own);
            }
        }
        if following.is_empty() {
            return vec![message("user", &blocks)];
        }
        // A document needs a text beside it.
        following.insert(0, json!({ "text": "These are from the tools' results." }));
        if self.has_rich_results {
            return vec![message("user", &[blocks, following].concat())];
        }
        let between = message("assistant", &[json!({ "text": GO_ON })]);
        vec![message("user", &blocks), between, message("user", &following)]
    }
}

pub(super) fn read(document: &Value, answer: &mut Answer) {
    if let Some(blocks) = document["output"]["message"].get("content") {
        answer.has_begun = true;
        for (block, index) in items(blocks).iter().zip(0..) {
            read_block(index, block, answer);
        }
    }
    for (event, key) in [("contentBlockStart", "start"), ("contentBlockDelta", "delta")] {
        if let Some(event) = document.get(event) {
            read_block(event["contentBlockIndex"].as_u64().unwrap_or(0), &event[key], answer);
        }
    }
    answer.stop(&document.get("messageStop").unwrap_or(document)["stopReason"]);
    if let Some(usage) = document.get("metadata").unwrap_or(document).get("usage") {
        let cached = count(&usage["cacheReadInputTokens"]);
        let sent = count(&usage["inputTokens"]) + count(&usage["cacheWriteInputTokens"]) + cached;
        answer.usage = Usage::new(sent, cached, count(&usage["outputTokens"]));
    }
}

/// A whole block, its start, or a piece of it.
fn read_block(index: u64, block: &Value, answer: &mut Answer) {
    if let Some(text) = block["text"].as_str() {
        if !matches!(answer.part(index), Some(Part::Text { .. })) {
            answer.start(Some(index), Part::Text { text: String::new(), extra: Fields::new() });
        }
        answer.append(index, text);
    } else if let Some(call) = block.get("toolUse") {
        if call["name"].is_string() {
            let call = [&call["toolUseId"], &call["name"], &call["input"]];
            answer.start_call(Some(index), call, Fields::new());
        } else {
            answer.append(index, text_of(&call["input"]));
        }
    } else if let Some(reasoning) = block.get("reasoningContent")
        && let Some(fields) = answer.reasoning(index)
    {
        read_reasoning(reasoning.get("reasoningText").unwrap_or(reasoning), fields);
    }
}

fn read_reasoning(more: &Value, fields: &mut Fields) {
    for key in ["text", "signature"] {
        if let Some(text) = more[key].as_str() {
            append(fields.entry(key).or_insert(Value::Null), text);
        }
    }
    if let Some(piece) = more["redactedContent"].as_str() {
        let whole = fields.entry("redactedContent").or_insert(Value::Null);
        // Each piece is encoded on its own, and padding may stand only at the end.
        let known = text_of(whole);
        let (start, end) = known.split_at(known.floor_char_boundary(known.len().saturating_sub(4)));
        if known.ends_with('=') {
            let bytes = [end, piece].map(|it| BASE64_STANDARD.decode(it).unwrap_or_default());
            *whole = format!("{start}{}", BASE64_STANDARD.encode(bytes.concat())).into();
        } else {
            append(whole, piece);
        }
    }
}
