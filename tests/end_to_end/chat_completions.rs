//! The gateway's chat completions, by what the model behind it is sent.

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use crate::providers::{bodies, serve};
use crate::serving::{ADMIN, Served};
use crate::vendors::server::event_stream;
use crate::world::{World, assert_has};

/// Activates `pottery` when it is told to, with a word first, and otherwise answers.
fn model(request: &Request) -> ResponseTemplate {
    let body: Value = request.body_json().unwrap();
    let last = body["messages"].as_array().unwrap().last().unwrap();
    let message = if last["content"].as_str().unwrap().ends_with("use it") {
        let function = json!({ "name": "activate_skill", "arguments": r#"{"skill": "pottery"}"# });
        json!({ "content": "Wait. ", "tool_calls": [{ "index": 0, "id": "c1", "function": function }] })
    } else {
        json!({ "content": "Done.\n" })
    };
    if body["stream"] == true {
        return event_stream(&[json!({ "choices": [{ "delta": message }] })], "data: [DONE]\n\n");
    }
    ResponseTemplate::new(200).set_body_json(json!({ "choices": [{ "message": message }] }))
}

async fn gateway(world: &World) -> (Served, MockServer) {
    world.skill("weather", "Gives the forecast for a city.").skill("pottery", "Fires clay.");
    let server = serve(model).await;
    (world.serve(&["--model", "openai:m", "--base-url", &server.uri()]), server)
}

/// Adds the user's message and the answer to the request's messages, as a client does.
fn say(served: &Served, request: &mut Value, text: &str) {
    request["messages"].as_array_mut().unwrap().push(json!({ "role": "user", "content": text }));
    let answer = served.expect(200, ADMIN, "POST /v1/chat/completions", request);
    let content: String = match answer.as_str() {
        Some(stream) => stream
            .lines()
            .filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok())
            .filter_map(|chunk| Some(chunk["choices"][0]["delta"]["content"].as_str()?.to_owned()))
            .collect(),
        None => answer["choices"][0]["message"]["content"].as_str().unwrap().into(),
    };
    let reply = json!({ "role": "assistant", "content": content.trim() });
    request["messages"].as_array_mut().unwrap().push(reply);
}

#[tokio::test]
async fn a_conversation_only_grows_though_its_client_sends_only_its_own_messages() {
    for is_streamed in [false, true] {
        let world = World::new();
        let (served, provider) = gateway(&world).await;
        let mut request = json!({ "messages": [], "stream": is_streamed, "user": "ann" });
        for text in ["give the forecast for my city", "use it", "thanks"] {
            say(&served, &mut request, text);
        }
        let sent = bodies(&provider).await;
        assert_eq!(sent.len(), 4);
        for pair in sent.windows(2) {
            let [before, after] = [0, 1].map(|at| pair[at]["messages"].as_array().unwrap());
            assert!(after.starts_with(before), "{pair:#?}");
            assert_eq!(pair[0]["tools"], pair[1]["tools"]);
        }

        let knows_pottery = async |mut request: Value| {
            say(&served, &mut request, "and now?");
            bodies(&provider).await.last().unwrap().to_string().contains("BODY-OF-pottery")
        };
        assert!(knows_pottery(request.clone()).await);
        let mut another = request.clone();
        another["user"] = "bob".into();
        assert!(!knows_pottery(another).await);
        request["messages"][1]["content"] = "An edited answer.".into();
        assert!(!knows_pottery(request).await);
    }
}

#[tokio::test]
async fn a_requests_settings_reach_the_model() {
    let world = World::new();
    let (served, provider) = gateway(&world).await;
    for limit in ["max_tokens", "max_completion_tokens"] {
        let mut request =
            json!({ "messages": [], limit: 77, "temperature": 0.5, "reasoning_effort": "low" });
        say(&served, &mut request, "hello");
    }
    let task = json!({ "message": "hello", "max_tokens": 77, "temperature": 0.5, "reasoning_effort": "low" });
    served.expect(200, ADMIN, "POST /tasks", &task);
    let sent = bodies(&provider).await;
    assert_eq!(sent.len(), 3);
    for body in sent {
        let settings = ["max_tokens", "temperature", "reasoning_effort"].map(|name| &body[name]);
        assert_eq!(json!(settings), json!([77, 0.5, "low"]));
    }
    let too_hot = json!({ "messages": [{ "role": "user", "content": "hello" }], "temperature": 9 });
    served.expect(400, ADMIN, "POST /v1/chat/completions", &too_hot);
}

#[tokio::test]
async fn users_who_say_the_same_never_get_each_others_tool_calls() {
    let world = World::new();
    let (served, provider) = gateway(&world).await;
    let goes_on_with_skill = async |mut request: Value| {
        say(&served, &mut request, "and now?");
        bodies(&provider).await.last().unwrap().to_string().contains("BODY-OF-pottery")
    };
    let mut requests = [json!("ann"), json!("bob"), Value::Null, Value::Null]
        .map(|name| json!({ "messages": [], "safety_identifier": name }));
    for request in &mut requests {
        say(&served, request, "use it");
    }
    let [ann, _, unnamed, _] = requests;
    assert!(goes_on_with_skill(ann).await);
    assert!(!goes_on_with_skill(unnamed).await);
}

#[tokio::test]
async fn a_conversation_keeps_its_files() {
    let world = World::new();
    world.script("run.sh", "echo more >> log.txt; wc -l < log.txt");
    let provider = serve(|request: &Request| {
        let body: Value = request.body_json().unwrap();
        let last = body["messages"].as_array().unwrap().last().unwrap();
        let arguments = r#"{"skill": "demo", "script": "run.sh"}"#;
        let call =
            json!({ "id": "c", "function": { "name": "run_script", "arguments": arguments } });
        let message = match last["role"].as_str() {
            Some("tool") => json!({ "content": last["content"] }),
            _ => json!({ "tool_calls": [call] }),
        };
        ResponseTemplate::new(200).set_body_json(json!({ "choices": [{ "message": message }] }))
    })
    .await;
    let served = world.serve(&["--model", "openai:m", "--base-url", &provider.uri()]);
    let mut request = json!({ "messages": [] });
    say(&served, &mut request, "/demo go");
    say(&served, &mut request, "again");
    let answer = request["messages"][3]["content"].as_str().unwrap();
    assert!(answer.lines().any(|line| line.trim() == "2"), "{answer}");
}

#[tokio::test]
async fn warnings_reach_the_caller() {
    let world = World::new();
    world.write("hive.yaml", "mcp:\n  absent: { command: no-such-program }\n");
    world.hive(&["trust"]).expect(0, "");
    let (served, _provider) = gateway(&world).await;
    let chat = json!({ "messages": [{ "role": "user", "content": "hello" }] });
    let task = served.expect(200, ADMIN, "POST /tasks", &json!({ "message": "hello" }));
    let stored = served.get(ADMIN, &format!("/tasks/{}", task["id"].as_str().unwrap()));
    for answer in [served.expect(200, ADMIN, "POST /v1/chat/completions", &chat), task, stored] {
        assert_has(answer["warnings"][0].as_str().unwrap(), "no-such-program");
    }
}
