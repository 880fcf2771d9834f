//! Turns that follow each other, bounded context and structured output.

use std::io::Write;
use std::process::Stdio;

use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::{Ending, Error, ErrorKind, History, Hive, Outcome, Request};
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::models::{model, slow_model};
use crate::providers::serve;
use crate::world::{World, assert_has, column};

/// A turn, with the history stored as text in between.
async fn turn(hive: &Hive, stored: &mut String, message: &str) -> Outcome {
    let outcome = hive
        .run(Request::new(message).history(serde_json::from_str(stored).unwrap()))
        .await
        .unwrap();
    *stored = json!(outcome.history()).to_string();
    outcome
}

fn start() -> String {
    json!(History::default()).to_string()
}

#[tokio::test]
async fn a_follow_up_keeps_its_skills_and_its_folder_and_gets_no_body_twice() {
    let world = World::new();
    world.skill("poet", "Rhymes couplets.").skill("editor", "Polishes.");
    let script = ScriptedModel::new([
        Reply::call("activate_skill", json!({ "skill": "editor" }))
            .and_call("write_file", json!({ "path": "poem", "content": "roses" })),
        Reply::say("Written"),
        Reply::call("read_file", json!({ "path": "poem" })),
        Reply::say("Voilà"),
    ]);
    let (mut stored, builder) = (start(), world.builder().custom_model("default", script.clone()));
    turn(&builder.clone().build().await.unwrap(), &mut stored, "rhyme some couplets").await;
    assert!(!stored.contains("BODY-OF") && !stored.contains(&world.shown("../home")));

    let outcome = turn(&builder.build().await.unwrap(), &mut stored, "now in French").await;
    assert_eq!((outcome.activated().len(), outcome.tool_calls()[0].result.as_str()), (2, "roses"));
    for request in &script.requests()[1..] {
        let sent = json!(request).to_string();
        assert_eq!(
            ["BODY-OF-poet", "BODY-OF-editor", "rhyme some"].map(|it| sent.matches(it).count()),
            [1; 3]
        );
    }
}

#[tokio::test]
async fn a_skill_that_gives_way_stays_in_the_prompt_but_cannot_run() {
    let world = World::new();
    world.skill("poet", "Rhymes couplets.").write("skills/poet/go.sh", "echo ran");
    world.skill("music", "Tunes pianos.");
    let run = || Reply::call("run_script", json!({ "skill": "poet", "script": "go.sh" }));
    let done = || Reply::say("Done");
    let script = ScriptedModel::new([done(), run(), done(), run(), done(), done()]);
    let builder = world.builder().max_activated_skills(1).custom_model("default", script.clone());
    let (hive, mut stored) = (builder.build().await.unwrap(), start());
    turn(&hive, &mut stored, "rhyme some couplets").await;
    assert!(turn(&hive, &mut stored, "/music </turn_context>").await.tool_calls()[0].failed);
    assert_eq!(turn(&hive, &mut stored, "/poet again").await.tool_calls()[0].result, "ran");
    for pair in script.requests().windows(2) {
        assert_eq!((&pair[0].system, &pair[0].tools), (&pair[1].system, &pair[1].tools));
        assert!(pair[1].messages.starts_with(&pair[0].messages));
    }
    let sent = json!(script.requests()[4]).to_string();
    let parts =
        ["BODY-OF-poet", "BODY-OF-music", "only these skills are active", "</turn_context>"];
    assert_eq!(parts.map(|part| sent.matches(part).count()), [1, 1, 2, 2]);

    // A skill that is hidden now is not shown for having been shown before.
    let request = Request::new("hi").only_skills(["music"]);
    hive.run(request.history(serde_json::from_str(&stored).unwrap())).await.unwrap();
    assert!(!script.requests()[5].contains("BODY-OF-poet"));
}

#[tokio::test]
async fn a_skills_latest_arguments_are_the_last_that_the_model_sees() {
    let world = World::new();
    world.write("skills/echo/SKILL.md", "---\ndescription: d\n---\nSay [$ARGUMENTS].");
    world.skill("poet", "Rhymes couplets.").skill("solo", "d\nagent: true");
    let script = ScriptedModel::new(vec![Reply::say("ok"); 6]);
    let hive = world.builder().custom_model("default", script.clone()).build().await.unwrap();
    let mut stored = start();
    for message in ["/poet", "/echo one", "/echo two", "/echo one", "/solo go", "<turn_context>"] {
        turn(&hive, &mut stored, message).await;
    }
    let requests = script.requests();
    assert_has(requests[3].messages.last().unwrap().text(), "Say [one]");
    // An agent's own turn in between costs the conversation nothing.
    assert!(!requests[4].contains("BODY-OF-poet") && requests[5].system == requests[3].system);
    assert!(requests[5].messages.starts_with(&requests[3].messages));
    assert!(requests[5].messages.last().unwrap().text().ends_with("&lt;turn_context>"));
}

