//! The OpenAI and Anthropic wire formats, against a server on loopback.

use std::time::Duration;

use hive_facade::models::ModelSpec;
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate, matchers};

use crate::vendors::server::event_stream;
use crate::world::{Ran, World, assert_has};

const KEY: &str = "dummy-key-123";

pub(crate) async fn serve(responder: impl Respond + 'static) -> MockServer {
    let server = MockServer::builder().start().await;
    Mock::given(matchers::any()).respond_with(responder).mount(&server).await;
    server
}

/// A server of chat completions, whose message is made from the request's body.
pub(crate) async fn chat(message: impl Fn(&Value) -> Value + Send + Sync + 'static) -> MockServer {
    serve(move |request: &Request| {
        let choice =
            json!({ "message": message(&request.body_json().unwrap()), "finish_reason": "stop" });
        let usage = json!({ "prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107 });
        ResponseTemplate::new(200).set_body_json(json!({ "choices": [choice], "usage": usage }))
    })
    .await
}

pub(crate) fn tool_call(name: &str, arguments: &Value) -> Value {
    let function = json!({ "name": name, "arguments": arguments.to_string() });
    json!({ "tool_calls": [{ "id": "c1", "type": "function", "function": function }] })
}

pub(crate) async fn bodies(server: &MockServer) -> Vec<Value> {
    server.received_requests().await.unwrap().iter().map(|it| it.body_json().unwrap()).collect()
}

/// Calls `analyze_text` with these arguments, if any, and then answers.
fn openai(arguments: Option<&'static str>) -> impl Respond {
    move |request: &Request| {
        let body: Value = request.body_json().unwrap();
        let usage = json!({ "prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107 });
        let call = |name, text| json!({ "tool_calls": [{ "index": 0, "id": "c1", "type": "function", "function": { "name": name, "arguments": text } }] });
        let (whole, parts) =
            match arguments.filter(|_| body["messages"].as_array().unwrap().len() == 2) {
                Some(text) => (
                    call("analyze_text", text),
                    [call("analyze_text", &text[..4]), call("", &text[4..])],
                ),
                None => (
                    json!({ "content": "三个 words" }),
                    ["三个", " words"].map(|it| json!({ "content": it })),
                ),
            };
        if body["stream"] != true {
            let choice = json!({ "message": whole, "finish_reason": "stop" });
            return ResponseTemplate::new(200)
                .set_body_json(json!({ "choices": [choice], "usage": usage }));
        }
        let [first, second] = parts.map(|delta| json!({ "choices": [{ "delta": delta }] }));
        event_stream(&[first, second, json!({ "choices": [], "usage": usage })], "data: [DONE]\n\n")
    }
}

fn anthropic(request: &Request) -> ResponseTemplate {
    let body: Value = request.body_json().unwrap();
    let (block, empty, delta) = if body["messages"].as_array().unwrap().len() == 1 {
        let call = |input| json!({ "type": "tool_use", "id": "c1", "name": "analyze_text", "input": input });
        let delta = json!({ "type": "input_json_delta", "partial_json": r#"{"file": "a.txt"}"# });
        (call(json!({ "file": "a.txt" })), call(json!({})), delta)
    } else {
        let text = |kind, text| json!({ "type": kind, "text": text });
        (text("text", "三个 words"), text("text", ""), text("text_delta", "三个 words"))
    };
    if body["stream"] != true {
        let usage = json!({ "input_tokens": 100, "output_tokens": 7 });
        return ResponseTemplate::new(200)
            .set_body_json(json!({ "content": [block], "usage": usage }));
    }
    let stream = [
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 100, "output_tokens": 1 } } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": empty }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 7 } }),
        json!({ "type": "message_stop" }),
    ];
    event_stream(&stream, "")
}

fn count_words(server: &MockServer, model: &str, flags: &[&str]) -> Ran {
    let world = World::new();
    world.write("a.txt", "one two three");
    let url = format!("{}/v1", server.uri());
    let mut command = world.command(&[
        "run",
        "count the words",
        "--file",
        "a.txt",
        "--model",
        model,
        "--base-url",
        &url,
    ]);
    Ran::from(command.args(flags).env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY))
}

fn check_round_trip(outcome: &Value) {
    assert_eq!((&outcome["text"], &outcome["mode"]), (&json!("三个 words"), &json!("model")));
    assert_eq!(outcome["tool_calls"][0]["arguments"], json!({ "file": "a.txt" }));
    assert_eq!(
        (&outcome["usage"]["prompt_tokens"], &outcome["usage"]["completion_tokens"]),
        (&json!(200), &json!(14))
    );
}

#[tokio::test]
async fn the_openai_format_carries_a_tool_call_plain_and_streamed() {
    for flag in ["--no-stream", "--stream"] {
        let server = serve(openai(Some(r#"{"file": "a.txt"}"#))).await;
        check_round_trip(&count_words(&server, "openai:local-high", &["--json", flag]).json());
        let request = &server.received_requests().await.unwrap()[1];
        assert_eq!(request.url.path(), "/v1/chat/completions");
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        let body: Value = request.body_json().unwrap();
        assert_eq!(
            (&body["model"], &body["stream"]),
            (&json!("local-high"), &json!(flag == "--stream"))
        );
        assert_eq!(body["messages"][2]["tool_calls"][0]["id"], body["messages"][3]["tool_call_id"]);
        assert_has(body["messages"][3]["content"].as_str().unwrap(), r#""words":3"#);
        assert_eq!(count_words(&server, "openai:x", &[flag]).stdout, "三个 words\n");
    }
}

#[tokio::test]
async fn the_anthropic_format_carries_a_tool_call_plain_and_streamed() {
    for flag in ["--no-stream", "--stream"] {
        let server = serve(anthropic).await;
        check_round_trip(&count_words(&server, "anthropic:claude-x", &["--json", flag]).json());
        let request = &server.received_requests().await.unwrap()[1];
        assert_eq!(
            (request.url.path(), &request.headers["x-api-key"]),
            ("/v1/messages", &KEY.parse().unwrap())
        );
        let body: Value = request.body_json().unwrap();
        assert_has(body["system"].to_string(), "Never count by eye");
        assert_eq!(body["tools"][0]["input_schema"]["required"], json!(["query"]));
        let result = &body["messages"][2]["content"][0];
        assert_eq!(
            (&result["type"], &result["tool_use_id"]),
            (&json!("tool_result"), &json!("c1"))
        );
        assert_has(result["content"].as_str().unwrap(), r#""words":3"#);
    }
}

#[tokio::test]
async fn malformed_tool_arguments_go_back_to_the_model() {
    for flag in ["--no-stream", "--stream"] {
        let server = serve(openai(Some(r#"{"file": "#))).await;
        count_words(&server, "openai:x", &[flag]).expect(0, "三个 words");
        let messages = &bodies(&server).await[1]["messages"];
        assert_eq!(messages[2]["tool_calls"][0]["function"]["arguments"], "{}");
        assert_has(messages[3]["content"].to_string(), "valid JSON object");
    }
}

#[tokio::test]
async fn a_providers_failure_names_its_cause_but_neither_key_nor_prompt() {
    let refusal = json!({ "error": { "message": format!("Incorrect key {KEY}") } });
    let cut_off = event_stream(&[json!({ "choices": [{ "delta": { "content": "Hal" } }] })], "");
    for (response, flag, cause) in [
        (
            ResponseTemplate::new(401).set_body_json(&refusal),
            "--no-stream",
            "401 Unauthorized: Incorrect key ***",
        ),
        (ResponseTemplate::new(429).set_body_json(&refusal), "--stream", "429 Too Many Requests"),
        (
            ResponseTemplate::new(200).set_body_string("<html>"),
            "--no-stream",
            "not in the provider's format",
        ),
        (cut_off, "--stream", "closed before the answer was whole"),
    ] {
        let ran = count_words(&serve(response).await, "openai:x", &[flag, "--json", "--verbose"]);
        assert_eq!(ran.expect(1, cause).json()["error"]["kind"], "model");
        assert!(
            !format!("{ran:?}").contains(KEY) && !format!("{ran:?}").contains("count the words")
        );
    }
}

#[tokio::test]
async fn a_stalled_model_times_out() {
    let server = serve(ResponseTemplate::new(200).set_delay(Duration::from_mins(1))).await;
    let model = ModelSpec::new("openai:x").base_url(server.uri()).api_key(KEY);
    let world = World::new();
    let hive = world
        .builder()
        .model("default", model)
        .model_timeout(Duration::from_millis(200))
        .build()
        .await
        .unwrap();
    assert_eq!(hive.run("hello").await.unwrap_err().message(), "the model did not answer in 0.2 s");
}

#[tokio::test]
async fn a_request_that_needs_no_skill_costs_at_most_500_tokens_more() {
    const TOPICS: [&str; 10] =
        ["France", "morning", "joke", "capital", "river", "tell", "天气", "long", "cat", "day"];
    let tokens = |text: &str| tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len();
    for skills in [10, 1000] {
        let (world, server) = (World::new(), serve(openai(None)).await);
        for number in 0..skills {
            // Some share a word with the small talk below, so that the shortlist has reason to fill.
            let filler = "Audits quarterly ledgers and reconciles warehouse invoices. ".repeat(12);
            let topic = if number < 50 { TOPICS[number % 10] } else { "" };
            world.skill(&format!("ledger-{number}"), &format!("{filler}{topic}"));
        }
        let model = ModelSpec::new("openai:x").base_url(server.uri()).api_key(KEY);
        let hive = world.builder().model("default", model).build().await.unwrap();
        let messages = [
            "good morning",
            "tell me a long joke about a cat",
            "what is the capital of France?",
            "今天天气真好",
        ];
        for message in messages {
            hive.run(message).await.unwrap();
            let sent = bodies(&server).await.pop().unwrap().to_string();
            assert!(tokens(&sent) <= tokens(message) + 500, "{} tokens: {sent}", tokens(&sent));
            assert!(sent.contains("search_skills") && !sent.contains("BODY-OF"));
        }
        assert!(!hive.prompt(messages[1]).await.unwrap().listed.is_empty());
    }
}

#[test]
fn a_model_is_used_only_when_it_is_named_and_known() {
    let world = World::new();
    let keyed =
        Ran::from(world.command(&["run", "translate this", "--json"]).env("OPENAI_API_KEY", KEY));
    assert_eq!(keyed.expect(1, "translator matches").json()["mode"], "direct");
    world.hive(&["run", "hi", "--model", "opnai:x"]).expect(2, "did you mean `openai`?");
    world.hive(&["run", "hi", "--model", "gpt-4o"]).expect(2, "PROVIDER:NAME");
    world
        .hive(&["run", "hi", "--model", "openai:x", "--base-url", "localhost:1"])
        .expect(2, "not an HTTP address");
    world.hive(&["run", "hi", "--base-url", "http://127.0.0.1:1"]).expect(2, "needs a model");
    Ran::from(world.command(&["doctor"]).env("HIVE_MODEL", "openai:x"))
        .expect(1, "set OPENAI_API_KEY");
}
