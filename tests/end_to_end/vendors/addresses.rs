//! Each provider's own URL, authentication and tool round trip, against a server on loopback.

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use crate::providers::serve;
use crate::world::{Ran, World, assert_has};

const KEY: &str = "dummy-key-123";

/// A response in the format that the path asks for: a call of `search_skills`, and then an answer.
fn respond(request: &Request) -> ResponseTemplate {
    let (path, has_result) =
        (request.url.path(), String::from_utf8_lossy(&request.body).contains("Forecasts rain"));
    let (name, arguments) = ("search_skills", json!({ "query": "rain" }));
    let either = |text: Value, call: Value| if has_result { text } else { call };
    ResponseTemplate::new(200).set_body_json(if path.ends_with("/messages") {
        let part = either(json!({ "type": "text", "text": "Done" }), json!({ "type": "tool_use", "id": "c1", "name": name, "input": arguments }));
        json!({ "content": [part], "usage": { "input_tokens": 2, "cache_read_input_tokens": 3, "output_tokens": 1 } })
    } else if path.ends_with(":generateContent") {
        let part = either(json!({ "text": "Done" }), json!({ "functionCall": { "name": name, "args": arguments }, "thoughtSignature": "c1" }));
        json!({ "candidates": [{ "content": { "parts": [part] }, "finishReason": "STOP" }], "usageMetadata": { "promptTokenCount": 5, "candidatesTokenCount": 1 } })
    } else if path.ends_with("/converse") {
        let part = either(json!({ "text": "Done" }), json!({ "toolUse": { "toolUseId": "c1", "name": name, "input": arguments } }));
        json!({ "output": { "message": { "role": "assistant", "content": [part] } }, "stopReason": "end_turn", "usage": { "inputTokens": 5, "outputTokens": 1 } })
    } else if path.ends_with("/api/chat") {
        let message = either(json!({ "content": "Done" }), json!({ "content": "", "tool_calls": [{ "id": "c1", "function": { "name": name, "arguments": arguments } }] }));
        json!({ "message": message, "done": true, "prompt_eval_count": 5, "eval_count": 1 })
    } else {
        let call = json!({ "id": "c1", "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
        json!({ "choices": [{ "message": either(json!({ "content": "Done" }), json!({ "tool_calls": [call] })) }], "usage": { "prompt_tokens": 5, "completion_tokens": 1 } })
    })
}

#[tokio::test]
async fn each_provider_is_asked_in_its_own_way() {
    const BEARER: (&str, &str) = ("authorization", "Bearer dummy-key-123");
    const CHAT: &str = "/v1/chat/completions";
    const RESULT: &str = r#""tool_call_id":"c1""#;
    let signature = ("authorization", "AWS4-HMAC-SHA256 Credential=dummy-key-123/");
    #[rustfmt::skip]
    let cases = [
        ("openai:m", "/v1", "OPENAI_API_KEY", CHAT, BEARER, RESULT),
        ("mistral:mistral-large-latest", "/v1", "MISTRAL_API_KEY", CHAT, BEARER, "tool_call_id"),
        ("deepseek:m", "/v1", "DEEPSEEK_API_KEY", CHAT, BEARER, RESULT),
        ("groq:m", "/v1", "GROQ_API_KEY", CHAT, BEARER, RESULT),
        ("openrouter:a/b", "/v1", "OPENROUTER_API_KEY", CHAT, BEARER, r#""model":"a/b""#),
        ("openrouter:anthropic/b", "/v1", "OPENROUTER_API_KEY", CHAT, BEARER, r#""cache_control":{"type":"ephemeral"}"#),
        ("anthropic:m", "", "ANTHROPIC_API_KEY", "/v1/messages", ("x-api-key", KEY), r#""tool_use_id":"c1""#),
        ("gemini:m", "/v1beta", "GEMINI_API_KEY", "/v1beta/models/m:generateContent", ("x-goog-api-key", KEY), r#""thoughtSignature":"c1""#),
        ("gemini:m", "/v1beta", "GOOGLE_GENERATIVE_AI_API_KEY", "/v1beta/models/m:generateContent", ("x-goog-api-key", KEY), "functionResponse"),
        ("azure:dep", "", "AZURE_OPENAI_API_KEY", "/openai/v1/chat/completions", ("api-key", KEY), r#""model":"dep""#),
        ("azure:dep", "?api-version=2024-10-21", "AZURE_OPENAI_API_KEY", "/openai/deployments/dep/chat/completions?api-version=2024-10-21", ("api-key", KEY), RESULT),
        ("bedrock:m", "", "AWS_BEARER_TOKEN_BEDROCK", "/model/m/converse", BEARER, "toolResult"),
        ("bedrock:m", "", "AWS_ACCESS_KEY_ID", "/model/m/converse", signature, "toolResult"),
        ("ollama:m", "", "UNUSED", "/api/chat", ("content-type", "application/json"), r#""role":"tool""#),
    ];
    let world = World::new();
    world.skill("weather", "Forecasts rain.");
    for (model, base, variable, url, (header, value), in_second_body) in cases {
        let server = serve(respond).await;
        let mut command = world.command(&[
            "run",
            "hello",
            "--json",
            "--model",
            model,
            "--base-url",
            &(server.uri() + base),
        ]);
        command.envs([
            (variable, KEY),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_REGION", "eu-west-1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        let outcome = Ran::from(&mut command).json();
        assert_eq!(
            (&outcome["text"], &outcome["usage"]["total_tokens"]),
            (&json!("Done"), &json!(12)),
            "{model}: {outcome}"
        );
        let requests = server.received_requests().await.unwrap();
        for request in &requests {
            assert!(request.url.as_str().ends_with(url), "{model}: {}", request.url);
            assert!(
                request.headers[header].to_str().unwrap().starts_with(value),
                "{model}: {:?}",
                request.headers
            );
            assert!(
                header == "authorization"
                    || model == "ollama:m"
                    || !request.headers.contains_key("authorization")
            );
        }
        assert_has(String::from_utf8_lossy(&requests[1].body), in_second_body);
    }
}

#[tokio::test]
async fn a_key_in_the_environment_goes_to_the_endpoint_beside_it() {
    let world = World::new();
    world.skill("weather", "Forecasts rain.");
    for (model, vendor) in [("openai:m", "OPENAI"), ("anthropic:m", "ANTHROPIC")] {
        let server = serve(respond).await;
        let mut command = world.command(&["run", "hello", "--json", "--model", model]);
        command
            .env(format!("{vendor}_API_KEY"), KEY)
            .env(format!("{vendor}_BASE_URL"), server.uri() + "/v1");
        // If the variable were ignored, the request would still stay on this machine.
        command.env("HTTPS_PROXY", server.uri());
        Ran::from(&mut command).expect(0, "Done");
    }
}
