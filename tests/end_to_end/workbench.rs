//! A loop other than Hive's own: a framework's, or an MCP client's.

use std::sync::Arc;

use hive_facade::models::{Reply, ScriptedModel, Usage};
use hive_facade::tools::Tool;
use hive_facade::{History, Request};
use serde_json::{Value, json};

use crate::serving::{ADMIN, Served};
use crate::world::{World, assert_has};

fn with_skills() -> World {
    let world = World::new();
    world.skill("weather", "Gives the forecast for a city.");
    world
        .skill("planner", "Plans a trip.\ncontext: fork")
        .write("skills/planner/a.sh", "echo went");
    world.script("count.sh", "printf '\\377' > out.bin; echo 42");
    world.script("skill.json", r#"{"triggers": [{"intent": "count", "script": "count.sh"}]}"#);
    world
}

async fn call(tools: &[Arc<dyn Tool>], name: &str, arguments: Value) -> String {
    let tool = tools.iter().find(|tool| tool.spec().name == name).unwrap();
    tool.call(arguments).await.unwrap().text
}

#[tokio::test]
async fn a_framework_binds_its_tools_once_for_a_whole_conversation() {
    let world = with_skills();
    let hive = world.builder().build().await.unwrap();
    let bench = hive.workbench("good morning").await.unwrap();
    let tools = bench.fixed_tools();
    let specs = |tools: &[Arc<dyn Tool>]| tools.iter().map(|tool| tool.spec()).collect::<Vec<_>>();
    assert!(!bench.instructions().contains("helpful assistant"));

    let count = json!({ "skill": "demo", "intent": "count" });
    let counts = [0, 1].map(|_| call(&tools, "run_intent", count.clone()));
    assert_eq!(futures::future::join_all(counts).await, ["42", "42"]);
    assert_has(bench.instructions(), "to call with run_intent");

    bench.route("give the forecast for my city").await.unwrap();
    assert_eq!(bench.activated(), ["demo", "weather"]);
    assert_has(bench.instructions(), "BODY-OF-weather");
    assert_has(
        call(&tools, "activate_skill", json!({ "skill": "planner" })).await,
        "BODY-OF-planner",
    );
    assert_eq!(bench.read_file("out.bin").await.unwrap(), [0xff]);
    assert_eq!(specs(&bench.fixed_tools()), specs(&tools));

    drop(bench);
    assert!(hive.standings().iter().all(|standing| standing.loans == 0));
    assert_has(tools[0].call(json!({ "query": "*" })).await.unwrap_err().message(), "closed");
}

#[tokio::test]
async fn a_host_calls_directly_and_takes_up_its_state_later() {
    let world = with_skills();
    let hive = world.builder().build().await.unwrap();
    let bench = hive.workbench(Request::new("hello").history(History::default())).await.unwrap();
    let look = format!("cat; echo $A; ls {}", world.shown("skills"));
    let look = hive_facade::scripts::CommandCall::from(look).stdin("in ").env("A", "set");
    let output = bench.run_command(look).await.unwrap().output;
    assert_eq!((output.succeeded(), &*output.stdout), (false, "in set\n"));
    assert_eq!(bench.run_script("planner", "a.sh", [""; 0]).await.unwrap().output.stdout, "went\n");
    assert_eq!(bench.run_intent("demo", "count", &json!({})).await.unwrap(), Ok(json!(42)));
    bench.write_file("in/a.txt", "羊").await.unwrap();
    assert_has(bench.write_file("../a.txt", "").await.unwrap_err().message(), "leads outside");
    let stored = serde_json::to_string(&bench.state()).unwrap();
    bench.close().await;

    let later = Request::new("go on").history(serde_json::from_str(&stored).unwrap());
    let bench = hive.workbench(later).await.unwrap();
    assert_eq!(bench.activated(), ["planner", "demo"]);
    assert_eq!(bench.run_command("cat in/a.txt").await.unwrap().output.stdout, "羊");
}

fn call_over_mcp(server: &Served, name: &str, arguments: &Value) -> String {
    let params = json!({ "name": name, "arguments": arguments });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let accept = "Accept: application/json, text/event-stream\r\n";
    server.send(ADMIN, "POST /mcp", accept, request.to_string().as_bytes()).1
}

#[test]
fn mcp_serves_forked_skills_and_eager_loading_but_no_upstream_tool() {
    let world = with_skills();
    world.write("server.py", include_str!("attempts/mcp_raw.py"));
    let upstream = json!({ "command": "python3", "args": [world.shown("server.py"), "modern"] });
    let config = json!({ "loading": { "strategy": "eager" }, "mcp": { "s": upstream } });
    world.write("../home/hive.yaml", config.to_string());
    let server = world.serve(&["--model", "openai:m", "--base-url", "http://127.0.0.1:9"]);
    let call = |name, arguments| call_over_mcp(&server, name, &arguments);
    assert_has(call("activate_skill", json!({ "skill": "planner" })), "BODY-OF-planner");
    assert_has(call("run_script", json!({ "skill": "planner", "script": "a.sh" })), "went");
    let counted = call("run_script", json!({ "skill": "demo", "script": "count.sh" }));
    assert_has(counted, "hive://work/out.bin");
    assert_has(
        call("run_intent", json!({ "skill": "weather", "intent": "s__again" })),
        "unknown intent",
    );
    assert_has(call("s__again", json!({})), "no such tool");
}

#[tokio::test]
async fn each_message_has_its_own_budget_for_delegates() {
    let world = with_skills();
    let dear = Reply::say("Planned").with_usage(Usage::new(5000, 0, 0));
    let model = ScriptedModel::new([dear.clone(), dear]);
    let builder = world.builder().max_run_tokens(5000).custom_model("default", model);
    let bench = builder.build().await.unwrap().workbench("plan a trip").await.unwrap();
    let tools = bench.fixed_tools();
    let plan = |place| call(&tools, "call_skill", json!({ "skill": "planner", "message": place }));
    assert_eq!(plan("Rome").await, "Planned");
    assert_has(plan("Oslo").await, "would pass the budget");
    bench.route("plan another trip").await.unwrap();
    assert_eq!(plan("Oslo").await, "Planned");
}

#[tokio::test]
async fn the_oldest_skill_makes_room_and_what_is_gone_is_named() {
    let world = with_skills();
    for name in ["a", "b", "c"] {
        world.skill(name, "Serves.");
    }
    world.write("in.txt", "x");
    let hive = world.builder().max_activated_skills(3).build().await.unwrap();
    let bench = hive.workbench(Request::new("/weather").file(world.path("in.txt"))).await.unwrap();
    for message in ["/a", "/b", "/c", "good morning"] {
        bench.route(message).await.unwrap();
    }
    assert_eq!(bench.activated(), ["a", "b", "c"]);
    let report = bench.run_script("demo", "count.sh", [""; 0]).await.unwrap();
    assert!(matches!(&report.files[..], [file] if file.ends_with("out.bin")), "{report:?}");
    assert_eq!(bench.activated(), ["b", "c", "demo"]);

    std::fs::remove_dir_all(world.path("skills/b")).unwrap();
    hive.reload().await.unwrap();
    let later = hive.workbench(Request::new("hello").history(bench.state())).await.unwrap();
    assert!(!later.instructions().contains("in.txt"));
    let warnings = later.take_warnings().join("\n");
    assert_has(&warnings, "in.txt, from an earlier turn, is no longer in the work folder");
    assert_has(&warnings, "`b`, from an earlier turn, is no longer there");
}

#[cfg(target_os = "linux")]
#[test]
fn an_mcp_client_keeps_its_sandbox_from_call_to_call() {
    let world = with_skills();
    let server = world.serve(&[]);
    let run = |line: &str| {
        call_over_mcp(&server, "run_command", &json!({ "skill": "demo", "command": line }))
    };
    assert_has(
        run("echo one > /tmp/a.txt; sleep 60 & echo $! > pid"),
        "hive://work/from-tmp/a.txt",
    );
    let changed = run("kill $(cat pid) && echo two >> /tmp/a.txt");
    assert!(changed.contains("from-tmp/a.txt") && !changed.contains("a-2.txt"), "{changed}");
    assert_has(call_over_mcp(&server, "read_file", &json!({ "path": "/tmp/a.txt" })), r"one\ntwo");
    assert_has(run("cat from-tmp/a.txt; rm /tmp/a.txt"), r"one\ntwo");
    assert_eq!(world.json(&["clean", "--older-than", "0"])["removed"], json!([]));
    assert_has(run("cat pid from-tmp/a.txt"), "a.txt: No such file");
}
