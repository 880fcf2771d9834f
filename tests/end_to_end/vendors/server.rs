//! A server that checks each request by its path's rules, and answers from a script.

use std::collections::VecDeque;
use std::fmt::Write;
use std::sync::{Arc, Mutex};

use futures::TryStreamExt;
use hive_facade::models::ModelSpec;
use hive_facade::{Event, Hive, Outcome, Request};
use serde_json::{Value, json};
use wiremock::{MockServer, ResponseTemplate};

use super::rules::Checked;
use super::{anthropic, bedrock, chat, gemini, ollama, responses};
use crate::providers::serve;

/// A current model of each vendor and API, and the path of its base URL.
pub(crate) const MODELS: [(&str, &str); 14] = [
    ("openai:gpt-5.6", "/v1"),
    ("mistral:mistral-large-latest", "/v1"),
    ("anthropic:claude-sonnet-5-5", ""),
    ("gemini:gemini-3.8-flash", "/v1beta"),
    ("deepseek:deepseek-flash", "/v1"),
    ("bedrock:us.anthropic.claude-opus-5-5", ""),
    ("groq:qwen/qwen3.8-27b", "/v1"),
    ("openrouter:google/gemini-3.8-flash", "/v1"),
    ("azure:gpt-6-sol", ""),
    ("ollama:qwen3.8", ""),
    ("openai:gemini-3.8-flash", "/v1beta/openai"),
    ("openrouter:anthropic/claude-sonnet-5.5", "/v1"),
    ("openai:gpt-4o", "/v1"),
    ("bedrock:mistral.mistral-large-3-675b-instruct", ""),
];

#[derive(Clone, Default)]
pub(crate) struct Step {
    pub(super) text: &'static str,
    pub(super) calls: Vec<(&'static str, Value)>,
    pub(super) is_cut: bool,
    is_outage: bool,
}

impl Step {
    pub(crate) fn say(text: &'static str) -> Self {
        Self { text, ..Self::default() }
    }

    pub(crate) fn call(name: &'static str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    pub(crate) fn and_call(mut self, name: &'static str, arguments: Value) -> Self {
        self.calls.push((name, arguments));
        self
    }

    pub(super) fn outage() -> Self {
        Self { is_outage: true, ..Self::default() }
    }
}

/// What the model saw of a request that was accepted.
#[derive(Debug, Clone, Default)]
pub(crate) struct Seen {
    pub(crate) path: String,
    pub(crate) body: Value,
    /// The system prompt, the tools and each message, without marks for the cache.
    pub(super) prefix: Vec<Value>,
    pub(crate) results: Vec<String>,
    pub(crate) images: Vec<(u32, u32)>,
    pub(crate) documents: usize,
    /// How much of the model's reasoning came back.
    pub(super) thoughts: usize,
    /// What reasoning after this request is signed with.
    pub(super) signature: String,
}

/// What a format needs to answer.
pub(super) struct Exchange<'a> {
    pub(super) vendor: &'a str,
    pub(super) seen: &'a Seen,
    pub(super) step: &'a Step,
    /// Counts the server's answers, to make ids from.
    pub(super) number: usize,
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    seen: Vec<Seen>,
    refusals: Vec<String>,
}

pub(crate) struct Vendor {
    model: &'static str,
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
    _server: MockServer,
}

impl Vendor {
    pub(crate) async fn start((model, base): (&'static str, &str)) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let vendor = model.split_once(':').unwrap().0;
        let respond =
            move |request: &wiremock::Request| shared.lock().unwrap().respond(vendor, request);
        let server = serve(respond).await;
        Self { model, url: server.uri() + base, state, _server: server }
    }

    pub(crate) fn spec(&self) -> ModelSpec {
        ModelSpec::new(self.model).base_url(&self.url).api_key("dummy")
    }

    pub(crate) fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.state.lock().unwrap().steps.extend(steps);
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.state.lock().unwrap().seen.clone()
    }

    pub(crate) fn last(&self) -> Seen {
        self.seen().pop().unwrap()
    }

    /// Hive recovers from some refusals, so an answer alone does not show that there was none.
    pub(crate) fn refusals(&self) -> Vec<String> {
        self.state.lock().unwrap().refusals.clone()
    }
}

impl State {
    fn respond(&mut self, vendor: &str, request: &wiremock::Request) -> ResponseTemplate {
        type Check = fn(&str, &mut Seen) -> Checked;
        type Answer = fn(&Exchange) -> ResponseTemplate;
        let path = request.url.path();
        let (check, answer): (Check, Answer) = match path.rsplit(['/', ':']).next().unwrap() {
            "completions" => (chat::check, chat::answer),
            "responses" => (responses::check, responses::answer),
            "messages" => (anthropic::check, anthropic::answer),
            "generateContent" | "streamGenerateContent" => (gemini::check, gemini::answer),
            "converse" | "converse-stream" => (bedrock::check, bedrock::answer),
            "chat" => (ollama::check, ollama::answer),
            _ => return ResponseTemplate::new(404),
        };
        let path = request.url.query().map_or(path.into(), |query| format!("{path}?{query}"));
        let mut seen = Seen { path, body: request.body_json().unwrap(), ..Seen::default() };
        if let Err(message) = check(vendor, &mut seen) {
            self.refusals.push(message.clone());
            return ResponseTemplate::new(400)
                .set_body_json(json!({ "error": { "message": message } }));
        }
        let step = self.steps.pop_front().unwrap_or_else(|| Step::say("Done"));
        self.seen.push(seen.clone());
        if step.is_outage {
            return ResponseTemplate::new(503);
        }
        answer(&Exchange { vendor, seen: &seen, step: &step, number: self.seen.len() })
    }
}

pub(super) fn json_response(body: &Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

pub(crate) fn event_stream(events: &[Value], end: &str) -> ResponseTemplate {
    let mut text = ": keep-alive\n\n".to_owned();
    for event in events {
        if let Some(kind) = event["type"].as_str() {
            writeln!(text, "event: {kind}").unwrap();
        }
        writeln!(text, "data: {event}\n").unwrap();
    }
    ResponseTemplate::new(200).set_body_raw(text + end, "text/event-stream")
}

/// A text in two pieces, as a stream has it.
pub(super) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// Runs a request plain or streamed. A stream's pieces must add up to the answer.
pub(super) async fn run(
    hive: &Hive,
    request: Request,
    is_streamed: bool,
) -> hive_facade::Result<Outcome> {
    if !is_streamed {
        return hive.run(request).await;
    }
    let mut events: Vec<Event> = hive.stream(request).try_collect().await?;
    let Some(Event::Finished(outcome)) = events.pop() else { panic!("{events:?}") };
    let pieces = events
        .iter()
        .map(|event| if let Event::Text { text } = event { text.as_str() } else { "" });
    assert!(!outcome.is_answered() || pieces.collect::<String>() == outcome.text(), "{events:?}");
    Ok(*outcome)
}
