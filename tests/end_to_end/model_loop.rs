use futures::TryStreamExt;
use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::scripts::Scripts;
use hive_facade::{Ending, Event, Request};
use serde_json::{Value, json};

use crate::world::{World, assert_has};

fn tool_names(model: &ScriptedModel, step: usize) -> Vec<String> {
    model.requests()[step].tools.iter().map(|tool| tool.name.clone()).collect()
}

fn run_script(skill: &str, script: &str) -> Reply {
    Reply::call("run_script", json!({ "skill": skill, "script": script }))
}

#[tokio::test]
async fn a_skill_is_disclosed_stage_by_stage() {
    let world = World::new();
    world
        .script("refs/guide.md", "0123456789")
        .script("go.py", "import sys; print(sys.argv[1:], input())");
    let (outcome, model) = world
        .converse("good morning", [
            Reply::call("search_skills", json!({ "query": "demonstrate" })),
            Reply::call("activate_skill", json!({ "skill": "demo" })),
            Reply::call("list_skill_files", json!({ "skill": "demo" })),
            Reply::call("read_resource", json!({ "skill": "demo", "path": "refs/guide.md", "offset": 7, "limit": null })),
            Reply::call("run_script", json!({ "skill": "demo", "script": "go.py", "args": ["$(id); x"], "stdin": "in" })),
        ])
        .await;
    let results: Vec<&str> = outcome.tool_calls().iter().map(|call| call.result.as_str()).collect();
    assert_eq!(results[0], "- demo: Demonstrates.");
    assert_has(results[1], "BODY-OF-demo");
    assert_eq!(results[2..], ["go.py\nrefs/guide.md", "789", "['$(id); x'] in"]);
    assert_eq!(tool_names(&model, 1), ["search_skills", "activate_skill"]);
    assert!(tool_names(&model, 2).contains(&"run_script".into()));
    assert_eq!(model.requests()[0].system, model.requests()[5].system);
    assert_eq!((outcome.text(), outcome.activated()[0].as_str()), ("Done", "demo"));
}

#[tokio::test]
async fn each_active_skills_scripts_share_the_work_folder() {
    let world = World::new();
    world.skill("one", "d").write("skills/one/go.sh", "echo first > note.txt");
    world.skill("two", "d").write("skills/two/go.sh", "cat note.txt");
    let (outcome, _) =
        world.converse("$one $two", [run_script("one", "go.sh"), run_script("two", "go.sh")]).await;
    assert!(outcome.tool_calls()[1].result.starts_with("first"));
    assert_eq!(std::fs::read_to_string(&outcome.files()[0]).unwrap(), "first\n");
}

