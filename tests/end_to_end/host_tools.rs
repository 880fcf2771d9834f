//! Tools and skills defined in code, a host's own loop, and MCP servers.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::skills::{Manifest, SkillDefinition, SkillName};
use hive_facade::tools::{FnTool, McpServer, ToolCall, ToolReply, ToolSpec};
use hive_facade::{Ending, Hive};
use serde_json::{Value, json};

use crate::models::recording;
use crate::world::{World, assert_has, eventually};

fn doubler(name: &str) -> FnTool {
    let parameters = json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] });
    FnTool::new(ToolSpec::new(name, "Doubles.", parameters), |it| async move {
        Ok(ToolReply::success((2 * it["n"].as_i64().unwrap()).to_string()))
    })
}

#[tokio::test]
async fn a_host_with_its_own_loop_gets_a_prompt_tools_and_calls() {
    let world = World::new();
    let manifest = Manifest::new(SkillName::new("invoices").unwrap(), "Totals invoices.");
    let skill = SkillDefinition::new(manifest, "BODY-IN-CODE").tool(doubler("total"));
    let hive = world.builder().tool(doubler("double")).skill(skill).build().await.unwrap();
    assert!(hive.prompt("total my invoices").await.unwrap().prompt.contains("BODY-IN-CODE"));

    let bench = hive.workbench("good morning").await.unwrap();
    let call = async |name, arguments| {
        bench.call(&ToolCall::new("1", name, arguments)).await.unwrap().text
    };
    assert_eq!(
        bench.prompt().tools.iter().map(|it| &it.name).collect::<Vec<_>>(),
        ["search_skills", "activate_skill", "double"]
    );
    assert_eq!(call("double", json!({ "n": 2 })).await, "4");
    assert_has(call("double", json!({ "n": "two" })).await, "wrong arguments");
    assert_has(call("total", json!({ "n": 3 })).await, "unknown tool");
    assert_has(call("activate_skill", json!({ "skill": "invoices" })).await, "BODY-IN-CODE");
    assert!(bench.tools().iter().any(|tool| tool.name == "total"));
    assert_eq!(call("total", json!({ "n": 3 })).await, "6");
    assert_eq!((hive.standings()[0].loans, hive.standings()[0].health), (1, Some(1.0)));
    drop(bench);
    assert_eq!(hive.standings()[0].loans, 0);

    for name in ["run_script", "two words"] {
        assert_has(
            world.builder().tool(doubler(name)).build().await.unwrap_err().message(),
            "needs a name of its own",
        );
    }
}

#[tokio::test]
async fn an_mcp_server_that_does_not_start_is_a_warning_and_a_project_cannot_name_one() {
    let world = World::new();
    let (builder, events) =
        recording(world.builder().mcp("gone", McpServer::stdio("/no/such/program")));
    let hive = builder
        .custom_model("default", ScriptedModel::new([Reply::say("hi")]))
        .build()
        .await
        .unwrap();
    assert!(hive.run("hello").await.unwrap().is_answered());
    assert_has(json!(events.lock().unwrap()[0]).to_string(), "cannot use the MCP server `gone`");
    world
        .write("hive.yaml", "mcp: { x: { command: touch, args: [ran] } }")
        .hive(&["prompt", "hi"])
        .expect(0, "ignoring mcp");
    assert!(!world.path("ran").exists());
    world.hive(&["doctor", "--config", "hive.yaml"]).expect(1, "did not answer the handshake");
}

/// The Python beside the `mcp` program, which is the one that has the SDK.
pub(crate) fn sdk_server(world: &World) -> (String, String) {
    let path = std::env::var_os("PATH").unwrap();
    let folder = std::env::split_paths(&path).find(|it| it.join("mcp").exists()).unwrap();
    world.write("server.py", include_str!("attempts/mcp_server.py"));
    (folder.join("python3").display().to_string(), world.shown("server.py"))
}

