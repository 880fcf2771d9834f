//! Each vendor's API, as a server on loopback that refuses what the vendor's documentation says it refuses.

mod addresses;
mod anthropic;
mod bedrock;
mod chat;
#[cfg(target_os = "linux")]
mod conversation;
mod errors;
mod gemini;
mod ollama;
mod responses;
mod rules;
pub(crate) mod server;
mod settings;

/// Why OpenAI would refuse this request for a chat completion, if it would.
pub(crate) fn check_chat(body: &serde_json::Value) -> Result<server::Seen, String> {
    let mut seen = server::Seen::default();
    (seen.path, seen.body) = ("/v1/chat/completions".into(), body.clone());
    chat::check("openai", &mut seen).map(|()| seen)
}
