//! Hive as the client of MCP servers of each protocol revision.

use hive_facade::models::Media;
use hive_facade::tools::{McpServer, ToolCall, ToolSpec};
use serde_json::json;

use crate::media::png;
use crate::world::{World, assert_has};

#[tokio::test]
async fn every_tool_of_a_server_of_any_revision_can_be_called() {
    let world = World::new();
    world.write("server.py", include_str!("attempts/mcp_raw.py"));
    for era in ["modern", "legacy", "brittle"] {
        let server = McpServer::stdio("python3").arg(world.shown("server.py")).arg(era);
        let server = server.env("PNG", Media::new("", png(3, 4)).base64());
        let hive = world.builder().mcp("s", server).build().await.unwrap();
        let bench = hive.workbench("hello").await.unwrap();
        let call =
            async |name: &str| bench.call(&ToolCall::new("1", name, json!({}))).await.unwrap();

        let mut answers = Vec::new();
        for tool in &bench.tools()[6..] {
            assert_eq!(ToolSpec::safe_name(&tool.name), tool.name);
            answers.push(call(&tool.name).await.text);
        }
        let long = |end| format!("{}{end}", "x".repeat(70));
        assert_eq!(
            answers,
            ["a.b", "a_b", "天气", "新闻", &long(1), &long(2)].map(|it| format!("ran {it}")),
            "{era}"
        );
        assert_eq!(call("s__again").await.text, "ran again");
        assert_eq!(call("s__look").await.media[0].bytes(), png(3, 4));

        call("s__grow").await;
        assert_eq!(call("s__after_grow").await.text, "ran after_grow");
        call("s__later").await;
        let mut tries = 0;
        while hive.workbench("hello").await.unwrap().tools().last().unwrap().name
            != "s__after_later"
        {
            tries += 1;
            assert!(tries < 500, "{era}");
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        hive.close().await;
    }
}

#[tokio::test]
async fn an_http_servers_refusal_is_named() {
    let world = World::new();
    for (status, cause) in [(401, "wants a valid token"), (404, "HTTP 404")] {
        let server = crate::providers::serve(wiremock::ResponseTemplate::new(status)).await;
        world.write(
            "../home/hive.yaml",
            json!({ "mcp": { "web": { "url": server.uri() } } }).to_string(),
        );
        world.hive(&["prompt", "hello"]).expect(0, cause);
    }
}

#[test]
fn a_failed_servers_stderr_is_shown_without_its_keys() {
    let world = World::new();
    let script = "yes noise | head -c 500000 >&2; echo \"no database for $KEY $0\" >&2; exit 1";
    let server = json!({ "command": "sh", "args": ["-c", script, "--token=dummy-key-456"], "env": { "KEY": "dummy-key-123" } });
    world.write("../home/hive.yaml", json!({ "mcp": { "db": server } }).to_string());
    let warned = world.hive(&["prompt", "hello"]).stderr;
    assert_has(&warned, "no database for ***");
    assert!(!warned.contains("dummy-key") && warned.len() < 3000, "{warned}");
}
