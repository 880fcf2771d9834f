//! Other people's clients against the server. Each script asserts for itself.

use std::process::Command;

use serde_json::{Value, json};
use wiremock::{MockServer, Request, ResponseTemplate};

use crate::serving::{ADMIN, Served};
use crate::world::{Ran, World};
use crate::{obedient, providers};

/// The Python of the environment that has this program.
fn python(program: &str, world: &World, script: &str, server: &Served) -> Command {
    let paths = std::env::var_os("PATH").unwrap();
    let folder = std::env::split_paths(&paths).find(|it| it.join(program).exists()).unwrap();
    let mut command = Command::new(folder.join("python"));
    command
        .arg(format!("{}/end_to_end/clients/{script}", env!("CARGO_MANIFEST_DIR")))
        .args([&server.url(), ADMIN]);
    command.current_dir(world.path("")).env_clear().env("PATH", paths);
    command.env("HOME", world.path("../user")).env("HIVE_HOME", world.path("../home"));
    command
}

fn with_skills() -> World {
    let world = World::new();
    world
        .skill("demo", "Counts sheep in a field.")
        .skill("html", "<img src=x onerror=alert(1)> Tidies <b>pages</b>.");
    let triggers = json!([{ "intent": "count", "script": "count.sh", "effect": "pure" }]);
    world
        .script("count.sh", "echo 42 | tee count.txt")
        .script("skill.json", &json!({ "triggers": triggers }).to_string());
    world.script("notes/羊 1.md", "Baa.");
    world
}

/// It calls Hive's `count` if it can, then the client's `weather`, and then says what it was told.
async fn model() -> MockServer {
    providers::serve(|request: &Request| {
        let body: Value = request.body_json().unwrap();
        let messages = body["messages"].as_array().unwrap();
        let results: Vec<&str> = messages.iter().filter(|it| it["role"] == "tool").filter_map(|it| it["content"].as_str()).collect();
        let offered = ["count", "weather"].into_iter().filter(|it| body["tools"].to_string().contains(&format!("\"name\":\"{it}\"")));
        let message = match offered.into_iter().nth(results.len()) {
            Some(name) => json!({ "tool_calls": [{ "index": 0, "id": format!("id-{name}"), "type": "function", "function": { "name": name, "arguments": "{}" } }] }),
            None => json!({ "content": format!("{results:?} {}", body.to_string().contains("BODY-OF-demo")) }),
        };
        let usage = json!({ "prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12 });
        if body["stream"] == true {
            let chunk = json!({ "choices": [{ "delta": message }] });
            let text = format!("data: {chunk}\n\ndata: {}\n\ndata: [DONE]\n\n", json!({ "choices": [], "usage": usage }));
            return ResponseTemplate::new(200).set_body_raw(text, "text/event-stream");
        }
        ResponseTemplate::new(200).set_body_json(json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": usage }))
    })
    .await
}

#[test]
#[ignore = "needs the Python packages mcp and agent-framework-core"]
fn the_mcp_sdk_works_on_stdio_and_over_http() {
    let world = with_skills();
    let (server, reader) = (world.serve(&[]), world.token("default", "read"));
    let mut command = python("mcp", &world, "mcp_client.py", &server);
    Ran::from(command.args([&reader, env!("CARGO_BIN_EXE_hive-under-test")])).expect(0, "all well");
}

#[tokio::test]
#[ignore = "needs the Python package openai"]
async fn the_openai_client_gains_skills_and_keeps_its_tools() {
    let (world, model) = (with_skills(), model().await);
    let server = world.serve(&["--model", "openai:m", "--base-url", &model.uri()]);
    Ran::from(&mut python("schemathesis", &world, "openai_client.py", &server))
        .expect(0, "all well");
    let calls = model.received_requests().await.unwrap().len();
    assert_eq!(server.get(ADMIN, "/usage")["days"][0]["prompt_tokens"], 10 * calls);
}

#[tokio::test]
#[ignore = "needs the Python package openai"]
async fn code_for_hosted_skills_runs_across_a_restart() {
    let (world, model) = (World::new(), obedient::model().await);
    for _ in 0..2 {
        let server = world.serve_with(&model, &[]);
        Ran::from(&mut python("schemathesis", &world, "hosted_skills.py", &server))
            .expect(0, "all well");
    }
}

#[tokio::test]
#[ignore = "needs the Python packages openai-agents and pydantic-ai"]
async fn python_frameworks_work_with_a_new_base_url() {
    let (world, model) = (with_skills(), obedient::model().await);
    let server = world.serve_with(&model, &[]);
    Ran::from(&mut python("schemathesis", &world, "frameworks.py", &server)).expect(0, "all well");
}

#[tokio::test]
#[ignore = "needs the npm packages openai and ai, and a Node that is new enough for them"]
async fn javascript_clients_work_with_a_new_base_url() {
    let (world, model) = (World::new(), obedient::model().await);
    let (server, tools) = (world.serve_with(&model, &[]), std::env::var("HIVE_TOOLS").unwrap());
    world
        .write("client.mjs", include_str!("clients/javascript.mjs"))
        .link("node_modules", &format!("{tools}/npm/node_modules"));
    let mut command = Command::new(format!("{tools}/web/bin/node"));
    command.arg("client.mjs").current_dir(world.path("")).env_clear();
    command.env("OPENAI_BASE_URL", format!("{}/v1", server.url())).env("OPENAI_API_KEY", ADMIN);
    Ran::from(&mut command).expect(0, "all well");
}

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn schemathesis_finds_no_server_error() {
    let (world, model) = (with_skills(), model().await);
    let server = world.serve(&["--rate", "0", "--model", "openai:m", "--base-url", &model.uri()]);
    let mut command = Command::new("schemathesis");
    command.args([
        "run",
        &format!("{}/openapi.json", server.url()),
        "-H",
        &format!("Authorization: Bearer {ADMIN}"),
    ]);
    // The answers of these two never end.
    command.args("--checks not_a_server_error,response_schema_conformance --exclude-path /events --exclude-path /registry/feed --max-examples 25 --seed 1".split(' '));
    Ran::from(command.current_dir(world.path(""))).expect(0, "Tested");
}
