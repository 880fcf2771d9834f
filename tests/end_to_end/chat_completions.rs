//! The gateway's chat completions, by what the model behind it is sent.

use std::io::{BufRead, BufReader, Read};

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use crate::obedient;
use crate::providers::{bodies, chat, serve, tool_call};
use crate::responses::png;
use crate::serving::{ADMIN, Served};
use crate::vendors::server::event_stream;
use crate::world::{World, assert_has, column, eventually};

const CHAT: &str = "POST /v1/chat/completions";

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
    let answer = served.expect(200, ADMIN, CHAT, request);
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
    served.expect(400, ADMIN, CHAT, &too_hot);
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
    let hello = json!({ "messages": [{ "role": "user", "content": "hello" }] });
    let task = served.expect(200, ADMIN, "POST /tasks", &json!({ "message": "hello" }));
    let stored = served.get(ADMIN, &format!("/tasks/{}", task["id"].as_str().unwrap()));
    for answer in [served.expect(200, ADMIN, CHAT, &hello), task, stored] {
        assert_has(answer["warnings"][0].as_str().unwrap(), "no-such-program");
    }
}

#[tokio::test]
async fn a_chat_takes_files_names_those_it_makes_and_outlasts_its_server() {
    let (world, model) = (World::new(), obedient::model().await);
    world.script("a.sh", "cat in.txt >> '总计 1.txt'; cat '总计 1.txt'");
    let served = world.serve_with(&model, &[]);
    let order = "/demo\ncall: run_script {\"skill\": \"demo\", \"script\": \"a.sh\"}";
    let turn = |text: &str, data: &str| {
        let file =
            json!({ "type": "file", "file": { "filename": "C:\\in.txt", "file_data": data } });
        json!({ "role": "user", "content": [{ "type": "text", "text": text }, file] })
    };
    let image = json!({ "role": "user", "content": [{ "type": "image_url", "image_url": { "url": png() } }] });
    let mut messages = vec![image, turn(order, "data:text/plain;base64,b25l")];
    let first = served.expect(200, ADMIN, CHAT, &json!({ "messages": messages }));
    assert_eq!(column(&first["files"], "path"), ["总计 1.txt"]);
    let mut download = String::new();
    served
        .open(ADMIN, &format!("GET {}", first["files"][0]["url"].as_str().unwrap()), "", b"")
        .read_to_string(&mut download)
        .unwrap();
    for part in
        ["content-type: text/plain", "filename*=UTF-8''%E6%80%BB%E8%AE%A1%201.txt", "\r\n\r\none"]
    {
        assert_has(&download, part);
    }

    drop(served);
    let served = world.serve_with(&model, &[]);
    messages
        .extend([first["choices"][0]["message"].clone(), turn(&order["/demo\n".len()..], "dHdv")]);
    let second =
        served.expect(200, ADMIN, CHAT, &json!({ "messages": messages }))["choices"][0]["message"]
            .clone();
    assert_has(second["content"].as_str().unwrap(), "onetwo");
    messages.extend([second, json!({ "role": "user", "content": "look:" })]);
    for user in [None, Some("another")] {
        let third = served.expect(200, ADMIN, CHAT, &json!({ "messages": messages, "user": user }));
        assert_eq!(third["choices"][0]["message"]["content"], "1 images");
    }
}

#[tokio::test]
async fn no_field_is_silently_ignored() {
    let (world, model) = (World::new(), obedient::model().await);
    let served = world.serve_with(&model, &[]);
    let with = |mut fields: Value| {
        fields["messages"] = json!([{ "role": "user", "content": "call: f {}" }]);
        fields["tools"] = json!([{ "type": "function", "function": { "name": "f" } }]);
        fields
    };
    let forced = json!({ "type": "function", "function": { "name": "f" } });
    let fields = json!({ "top_p": 0.5, "seed": 7, "stop": ["END"], "frequency_penalty": 1.0, "presence_penalty": -1.0, "tool_choice": forced });
    served.expect(200, ADMIN, CHAT, &with(fields.clone()));
    let sent = bodies(&model).await.pop().unwrap();
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(sent[name], *value, "{name}");
    }
    for (name, value) in [
        ("logprobs", json!(true)),
        ("logit_bias", json!({ "1": 5 })),
        ("modalities", json!(["audio"])),
        ("n", json!(2)),
    ] {
        assert_eq!(
            served.expect(400, ADMIN, CHAT, &with(json!({ name: value })))["error"]["param"],
            name
        );
    }
    let answer = served.expect(
        200,
        ADMIN,
        CHAT,
        &with(json!({ "top_k": 5, "logprobs": false, "store": true })),
    );
    assert_eq!(answer["warnings"], json!(["the field `top_k` is not known, and has no effect"]));
}