#[tokio::test]
async fn the_model_hears_of_its_mistakes() {
    let world = World::new();
    world.script("fail.sh", "echo oops >&2; exit 3").script("data.txt", "").skill("idle", "d");
    world.skill("manual", "d\ndisable-model-invocation: true").write("skills/idle/go.sh", "");
    let mistakes = [
        (Reply::call("run_scrpt", json!({})), "did you mean `run_script`?"),
        (
            Reply::call("run_script", json!({ "skill": "demo" })),
            "\"script\" is a required property",
        ),
        (Reply::call("run_script", Value::from("{\"skill\":")), "valid JSON object"),
        (
            Reply::call(
                "run_script",
                json!({ "skill": "demo", "script": "fail.sh", "args": ["\0"] }),
            ),
            "cannot be passed",
        ),
        (Reply::call("activate_skill", json!({ "skill": "manual" })), "only the user"),
        (Reply::call("activate_skill", json!({ "skill": "idel" })), "did you mean `idle`?"),
        (run_script("idle", "go.sh"), "unknown active skill `idle`"),
        (run_script("demo", "fial.sh"), "did you mean `fail.sh`?"),
        (run_script("demo", "data.txt"), "is not a script"),
        (run_script("demo", "fail.sh"), "exited with code 3.\nstderr:\noops"),
    ];
    let (outcome, _) = world.converse("/demo", mistakes.clone().map(|it| it.0)).await;
    assert_eq!(outcome.tool_calls().len(), mistakes.len());
    for (call, (_, expected)) in outcome.tool_calls().iter().zip(mistakes) {
        assert_has(&call.result, expected);
        assert!(call.failed);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_path_leaves_the_skill_only_by_a_link_that_its_text_names() {
    let world = World::new();
    let body = "See [this](../shared/guide.md), `../kit/`, ../.env, ../foreign/notes.md and ../../outside.md.";
    world.write("skills/demo/SKILL.md", format!("---\ndescription: d\n---\n{body}"));
    world
        .skill("foreign", "d\nx-hive: {workspace: other}")
        .link("skills/demo/leak", "../demo-evil/secret");
    let closed = [
        "../demo-evil/secret",
        "../shared/other.md",
        "../kit/.token",
        "../.env",
        "../foreign/notes.md",
        "../../outside.md",
    ];
    let open = ["../shared/guide.md", "../kit/deep/a.md"];
    for path in closed.iter().chain(&open) {
        world.write(&format!("skills/demo/{path}"), "CONTENT");
    }
    let absolute = world.shown("outside.md");
    let paths =
        [&open[..], &closed, &["leak", &absolute, "../missing", "nowhere/../../.env"]].concat();
    let reads = paths
        .iter()
        .map(|path| Reply::call("read_resource", json!({ "skill": "demo", "path": path })));
    let (outcome, _) = world.converse("/demo", reads).await;
    assert_eq!(outcome.tool_calls().len(), paths.len());
    for (call, path) in outcome.tool_calls().iter().zip(paths) {
        assert_has(
            &call.result,
            if open.contains(&path) { "CONTENT" } else { "leads outside the skill" },
        );
    }
}

#[tokio::test]
async fn the_model_reads_the_users_files_and_no_others() {
    let world = World::new();
    world.write("notes.txt", "abcdefghij").write("secret.txt", "SECRET");
    let read = |path: &str| Reply::call("read_file", json!({ "path": path }));
    let model =
        ScriptedModel::new([read("notes.txt"), read(&world.shown("secret.txt")), Reply::say("ok")]);
    let builder = world
        .builder()
        .scripts(Scripts::default().max_output(4))
        .custom_model("default", model.clone());
    let outcome = builder
        .build()
        .await
        .unwrap()
        .run(Request::new("read it").file(world.path("notes.txt")))
        .await
        .unwrap();
    assert_has(&model.requests()[0].system, "notes.txt");
    assert_eq!(
        outcome.tool_calls()[0].result,
        "abcd\n[The file has 10 characters; go on with offset 4.]"
    );
    assert_has(&outcome.tool_calls()[1].result, "leads outside the work folder");
}

#[tokio::test]
async fn scripts_are_off_until_the_host_turns_them_on() {
    let world = World::new();
    world.script("go.sh", "echo ran");
    let hive = hive_facade::Hive::builder().skills(world.path("skills")).build().await.unwrap();
    assert!(
        hive.prompt("/demo")
            .await
            .unwrap()
            .prompt
            .tools
            .iter()
            .all(|tool| tool.name != "run_script")
    );
    let refusal =
        hive.exec(hive_facade::scripts::ScriptCall::new("demo", "go.sh")).await.unwrap_err();
    assert_eq!(refusal.message(), "scripts are turned off");
}

#[tokio::test]
async fn a_run_is_bounded_and_never_an_empty_success() {
    let search = Reply::call("search_skills", json!({ "query": "*" }));
    let (endless, silent) =
        (ScriptedModel::new(vec![search; 9]), ScriptedModel::new([Reply::say(" ")]));
    let world = World::new();
    let builder = world.builder().max_steps(3).custom_model("default", endless.clone());
    let hive = builder.custom_model("silent", silent).build().await.unwrap();
    assert_eq!(hive.run("go").await.unwrap().ending(), Ending::OutOfSteps);
    assert_eq!(endless.requests().len(), 3);
    assert!(!hive.run(Request::new("go").model("silent")).await.unwrap().is_answered());
    let unknown = hive.run(Request::new("go").model("silnet")).await.unwrap_err();
    assert_eq!(unknown.hint(), Some("did you mean `silent`?"));
}

#[tokio::test]
async fn a_stream_tells_each_stage_and_ends_as_a_run_does() {
    let world = World::new();
    world.script("go.sh", "echo ran");
    let (outcome, _) = world.converse("/demo", [run_script("demo", "go.sh")]).await;
    let model = ScriptedModel::new([run_script("demo", "go.sh"), Reply::say("Done")]);
    let hive = world.builder().custom_model("default", model).build().await.unwrap();
    let events: Vec<Event> =
        tokio::spawn(hive.stream("/demo").try_collect()).await.unwrap().unwrap();
    let kinds = json!(events);
    let kinds = crate::world::column(&kinds, "event");
    assert_eq!(
        kinds,
        [
            "skill_activated",
            "tool_started",
            "script_output",
            "skill_used",
            "tool_finished",
            "text",
            "finished"
        ]
    );
    assert_eq!(events[6], Event::Finished(Box::new(outcome)));
    let failure = hive.stream("again").try_collect::<Vec<_>>().await.unwrap_err();
    assert_has(failure.message(), "no reply left");
}
