//! Providers that fail.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hive_facade::models::{ModelSpec, Reply};
use hive_facade::{Error, ErrorKind};
use serde_json::{Value, json};
use tokio::time::Instant;
use wiremock::{MockServer, ResponseTemplate};

use crate::models::{FnModel, model, slow_model};
use crate::providers::serve;
use crate::world::{Ran, World, assert_has};

fn ok(message: &Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(json!({ "choices": [{ "message": message }], "usage": { "prompt_tokens": 5, "completion_tokens": 1 } }))
}

fn refusal(status: u16, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({ "error": { "message": message } }))
}

/// Gives these responses in order, and then the last for ever.
async fn in_turn(responses: Vec<ResponseTemplate>) -> MockServer {
    let asked = AtomicUsize::new(0);
    serve(move |_: &wiremock::Request| {
        responses[asked.fetch_add(1, Ordering::SeqCst).min(responses.len() - 1)].clone()
    })
    .await
}

#[tokio::test]
async fn each_fault_ends_in_recovery_or_a_typed_error() {
    let (world, done) = (World::new(), ok(&json!({ "content": "Done" })));
    let stall = done.clone().set_delay(Duration::from_secs(30));
    for (responses, requests, expected) in [
        (
            vec![
                refusal(429, "slow down").insert_header("retry-after-ms", "5"),
                refusal(500, "oops"),
                done.clone(),
            ],
            3,
            Ok("Done"),
        ),
        (vec![stall, done.clone()], 2, Ok("Done")),
        (vec![refusal(503, "down")], 3, Err(ErrorKind::Model)),
        (
            vec![
                refusal(429, "tomorrow")
                    .insert_header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"),
            ],
            1,
            Err(ErrorKind::Model),
        ),
        (
            vec![refusal(429, "later").insert_header("retry-after", "3600")],
            1,
            Err(ErrorKind::Model),
        ),
        (vec![refusal(401, "who?")], 1, Err(ErrorKind::Model)),
        (
            vec![refusal(400, "This model's maximum context length is 8 tokens")],
            1,
            Err(ErrorKind::ContextOverflow),
        ),
    ] {
        let server = in_turn(responses).await;
        let builder = world
            .builder()
            .resilience(|it| (it.backoff, it.timeout) = (Duration::ZERO, Duration::from_secs(3)));
        let hive = builder
            .model("default", ModelSpec::new("openai:m").base_url(server.uri()).api_key("dummy"))
            .build()
            .await
            .unwrap();
        let outcome = hive.run("hello").await;
        assert_eq!(outcome.as_ref().map(hive_facade::Outcome::text).map_err(Error::kind), expected);
        assert_eq!(server.received_requests().await.unwrap().len(), requests, "{outcome:?}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_retry_runs_no_script_again_and_repeats_no_text() {
    let world = World::new();
    world.script("log.sh", "echo ran >> log");
    let events = |delta: Value, end: &str| {
        ResponseTemplate::new(200).set_body_raw(
            format!("data: {}\n\n{end}", json!({ "choices": [{ "delta": delta }] })),
            "text/event-stream",
        )
    };
    let call = json!({ "tool_calls": [{ "index": 0, "id": "c", "function": { "name": "run_script", "arguments": r#"{"skill": "demo", "script": "log.sh"}"# } }] });
    let server = in_turn(vec![
        events(call.clone(), ""),
        events(call, "data: [DONE]\n\n"),
        refusal(429, "wait"),
        events(json!({ "content": "Half" }), ""),
    ])
    .await;
    let ran = world.hive(&[
        "run",
        "/demo go",
        "--stream",
        "--workdir",
        "work",
        "--model",
        "openai:m",
        "--base-url",
        &server.uri(),
    ]);
    assert_eq!(ran.expect(1, "closed before the answer was whole").stdout, "Half\n");
    assert_eq!(
        (world.read("work/log").as_str(), server.received_requests().await.unwrap().len()),
        ("ran\n", 4)
    );
}

/// A model that is down, and the times at which it was asked.
fn down(retry_after: Duration) -> (FnModel, Arc<Mutex<Vec<Instant>>>) {
    let times = Arc::new(Mutex::new(Vec::new()));
    let asked = Arc::clone(&times);
    let answer = move |_| {
        asked.lock().unwrap().push(Instant::now());
        async move { Err(Error::new(ErrorKind::Model, "down").transient(retry_after)) }
    };
    (slow_model(answer), times)
}

#[tokio::test(start_paused = true)]
async fn waits_double_and_honour_the_provider() {
    let world = World::new();
    let (failing, times) = down(Duration::from_millis(1200));
    let hive = world
        .builder()
        .resilience(|it| it.retries = 4)
        .custom_model("default", failing)
        .build()
        .await
        .unwrap();
    hive.run("hello").await.unwrap_err();
    let waits: Vec<u128> =
        times.lock().unwrap().windows(2).map(|it| (it[1] - it[0]).as_millis()).collect();
    assert!(matches!(waits[..], [1200, 1200, 1500..=2001, 3000..=4001]), "{waits:?}");
}

#[tokio::test(start_paused = true)]
async fn the_breaker_spares_a_model_that_is_down_while_the_fallback_answers() {
    let world = World::new();
    let (failing, times) = down(Duration::ZERO);
    let builder = world
        .builder()
        .resilience(|it| (it.retries, it.breaker_failures) = (0, 3))
        .custom_model("default", failing);
    let builder = builder.custom_model("spare", model(|_| Reply::say("spare")));
    assert_has(
        builder.clone().fallback("default", "spar").build().await.unwrap_err().to_string(),
        "did you mean `spare`",
    );
    let hive =
        builder.fallback("default", "spare").fallback("spare", "default").build().await.unwrap();
    for asked in [3, 4] {
        for _ in 0..6 {
            assert_eq!(hive.run("hello").await.unwrap().text(), "spare");
        }
        assert_eq!(times.lock().unwrap().len(), asked);
        tokio::time::advance(Duration::from_secs(31)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn calls_past_the_concurrency_limit_wait() {
    let world = World::new();
    let slow = slow_model(|_| async {
        tokio::time::sleep(Duration::from_secs(10)).await;
        Ok(Reply::say("ok"))
    });
    let hive = world
        .builder()
        .resilience(|it| (it.concurrency, it.timeout) = (2, Duration::from_secs(11)))
        .custom_model("default", slow)
        .build()
        .await
        .unwrap();
    let start = Instant::now();
    futures::future::try_join_all((0..6).map(|_| hive.run("hello"))).await.unwrap();
    assert_eq!(start.elapsed().as_secs(), 30);
}

#[tokio::test]
async fn logs_are_json_with_spans_and_hold_no_key_or_prompt() {
    const MESSAGE: &str = "my private question";
    let call = json!({ "tool_calls": [{ "id": "c", "function": { "name": "search_skills", "arguments": json!({ "query": MESSAGE }).to_string() } }] });
    let server = in_turn(vec![
        ok(&call),
        refusal(500, "bad key dummy-key-123"),
        refusal(400, &format!("bad input: {MESSAGE}")),
    ])
    .await;
    let world = World::new();
    let mut command = world.command(&[
        "run",
        MESSAGE,
        "--log-json",
        "--model",
        "openai:m",
        "--base-url",
        &server.uri(),
    ]);
    let ran = Ran::from(command.env("OPENAI_API_KEY", "dummy-key-123"));
    ran.expect(1, "HTTP 400");
    assert!(!ran.stderr.contains(MESSAGE) && !ran.stderr.contains("dummy-key"), "{}", ran.stderr);
    let spans: Vec<Value> = ran
        .stderr
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["span"].take())
        .collect();
    assert_has(&ran.stderr, r#""level":"ERROR""#);
    for (key, value) in [
        ("gen_ai.usage.input_tokens", json!(5)),
        ("gen_ai.provider.name", json!("openai")),
        ("otel.name", json!("execute_tool search_skills")),
        ("gen_ai.operation.name", json!("invoke_agent")),
        ("error.type", json!("Model")),
    ] {
        assert!(spans.iter().any(|span| span[key] == value), "no {key}: {spans:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_burst_that_passes_does_not_open_the_breaker() {
    let (world, start) = (World::new(), Instant::now());
    let busy = slow_model(move |_| async move {
        let refusal = Error::new(ErrorKind::Model, "busy").transient(Duration::from_secs(1));
        if start.elapsed() < Duration::from_secs(1) { Err(refusal) } else { Ok(Reply::say("ok")) }
    });
    let hive = world.builder().custom_model("default", busy).build().await.unwrap();
    futures::future::try_join_all((0..20).map(|_| hive.run("hello"))).await.unwrap();
}

#[tokio::test]
async fn a_stream_that_just_closes_is_no_answer_in_any_format() {
    let world = World::new();
    let gemini = |candidate: Value| format!("data: {}\n\n", json!({ "candidates": [candidate] }));
    let call = json!({ "parts": [{ "functionCall": { "name": "search_skills", "args": { "query": "x" } } }] });
    for (model, body, said) in [
        ("gemini:m", gemini(json!({ "content": call })), "closed before"),
        (
            "gemini:m",
            gemini(json!({ "finishReason": "MALFORMED_FUNCTION_CALL" })),
            "malformed tool call",
        ),
        (
            "ollama:m",
            "{\"message\": {\"thinking\": \"hm\"}, \"done\": false}\n".into(),
            "closed before",
        ),
    ] {
        let server =
            serve(ResponseTemplate::new(200).set_body_raw(body, "text/event-stream")).await;
        let ran =
            world.hive(&["run", "hi", "--stream", "--model", model, "--base-url", &server.uri()]);
        assert!(!ran.expect(1, said).stderr.contains("tool:"));
        assert_eq!(server.received_requests().await.unwrap().len(), 3);
    }
}