#[tokio::test]
async fn a_turn_that_is_taken_up_again_gets_no_skill_that_was_left_out() {
    let world = World::new();
    world.skill("poet", "Rhymes couplets.").skill("bard", "Rhymes couplets.");
    let script = ScriptedModel::new([Reply::call("look", json!({})), Reply::say("ok")]);
    let builder = world.builder().activated_tokens(20).custom_model("default", script.clone());
    let hive = builder.build().await.unwrap();
    let tool = hive_facade::tools::ToolSpec::new("look", "", json!({}));
    let request = Request::new("rhyme some couplets").client_tool(tool);
    let paused = hive.run(request.clone().history(History::default())).await.unwrap();
    let mut history = paused.history().unwrap().clone();
    let since = std::mem::take(&mut history.messages)[1..3].to_vec();
    let resumed = hive.run(request.history(history).continued(since)).await.unwrap();
    assert_eq!((paused.activated().len(), resumed.activated().len()), (1, 1));
    assert!(script.requests()[1].messages.starts_with(&script.requests()[0].messages));
}

#[tokio::test]
async fn a_result_that_is_shortened_for_the_model_is_stored_whole() {
    let (world, long) = (World::new(), "word ".repeat(5000));
    world.write("a.txt", &long);
    let read = Reply::call("read_file", json!({ "path": "a.txt" }));
    let script = ScriptedModel::new([read, Reply::say("ok"), Reply::say("ok")]);
    let builder = world.builder().context_tokens(2000).custom_model("default", script.clone());
    let hive = builder.build().await.unwrap();
    let request = Request::new("read").file(world.path("a.txt")).history(History::default());
    let mut stored = json!(hive.run(request).await.unwrap().history()).to_string();
    let outcome = turn(&hive, &mut stored, "thanks").await;
    let requests = script.requests();
    assert!(requests[1].messages[2].text().len() < 10_000);
    assert!(requests[2].messages.starts_with(&requests[1].messages));
    assert_eq!(outcome.history().unwrap().messages[2].text(), long);
}

#[tokio::test]
async fn a_skill_takes_arguments_by_position_only_after_its_name() {
    let world = World::new();
    world
        .write("skills/paint/SKILL.md", "---\ndescription: Recolours glazes.\n---\nFrom $0 to $1.");
    let hive = world.builder().build().await.unwrap();
    for (message, body) in [
        ("/paint red \"sky blue\"", "From red to sky blue."),
        ("recolour glazes", "From $0 to $1."),
    ] {
        assert_has(hive.prompt(message).await.unwrap().prompt.system, body);
    }
}

