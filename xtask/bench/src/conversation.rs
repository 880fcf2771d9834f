//! How much of each request in a conversation a provider's prompt cache could serve.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use hive_facade::models::ModelSpec;
use hive_facade::scripts::Scripts;
use hive_facade::{History, Hive, Request};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use crate::table::{Row, Target};

/// One turn: the user's message, and the calls that the model makes before it answers.
type Turn = (&'static str, Vec<(&'static str, Value)>);

/// The model activates one of the bundled skills, routing picks a second, and the user names a third.
fn turns() -> [Turn; 10] {
    let count = json!({ "skill": "text-analyzer", "intent": "analyze_text", "params": { "file": "a.txt" } });
    [
        ("good morning", vec![]),
        ("what can you do?", vec![("search_skills", json!({ "query": "*" }))]),
        ("put that into French", vec![("activate_skill", json!({ "skill": "translator" }))]),
        (
            "keep that",
            vec![("write_file", json!({ "path": "a.txt", "content": "Bonjour à tous" }))],
        ),
        ("count the words and estimate the reading time", vec![("run_intent", count)]),
        ("is that long?", vec![]),
        ("/summarizer in one line", vec![("read_file", json!({ "path": "a.txt" }))]),
        ("再短一点", vec![]),
        ("what day is it?", vec![]),
        ("thanks", vec![]),
    ]
}

pub(crate) async fn measure() -> Result<Vec<Row>> {
    let server = model().await;
    let home = tempfile::tempdir()?;
    let spec = ModelSpec::new("openai:scripted").base_url(server.uri()).without_key();
    let builder = Hive::builder().home(home.path()).bundled_skills().scripts(Scripts::on());
    let hive = builder.model("default", spec).build().await?;
    let mut history = History::default();
    for (message, _) in turns() {
        let outcome = hive.run(Request::new(message).history(history)).await?;
        ensure!(outcome.tool_calls().iter().all(|call| !call.failed), "{:?}", outcome.tool_calls());
        history = serde_json::from_value(json!(outcome.history()))?;
    }
    ensure!(history.skills.len() == 3, "the conversation has {:?}", history.skills);

    let mut requests = Vec::new();
    for request in server.received_requests().await.context("no request was recorded")? {
        let body: Value = request.body_json()?;
        let messages = body["messages"].as_array().context("a request has no messages")?;
        let parts = [&body["tools"]].into_iter().chain(messages);
        requests.push(parts.map(Value::to_string).collect::<String>());
    }
    let mut breaks = 0;
    let mut repeated = 0;
    for pair in requests.windows(2) {
        if pair[1].starts_with(&pair[0]) {
            repeated += pair[0].len();
        } else {
            breaks += 1;
        }
    }
    let sent: usize = requests.iter().map(String::len).sum();
    let name = format!("Requests that do not start with the one before, of {}", requests.len());
    Ok(vec![
        Row::new(name, f64::from(breaks), "", Target::AtMost(1.0)),
        Row::share(
            "Bytes that repeat the request before",
            Some(repeated as f64 / sent as f64),
            Target::None,
        ),
    ])
}

/// A server that makes each turn's calls, one in each step, and then answers.
async fn model() -> MockServer {
    let mut replies = Vec::new();
    for (_, calls) in turns() {
        for (name, arguments) in calls {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            replies.push(json!({ "tool_calls": [{ "id": "call", "function": function }] }));
        }
        replies.push(json!({ "content": "Here you are." }));
    }
    let replies = Mutex::new(replies.into_iter());
    let respond = move |_: &wiremock::Request| {
        let message = replies.lock().unwrap_or_else(PoisonError::into_inner).next();
        ResponseTemplate::new(200).set_body_json(json!({ "choices": [{ "message": message }] }))
    };
    let server = MockServer::start().await;
    Mock::given(matchers::any()).respond_with(respond).mount(&server).await;
    server
}
