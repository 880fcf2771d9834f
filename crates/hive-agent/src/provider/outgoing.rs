//! A prompt, made to obey the rules of the vendor that it goes to.

use hive_core::{Media, Message, ModelSettings, Prompt, ToolSpec};
use serde_json::Value;

use super::answer::{Fields, Part};
use super::call_ids::{CallIds, Rule};
use super::media_limits::{Sight, limit_media};
use super::reasoning::{self, Replay};
use super::{Format, Provider, Vendor, schema};

/// Stands where a provider refuses an empty text.
const NOTHING: &str = "(empty)";
/// Stands between two turns that may not follow each other.
pub(super) const GO_ON: &str = "(continued)";

/// One way to send a prompt.
#[derive(Debug, Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "a provider may refuse each by itself")]
pub(super) struct Attempt {
    pub(super) format: Format,
    pub(super) sight: Sight,
    pub(super) max_images: usize,
    /// Whether `sight` is what it is because the provider refused more.
    pub(super) is_media_refused: bool,
    pub(super) replays_reasoning: bool,
    /// Whether a prompt's choice of tool, and its schema, are sent. Many models that reason refuse a forced one.
    pub(super) forces_tool: bool,
    pub(super) is_streamed: bool,
}

pub(super) struct Outgoing<'a> {
    pub(super) provider: &'a Provider,
    pub(super) attempt: Attempt,
    pub(super) prompt: &'a Prompt,
    pub(super) settings: ModelSettings,
    pub(super) tools: Vec<ToolSpec>,
    /// The model's turns alternate with the others, and none is empty.
    pub(super) turns: Vec<Turn<'a>>,
    pub(super) replay: Replay,
    /// About the files that are left out.
    pub(super) warnings: Vec<String>,
}

pub(super) enum Turn<'a> {
    User(Content),
    Assistant {
        parts: Vec<Part>,
        state: Option<&'a Value>,
    },
    /// The results of all the calls of the turn before.
    Results(Vec<ToolResult>),
}

pub(super) struct Content {
    pub(super) text: String,
    pub(super) media: Vec<Media>,
}

pub(super) struct ToolResult {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) content: Content,
    pub(super) failed: bool,
}

impl<'a> Outgoing<'a> {
    pub(super) fn new(provider: &'a Provider, prompt: &'a Prompt, attempt: Attempt) -> Self {
        let Provider { family, vendor, .. } = provider;
        let is_claude = family.is("claude") || *vendor == Vendor::Anthropic;
        let tools: Vec<_> =
            prompt.tools.iter().map(|tool| schema::accepted(tool, is_claude)).collect();
        let mut turns = turns(&prompt.messages, CallIds::new(id_rule(provider, attempt.format)));
        let warnings = limit_media(&mut turns, *vendor, attempt);

        // An inference profile's name does not say which model is behind it.
        let is_bound = family.binds_reasoning() || family.is("inference-profile");
        let model = format!("{}:{} {}", vendor.name(), provider.name, attempt.format.name());
        let mut replay = Replay::new(model, is_bound, !attempt.replays_reasoning);
        replay.restore(&prompt.system, &tools, &mut turns);
        let settings = prompt.settings.or(provider.spec.settings);
        let mut request =
            Self { provider, attempt, prompt, settings, tools, turns, replay, warnings };
        request.warnings.extend(attempt.format.lacking(&request));
        request
    }

    pub(super) fn has_reasoning(&self) -> bool {
        self.turns.iter().any(|turn| match turn {
            Turn::Assistant { parts, .. } => !parts.iter().all(Part::is_plain),
            _ => false,
        })
    }
}

fn id_rule(provider: &Provider, format: Format) -> Rule {
    match (provider.vendor, format) {
        (Vendor::Mistral, _) => Rule::Portable,
        // Mistral, Ministral, Devstral and the rest, wherever they are served.
        (_, Format::Chat) if provider.family.is("stral") => Rule::Portable,
        (_, Format::Anthropic | Format::Bedrock | Format::Responses) => Rule::Plain(64),
        (Vendor::Azure | Vendor::OpenRouter, _) => Rule::Plain(40),
        _ if provider.family.is_openai() => Rule::Plain(40),
        _ => Rule::Any,
    }
}

fn turns(messages: &[Message], mut ids: CallIds) -> Vec<Turn<'_>> {
    let mut turns = Vec::new();
    // The latest calls' own ids, and those that they are sent with.
    let mut open_calls: Vec<(String, String)> = Vec::new();
    for message in messages {
        match message {
            Message::Assistant(reply) => {
                let mut parts = reasoning::plain_parts(reply);
                open_calls.clear();
                for part in &mut parts {
                    if let Part::Call { call, .. } = part {
                        let id = ids.assign(&call.id);
                        open_calls.push((std::mem::replace(&mut call.id, id.clone()), id));
                    }
                }
                push_reply(&mut turns, parts, reply.provider_state.as_ref());
            }
            Message::Tool(call, reply) => {
                let position = open_calls.iter().position(|(own, _)| *own == call.id);
                let result = ToolResult {
                    id: position.map_or_else(|| call.id.clone(), |at| open_calls.remove(at).1),
                    name: call.name.clone(),
                    content: Content::of(message),
                    failed: reply.failed,
                };
                match turns.last_mut() {
                    Some(Turn::Results(results)) => results.push(result),
                    _ => turns.push(Turn::Results(vec![result])),
                }
            }
            _ => push_user(&mut turns, Content::of(message)),
        }
    }
    turns
}

fn push_reply<'a>(turns: &mut Vec<Turn<'a>>, parts: Vec<Part>, state: Option<&'a Value>) {
    match turns.last_mut() {
        _ if parts.is_empty() => {}
        Some(Turn::Assistant { parts: earlier, state }) => {
            earlier.extend(parts);
            *state = None;
        }
        _ => turns.push(Turn::Assistant { parts, state }),
    }
}

fn push_user(turns: &mut Vec<Turn>, content: Content) {
    match turns.last_mut() {
        Some(Turn::User(earlier)) => {
            earlier.text = format!("{}\n\n{}", earlier.text, content.text);
            earlier.media.extend(content.media);
        }
        Some(Turn::Results(_)) => {
            let parts = vec![Part::Text { text: GO_ON.into(), extra: Fields::new() }];
            turns.extend([Turn::Assistant { parts, state: None }, Turn::User(content)]);
        }
        _ => turns.push(Turn::User(content)),
    }
}

impl Content {
    fn of(message: &Message) -> Self {
        let text = if message.text().trim().is_empty() { NOTHING } else { message.text() };
        Self { text: text.to_owned(), media: message.media().to_vec() }
    }
}
