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
