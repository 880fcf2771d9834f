//! `hive test`.

use serde_json::{Value, json};
use wiremock::MockServer;

use crate::providers::{self, tool_call};
use crate::world::{Ran, World, assert_has};

/// With the skill it runs its script, and without it guesses. As a grader it looks for the total.
async fn model() -> MockServer {
    providers::chat(|body| {
        let (text, messages) = (body["messages"].to_string(), body["messages"].as_array().unwrap());
        if text.contains("You grade") {
            assert!(body["tools"].is_null());
            let verdict = json!({ "evidence": "<b>seen</b>", "passed": text.contains("total=3") });
            return json!({ "content": verdict.to_string() });
        }
        assert!(!text.contains("evals.json") && body["tools"].to_string().contains("run_command"));
        match messages.len() {
            2 if text.contains("BODY-OF-demo") => {
                tool_call("run_script", &json!({ "skill": "demo", "script": "sum.sh" }))
            }
            _ => json!({ "content": "It is about four." }),
        }
    })
    .await
}

fn world(evals: &Value) -> World {
    let world = World::new();
    world.script(
        "sum.sh",
        "mkdir out; echo total=$(wc -l < in.csv) > out/sum.txt; ln -s /etc/passwd out/link",
    );
    world.script("evals/files/in.csv", "a\nb\nc\n").script("evals/evals.json", &evals.to_string());
    world
}

fn test(world: &World, model: &MockServer, flags: &[&str]) -> Ran {
    world.hive(&[&["test", "--model", "openai:m", "--base-url", &model.uri()], flags].concat())
}

#[tokio::test]
async fn both_dialects_are_run_twice_and_graded() {
    let files = ["evals/files/in.csv"];
    let exact =
        json!({ "type": "file_exists", "value": "out/sum.txt", "description": "It is saved" });
    let world = world(&json!({ "evals": [
        { "id": 1, "prompt": "Sum <it>", "files": files, "assertions": ["The total is 3", exact] },
        { "id": 2, "name": "../Again", "prompt": "/demo once more", "files": files, "expectations": ["The total is 3"] },
    ] }));
    let model = model().await;
    test(&world, &model, &["demo"])
        .expect(0, "[4/4] eval again")
        .expect(0, "4 of 6 grades are a model's");

    let read = |file: &str| world.read(&format!("demo-workspace/iteration-1/{file}"));
    let json = |file| serde_json::from_str::<Value>(&read(file)).unwrap();
    assert_eq!(read("eval-1/with_skill/outputs/out/sum.txt"), "total=3\n");
    assert!(!world.path("demo-workspace/iteration-1/eval-1/with_skill/outputs/out/link").exists());
    let grading = json("eval-1/with_skill/grading.json");
    assert_eq!(
        grading["summary"],
        json!({ "passed": 2, "failed": 0, "total": 2, "pass_rate": 1.0 })
    );
    assert_eq!(grading["expectations"], grading["assertion_results"]);
    assert_eq!([0, 1].map(|at| &grading["expectations"][at]["graded_by"]), ["model", "code"]);
    assert_eq!(json("eval-again/with_skill/timing.json")["total_tokens"], 214);
    let summary = &json("benchmark.json")["run_summary"];
    assert_eq!(
        [&summary["without_skill"]["pass_rate"]["mean"], &summary["delta"]["pass_rate"]],
        [0.0, 1.0]
    );
    assert_has(read("report.html"), "&lt;b&gt;seen&lt;/b&gt; (graded by a model)");

    world.script("sum.sh", "echo total=2");
    let ran = test(&world, &model, &["skills/demo", "--only", "2", "--no-baseline", "--json"]);
    assert_eq!((ran.code, &ran.json()["folder"]), (1, &json!("demo-workspace/iteration-2")));
}

#[tokio::test]
async fn a_wrong_file_is_named_and_no_input_comes_from_outside() {
    let model = model().await;
    let stealing = |file| json!([{ "prompt": "a", "files": [file], "expected_output": "b" }]);
    for (evals, code, said) in [
        (
            json!([{ "query": "a", "should_trigger": true }]),
            2,
            "`hive eval FILE --skill NAME` runs",
        ),
        (json!({ "run_summary": {} }), 2, "results of a test"),
        (json!({ "evals": [{ "id": 1 }] }), 2, "eval 1: there is no `prompt`"),
        (json!([{ "prompt": "a" }]), 1, "nothing was graded"),
        (stealing("../../secret.txt"), 1, "is not in the skill's folder"),
        (stealing(".env"), 1, "is not in the skill's folder"),
        (
            json!([{ "prompt": "a", "assertions": [{ "type": "regex", "value": "(" }] }]),
            2,
            "unclosed group",
        ),
        (json!([{ "prompt": "a", "files": ["evals\\files"], "must_not_contain": 7 }]), 0, "1 of 1"),
        (stealing("/etc/hostname"), 1, "is not in the skill's folder"),
    ] {
        test(world(&evals).write("secret.txt", "x").script(".env", "x"), &model, &["demo"])
            .expect(code, said);
    }
    world(&stealing("a")).hive(&["test", "demo"]).expect(2, "needs a model");
}