async fn use_server(
    world: &World,
    server: McpServer,
    calls: &[(&str, Value)],
) -> (Hive, Vec<String>) {
    let replies = calls.iter().map(|(name, arguments)| Reply::call(name, arguments.clone()));
    let script = ScriptedModel::new(replies.chain([Reply::say("Done")]));
    let hive =
        world.builder().mcp("calc", server).custom_model("default", script).build().await.unwrap();
    let outcome = hive.run("calculate").await.unwrap();
    (hive, outcome.tool_calls().iter().map(|it| it.result.clone()).collect())
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs mcp, the official Python SDK"]
async fn a_server_on_stdio_serves_tools_and_is_started_again_after_it_dies() {
    let world = World::new();
    let (python, script) = sdk_server(&world);
    let add = ("calc__add", json!({ "a": 2, "b": 3 }));
    let calls = [
        add.clone(),
        ("calc__variables", json!({})),
        ("calc__die", json!({ "log": world.shown("log") })),
        add,
    ];
    let (hive, results) =
        use_server(&world, McpServer::stdio(python).arg(script).env("GIVEN", "1"), &calls).await;
    assert_eq!([&results[0], &results[3], &world.read("log")], ["5", "5", "called"]);
    assert!(results[1].contains("GIVEN") && !results[1].contains("CARGO"), "{}", results[1]);
    assert_has(&results[2], "was lost during the call");
    assert_eq!(world.processes(), 1);
    drop(hive);
    eventually(|| world.processes() == 0);
}

#[tokio::test]
#[ignore = "needs mcp, the official Python SDK"]
async fn a_server_on_http_serves_tools_and_its_death_is_told_to_the_model() {
    let world = World::new();
    let (python, script) = sdk_server(&world);
    let mut child = Command::new(python)
        .args([&script, "http"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let calls = [
        ("calc__add", json!({ "a": 2, "b": 3 })),
        ("calc__die", json!({ "log": world.shown("log") })),
    ];
    let (_, results) = use_server(
        &world,
        McpServer::http(url).timeout(std::time::Duration::from_secs(10)),
        &calls,
    )
    .await;
    child.kill().ok();
    child.wait().unwrap();
    assert_eq!([&results[0], &world.read("log")], ["5", "called"]);
    assert_has(&results[1], "Error: the MCP server `calc`");
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_hangs_spares_a_deadline_and_does_not_outlive_a_signal() {
    let world = World::new();
    // It starts a child, as npx and uvx do.
    world.write(
        "hang.sh",
        "if [ -z \"$1\" ]; then sh \"$0\" child; else while sleep 1; do :; done; fi; :",
    );
    let builder = world.builder().mcp("hung", McpServer::stdio("sh").arg(world.shown("hang.sh")));
    let hive = builder
        .custom_model("default", ScriptedModel::new([Reply::say("hi")]))
        .build()
        .await
        .unwrap();
    let request = hive_facade::Request::new("hello").run_timeout(std::time::Duration::from_secs(4));
    assert!(hive.run(request).await.unwrap().is_answered());
    hive.close().await;
    eventually(|| world.processes() == 0);

    let config =
        json!({ "mcp": { "hung": { "command": "sh", "args": [world.shown("hang.sh")] } } });
    let mut child = world
        .write("../home/hive.yaml", config.to_string())
        .command(&["prompt", "hi"])
        .spawn()
        .unwrap();
    eventually(|| world.processes() >= 2);
    Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    eventually(|| world.processes() == 0);
}

#[tokio::test(start_paused = true)]
async fn the_hosts_tools_overlap_only_if_marked_and_a_workspace_can_go_without() {
    use std::time::Duration;

    let world = World::new();
    let nap = || {
        FnTool::new(ToolSpec::new("nap", "Sleeps.", json!({ "type": "object" })), |_| async {
            tokio::time::sleep(Duration::from_mins(1)).await;
            Ok(ToolReply::success("rested"))
        })
    };
    for (tool, ending) in [(nap(), Ending::TimedOut), (nap().parallel(), Ending::Answered)] {
        let twice = Reply::call("nap", json!({})).and_call("nap", json!({}));
        let builder = world.builder().tool(tool).run_timeout(Duration::from_secs(90));
        let model = ScriptedModel::new([twice, Reply::say("done")]);
        let hive = builder.custom_model("default", model).build().await.unwrap();
        assert_eq!(hive.run("hello").await.unwrap().ending(), ending);

        let bare = hive.workspace("bare").without_tools().build().await.unwrap();
        for (hive, has_tool) in [(hive, true), (bare, false)] {
            let tools = hive.workbench("hello").await.unwrap().tools();
            assert_eq!(tools.iter().any(|it| it.name == "nap"), has_tool);
        }
    }
}

#[tokio::test]
async fn the_hosts_own_embedder_routes_by_meaning() {
    struct Topics;

    #[hive_facade::async_trait]
    impl hive_facade::routing::Embedder for Topics {
        fn id(&self) -> &'static str {
            "topics"
        }

        async fn embed(&self, texts: &[String]) -> hive_facade::Result<Vec<Vec<f32>>> {
            let is_weather = |text: &str| text.contains("rain") || text.contains("umbrella");
            let vector = |it| if is_weather(it) { vec![1.0, 0.0] } else { vec![0.0, 1.0] };
            Ok(texts.iter().map(|it| vector(it)).collect())
        }
    }

    let world = World::new();
    world.skill("ledger", "Audits ledgers.").skill("weather", "Forecasts rain.");
    assert!(world.builder().build().await.unwrap().search("umbrella", 1).await.unwrap().is_empty());
    let hive = world.builder().custom_embedder(Topics).build().await.unwrap();
    assert_eq!(hive.search("umbrella", 1).await.unwrap()[0].skill.name().as_str(), "weather");
}

#[tokio::test]
async fn a_tools_error_of_any_kind_ends_the_run() {
    let world = World::new();
    world.skill("boss", "d\nagent: true").skill("helper", "d");
    let refusal = hive_facade::Error::new(hive_facade::ErrorKind::Refused, "stop everything");
    let call = || Reply::call("guard", json!({}));
    let delegate = Reply::call("call_skill", json!({ "skill": "helper", "message": "m" }));
    for replies in [vec![call()], vec![delegate, call()]] {
        let error = refusal.clone();
        let spec = ToolSpec::new("guard", "Guards.", json!({ "type": "object" }));
        let tool = FnTool::new(spec, move |_| std::future::ready(Err(error.clone())));
        let builder =
            world.builder().tool(tool).custom_model("default", ScriptedModel::new(replies));
        assert_eq!(builder.build().await.unwrap().run("/boss go").await.unwrap_err(), refusal);
    }
}

#[tokio::test]
async fn a_typed_tool_has_a_derived_schema_and_its_error_is_the_runs_source() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Count {
        /// In digits.
        text: String,
    }
    let parse = FnTool::typed("parse", "Parses.", |Count { text }| async move {
        Ok(ToolReply::success(text.parse::<u8>()?.to_string()))
    });
    let calls = [json!({ "text": "7" }), json!({ "text": 7 }), json!({ "text": "x" })];
    let model = ScriptedModel::new(calls.map(|arguments| Reply::call("parse", arguments)));
    let world = World::new();
    let builder = world.builder().tool(parse).custom_model("default", model.clone());
    let error = builder.build().await.unwrap().run("go").await.unwrap_err();
    assert!(std::error::Error::source(&error).unwrap().is::<std::num::ParseIntError>());

    let last = model.requests().pop().unwrap();
    let schema = &last.tools.last().unwrap().parameters;
    assert_eq!(
        schema["properties"]["text"],
        json!({ "description": "In digits.", "type": "string" })
    );
    assert_eq!(last.messages[2].text(), "7");
    assert_has(last.messages[4].text(), "wrong arguments");
}