#[tokio::test]
async fn a_stream_starts_with_a_tool_call_and_stays_alive_through_it() {
    let world = World::new();
    world.script("a.sh", "sleep 600");
    let call = tool_call("run_script", &json!({ "skill": "demo", "script": "a.sh" }));
    let model = serve(move |_: &Request| {
        event_stream(&[json!({ "choices": [{ "delta": call }] })], "data: [DONE]\n\n")
    })
    .await;
    let served = world.serve_with(&model, &[]);
    let request =
        json!({ "messages": [{ "role": "user", "content": "/demo go" }], "stream": true });
    let stream = served.open(ADMIN, CHAT, "", request.to_string().as_bytes());
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let before: Vec<_> = lines.take_while(|line| !line.starts_with(':')).collect();
    assert_eq!(before.iter().filter(|line| line.starts_with("data: ")).count(), 1, "{before:?}");
    eventually(|| served.get(ADMIN, "/tasks")["tasks"][0]["status"] == "cancelled");
}

#[tokio::test]
async fn the_same_words_lead_to_nobody_elses_folder_and_a_retry_keeps_its_own() {
    let (world, model) = (World::new(), obedient::model().await);
    world
        .script("add.sh", "echo a >> log.txt; wc -l < log.txt")
        .script("mark.sh", "echo a >> log.txt");
    let served = world.serve_with(&model, &[]);
    let order = |script: &str| {
        format!("/demo\ncall: run_script {}", json!({ "skill": "demo", "script": script }))
    };
    let count = |request: &Value| {
        let mut request = request.clone();
        say(&served, &mut request, &order("add.sh"));
        let answer =
            request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        answer.lines().find_map(|line| line.trim().parse::<u8>().ok()).unwrap()
    };
    // A page may show its users a greeting that no server gave them.
    let mut greeted = json!({ "messages": [] });
    say(&served, &mut greeted, "hey");
    assert_eq!([count(&greeted), count(&greeted)], [1, 1]);

    let mark = order("mark.sh") + "\nsay: Done.";
    let [mut ann, mut bob] = [0; 2].map(|_| json!({ "messages": [] }));
    say(&served, &mut ann, &mark);
    say(&served, &mut ann.clone(), "again\nsay: Yes.");
    say(&served, &mut ann, "again\nsay: Yes.");
    assert_eq!(count(&ann), 2);
    say(&served, &mut bob, &mark);
    let own = &served.get(ADMIN, "/tasks")["tasks"][0]["id"];
    served.expect(204, ADMIN, &format!("DELETE /tasks/{}", own.as_str().unwrap()), &Value::Null);
    assert_eq!(count(&bob), 1);

    let system = |text: &str| json!({ "role": "system", "content": text });
    for _ in 0..2 {
        let mut named = json!({ "messages": [system("It is noon.")], "user": "cy" });
        say(&served, &mut named, &mark);
        named["messages"][0] = system("It is night.");
        assert_eq!(count(&named), 2);
    }
}

#[tokio::test]
async fn a_model_that_ignores_words_is_held_by_its_provider() {
    let world = World::new();
    let model = chat(|body| {
        match (
            &body["response_format"]["json_schema"]["schema"],
            body["tools"].as_array().map(Vec::len),
        ) {
            (Value::Object(_), _) => json!({ "content": r#"{"city": "Oslo"}"# }),
            (_, Some(1)) if body["tool_choice"] == "required" => tool_call("f", &json!({})),
            _ => json!({ "content": "It is Oslo." }),
        }
    })
    .await;
    let served = world.serve_with(&model, &[]);
    let ask = |mut request: Value| {
        request["messages"] = json!([{ "role": "user", "content": "Norway's capital?" }]);
        served.expect(200, ADMIN, CHAT, &request)["choices"][0]["message"].take()
    };
    let format = json!({ "type": "json_schema", "json_schema": { "schema": { "type": "object", "required": ["city"] } } });
    assert_eq!(ask(json!({ "response_format": format }))["content"], r#"{"city":"Oslo"}"#);
    let tool = json!({ "type": "function", "function": { "name": "f" } });
    assert_eq!(
        ask(json!({ "tools": [tool], "tool_choice": tool }))["tool_calls"][0]["function"]["name"],
        "f"
    );
    let tools = json!([{ "type": "shell", "environment": { "type": "container_auto" } }]);
    let response = served.expect(
        200,
        ADMIN,
        "POST /v1/responses",
        &json!({ "input": "Hello", "tools": tools, "tool_choice": "required" }),
    );
    assert_has(response["warnings"].to_string(), "called no tool");
}