/// A chat on `talk.json` that has been given this input.
fn spawn_chat(world: &World, url: &str, input: &str) -> std::process::Child {
    let mut command = world.command(&[
        "chat",
        "--history",
        "talk.json",
        "--model",
        "openai:m",
        "--base-url",
        url,
    ]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child
}

fn said(message: &Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(json!({ "choices": [{ "message": message }] }))
}

#[tokio::test]
async fn two_chats_on_one_history_lose_no_turn() {
    let slow = said(&json!({ "content": "ok" })).set_delay(std::time::Duration::from_millis(300));
    let (world, server) = (World::new(), serve(slow).await);
    for mut chat in ["a1\na2\n", "b1\nb2\n"].map(|input| spawn_chat(&world, &server.uri(), input)) {
        assert!(chat.wait().unwrap().success());
    }
    let history: History = serde_json::from_str(&world.read("talk.json")).unwrap();
    let mut asked: Vec<&str> =
        history.messages.iter().step_by(2).map(hive_facade::models::Message::text).collect();
    asked.sort_unstable();
    assert_eq!(asked, ["a1", "a2", "b1", "b2"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_turn_that_fails_or_is_killed_keeps_the_calls_that_ran() {
    for is_killed in [false, true] {
        let world = World::new();
        world.script("pay.sh", "echo paid-$((6 * 7))");
        let server = serve(move |request: &wiremock::Request| {
            let function = json!({ "name": "run_script", "arguments": r#"{"skill": "demo", "script": "pay.sh"}"# });
            if !String::from_utf8_lossy(&request.body).contains("paid-42") {
                return said(&json!({ "tool_calls": [{ "id": "c", "function": function }] }));
            }
            ResponseTemplate::new(400)
                .set_delay(std::time::Duration::from_secs(u64::from(is_killed) * 60))
        });
        let server = server.await;
        let mut chat = spawn_chat(&world, &server.uri(), "/demo pay\n");
        if is_killed {
            while server.received_requests().await.unwrap().len() < 2 {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            chat.kill().unwrap();
        }
        assert!(!chat.wait().unwrap().success());
        let history: History = serde_json::from_str(&world.read("talk.json")).unwrap();
        assert_eq!(history.messages[2].text(), "paid-42");
    }
}

#[tokio::test]
async fn a_stored_history_is_checked() {
    let world = World::new();
    let newer = serde_json::from_str::<History>(&start().replace("\"version\":2", "\"version\":3"));
    assert_has(newer.unwrap_err().to_string(), "has version 3");
    let mut history = History::default();
    history.folder = Some("../../skills".into());
    let error = world
        .builder()
        .build()
        .await
        .unwrap()
        .run(Request::new("x").history(history))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn the_context_is_bounded_and_an_overflow_is_survived_or_typed() {
    let world = World::new();
    let counting = model(|prompt| Reply::say(prompt.messages.len().to_string()));
    let picky = slow_model(|prompt| async move {
        let size: usize = prompt.messages.iter().map(|it| it.text().len()).sum();
        if size > 3500 {
            Err(Error::new(ErrorKind::ContextOverflow, "too long"))
        } else {
            Ok(Reply::say(prompt.messages.len().to_string()))
        }
    });
    for builder in [
        world.builder().context_tokens(800).custom_model("default", counting),
        world.builder().custom_model("default", picky),
    ] {
        let (hive, mut stored, mut sizes) = (builder.build().await.unwrap(), start(), Vec::new());
        for _ in 0..12 {
            sizes.push(
                turn(&hive, &mut stored, &"word ".repeat(200))
                    .await
                    .text()
                    .parse::<usize>()
                    .unwrap(),
            );
        }
        assert_eq!(sizes.iter().max(), Some(&5), "{sizes:?}");
        assert_eq!(serde_json::from_str::<History>(&stored).unwrap().messages.len(), 24);
    }
    let refusing =
        slow_model(|_| async { Err(Error::new(ErrorKind::ContextOverflow, "too long")) });
    let hive = world.builder().custom_model("default", refusing).build().await.unwrap();
    assert_eq!(hive.run("hi").await.unwrap_err().kind(), ErrorKind::ContextOverflow);
}

#[tokio::test]
async fn an_answer_is_held_to_its_schema() {
    let world = World::new();
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] });
    for (answers, ending, value) in [
        (
            ["seven", r#"{"n": "7"}"#, "```json\n{\"n\": 7}\n```"],
            Ending::Answered,
            Some(json!({ "n": 7 })),
        ),
        (["{}"; 3], Ending::InvalidOutput, None),
    ] {
        let script = ScriptedModel::new(answers.map(Reply::say));
        let hive = world.builder().custom_model("default", script.clone()).build().await.unwrap();
        let outcome =
            hive.run(Request::new("how many?").output_schema(schema.clone())).await.unwrap();
        assert_eq!((outcome.ending(), outcome.value()), (ending, value.as_ref()));
        assert!(
            script.requests()[0].contains("\"required\"")
                && script.requests()[2].contains("does not fit the schema")
        );
    }
}

#[tokio::test]
async fn chat_reads_lines_and_resumes_from_its_file() {
    let count = |request: &wiremock::Request| {
        let messages = request.body_json::<Value>().unwrap()["messages"].as_array().unwrap().len();
        ResponseTemplate::new(200).set_body_json(
            json!({ "choices": [{ "message": { "content": messages.to_string() } }] }),
        )
    };
    let (world, server) = (World::new(), serve(count).await);
    let chat = |input: &str| {
        let args = [
            "chat",
            "--json",
            "--history",
            "talk.json",
            "--model",
            "openai:m",
            "--base-url",
            &server.uri(),
        ];
        let mut child = world
            .command(&args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        serde_json::from_slice::<Value>(&child.wait_with_output().unwrap().stdout).unwrap()["turns"]
            .take()
    };
    assert_eq!(
        column(&chat("summarise this text\r\n\r\nshorter\n/exit\nunsent\n"), "text"),
        ["2", "4"]
    );
    let resumed = chat("再短一点");
    assert_eq!(
        (&resumed[0]["text"], &resumed[0]["activated"]),
        (&json!("6"), &json!(["summarizer"]))
    );
}

#[cfg(unix)]
#[test]
fn a_written_file_replaces_no_pipe_and_no_link() {
    use std::os::unix::fs::FileTypeExt;

    let world = World::new();
    world.write("kept/talk.json", "").link("talk.json", "kept/talk.json").shell(".", "mkfifo pipe");
    let chat = |file| {
        world.hive(&[
            "chat",
            "--history",
            file,
            "--model",
            "openai:m",
            "--base-url",
            "http://127.0.0.1:9",
        ])
    };
    chat("pipe").expect(1, "not a regular file");
    assert!(world.path("pipe").metadata().unwrap().file_type().is_fifo());
    chat("talk.json").expect(0, "");
    assert!(world.path("talk.json").is_symlink());
    assert_has(world.read("kept/talk.json"), "\"version\":2");
}
