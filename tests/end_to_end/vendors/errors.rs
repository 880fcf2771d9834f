//! What providers say when they fail, and what Hive makes of it.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use hive_facade::models::ModelSpec;
use hive_facade::{Error, ErrorKind};
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::bedrock;
use super::server::{event_stream, run};
use crate::providers::serve;
use crate::world::{World, assert_has};

const MESSAGE: &str = "a private question about my salary and my health";

async fn failure(model: &str, url: &str, is_streamed: bool) -> Error {
    let (world, spec) = (World::new(), ModelSpec::new(model).base_url(url).api_key("dummy"));
    let builder = world.builder().model("default", spec).resilience(|it| it.retries = 0);
    run(&builder.build().await.unwrap(), MESSAGE.into(), is_streamed).await.unwrap_err()
}

#[tokio::test]
async fn an_error_keeps_its_message_and_gets_a_hint_that_fits() {
    let status = |status, body: Value| ResponseTemplate::new(status).set_body_json(body);
    let said = |code, message: &str| status(code, json!({ "error": { "message": message } }));
    let wait =
        json!([{ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "45.8s" }]);
    let raw = json!({ "raw": json!({ "error": { "message": "No such region" } }).to_string() });
    let failed = json!({ "type": "response.failed", "response": { "error": { "code": "server_error", "message": "It broke" } } });
    let overloaded = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    let now = Some(Duration::ZERO);
    #[rustfmt::skip]
    let cases = [
        ("openai:m", said(400, "Something odd"), "HTTP 400 Bad Request: Something odd", None, None),
        ("openai:m", said(400, "Unsupported parameter: 'temperature'"), "'temperature'", Some("remove `temperature`"), None),
        ("openai:m", said(400, &format!("Bad input '{MESSAGE}' at 0")), "Bad input '[…]' at 0", None, None),
        ("openai:gpt-6", said(404, "No route"), "No route", Some("`api` to chat"), None),
        ("openai:m", status(200, json!({ "error": { "message": "Top up", "code": 402 } })), "Top up", Some("credit"), None),
        ("openai:m", status(200, json!({ "error": "Model unloaded" })), "Model unloaded", Some("later"), now),
        ("openai:m", status(200, json!({ "error": "Unexpected endpoint or method." })), "Unexpected endpoint", Some("base URL"), None),
        ("openai:m", status(200, json!({ "fine": true })), "not in the provider's format", Some("base URL"), None),
        ("anthropic:m", said(400, "Your credit balance is too low"), "too low", Some("credit"), None),
        ("gemini:m", said(400, "API key not valid"), "not valid", Some("check the key"), None),
        ("gemini:m", status(429, json!({ "error": { "message": "Quota", "details": wait } })), "Quota", Some("later"), Some(Duration::from_millis(45_800))),
        ("gemini:m", status(200, json!({ "promptFeedback": { "blockReason": "PROHIBITED_CONTENT" } })), "PROHIBITED_CONTENT", Some("reword"), None),
        ("groq:m", status(400, json!({ "error": { "message": "Failed to call", "code": "tool_use_failed" } })), "Failed to call", Some("try again"), now),
        ("openrouter:m", status(400, json!({ "error": { "message": "Provider returned error", "metadata": raw } })), "error: No such region", None, None),
        ("ollama:m", status(400, json!({ "error": "m does not support tools" })), "support tools", Some("can call tools"), None),
        ("openai:gpt-6", event_stream(&[failed], ""), "It broke", Some("later"), now),
        ("anthropic:m", event_stream(&[overloaded], ""), "Overloaded", Some("later"), now),
        ("bedrock:m", bedrock::frames(":exception-type", &[("throttlingException", json!({ "message": "Too many tokens" }))]), "Too many tokens", Some("later"), now),
    ];
    let streams = cases.len() - 3;
    for (position, (model, response, message, hint, wait)) in cases.into_iter().enumerate() {
        let server = serve(response).await;
        for is_streamed in [true, position >= streams] {
            let error = failure(model, &server.uri(), is_streamed).await;
            assert_has(error.message(), message);
            assert_has(error.hint().unwrap_or("no hint"), hint.unwrap_or("no hint"));
            assert_eq!((error.kind(), error.retry_after()), (ErrorKind::Model, wait), "{error}");
        }
    }
}

#[tokio::test]
async fn a_filtered_image_is_an_error_and_not_a_blind_model() {
    let error = json!({ "code": "content_filter", "message": "The image was filtered" });
    let server = serve(ResponseTemplate::new(400).set_body_json(json!({ "error": error }))).await;
    let world = World::new();
    world.write("a.png", crate::media::png(1, 1));
    let run =
        ["run", "look", "--file", "a.png", "--model", "openai:m", "--base-url", &server.uri()];
    world.hive(&run).expect(1, "The image was filtered");
    assert_eq!(server.received_requests().await.unwrap().len(), 1);
}

#[tokio::test]
async fn an_endless_answer_is_refused() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let cases = [("openai:m", false), ("anthropic:m", true), ("ollama:m", true)];
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(cases.len()).map(Result::unwrap) {
            BufReader::new(&stream).read_line(&mut String::new()).unwrap();
            stream
                .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: ")
                .unwrap();
            let chunk = vec![b'x'; 1 << 20];
            assert!((0..200).any(|_| stream.write_all(&chunk).is_err()));
        }
    });
    for (model, is_streamed) in cases {
        assert_has(failure(model, &url, is_streamed).await.message(), "larger than 64 MiB");
    }
}

#[tokio::test]
async fn a_key_does_not_follow_a_redirect_to_another_host() {
    let other = serve(ResponseTemplate::new(200)).await;
    let first = serve(ResponseTemplate::new(307).insert_header("location", other.uri())).await;
    assert_has(failure("anthropic:m", &first.uri(), false).await.message(), "HTTP 307");
    assert!(other.received_requests().await.unwrap().is_empty());
}
