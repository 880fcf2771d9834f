//! Loans, health, warm modules and unloading.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hive_facade::models::Reply;
use hive_facade::scripts::ScriptCall;
use hive_facade::{Cancel, Ending, Error, ErrorKind, Event, Hive, Request};
use serde_json::json;
use tokio::sync::Notify;

use crate::models::{calls, model, recording, results, slow_model};
use crate::world::{World, assert_has, eventually};

/// The loans that are out, and all so far.
fn loans(hive: &Hive) -> (usize, u64) {
    hive.standings().iter().fold((0, 0), |sum, it| (sum.0 + it.loans, sum.1 + it.total_loans))
}

#[tokio::test]
async fn a_loan_returns_however_its_run_ends() {
    let (world, asked) = (World::new(), Arc::new(Notify::new()));
    world.skill("a", "d");
    let signal = asked.clone();
    let answer = slow_model(move |prompt| {
        let asked = signal.clone();
        async move {
            match prompt.messages[0].text() {
                "/a fail" => Err(Error::new(ErrorKind::Model, "down")),
                "/a panic" => std::panic::resume_unwind(Box::new(())),
                "/a hang" => {
                    asked.notify_one();
                    std::future::pending().await
                }
                _ => Ok(Reply::say("ok")),
            }
        }
    });
    let hive = world.builder().custom_model("default", answer).build().await.unwrap();
    hive.prompt("/a look").await.unwrap();
    hive.run("/a work").await.unwrap();
    hive.run("/a fail").await.unwrap_err();
    assert!(std::panic::AssertUnwindSafe(hive.run("/a panic")).catch_unwind().await.is_err());
    tokio::select! {
        _ = hive.run("/a hang") => unreachable!(),
        () = asked.notified().map(|()| assert_eq!(loans(&hive).0, 1)) => {}
    }
    let cancel = Cancel::default();
    let (outcome, ()) = tokio::join!(
        hive.run(Request::new("/a hang").cancel_with(&cancel)),
        asked.notified().map(|()| cancel.cancel())
    );
    assert_eq!(outcome.unwrap().ending(), Ending::Cancelled);
    assert_eq!(loans(&hive), (0, 5));
    let late =
        hive.run(Request::new("/a hang").run_timeout(Duration::from_millis(20))).await.unwrap();
    assert_eq!((late.ending(), loans(&hive).0), (Ending::TimedOut, 0));
}

#[tokio::test]
async fn the_host_limits_what_may_be_borrowed() {
    let world = World::new();
    world
        .skill("boss", "d\ncontext: fork")
        .skill("poet", "Rhymes couplets.")
        .skill("vault", "Opens safes.");
    let answer = model(|prompt| {
        results(prompt).map_or_else(
            || calls(&[("poet", "x")]).and_call("search_skills", json!({ "query": "*" })),
            Reply::say,
        )
    });
    let hive = world
        .builder()
        .only_skills(["boss", "poet"])
        .custom_model("default", answer)
        .build()
        .await
        .unwrap();
    assert_eq!(hive.prompt("open safes").await.unwrap().activated, [""; 0]);
    assert_eq!(
        hive.run(Request::new("x").skill("poet").skill("vault").only_skills(["poet", "vault"]))
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::NotFound
    );
    assert_eq!(loans(&hive), (0, 0));
    let outcome = hive.run(Request::new("/boss go").only_skills(["boss"])).await.unwrap();
    assert_eq!(outcome.text(), "Error: unknown skill `poet`; use boss|- boss: d");
}

#[cfg(unix)]
#[tokio::test]
async fn a_skill_that_keeps_failing_is_retired_and_then_nothing_is_borrowed_with_it() {
    let world = World::new();
    world.script("exit.sh", "exit $1").skill("other", "d");
    let flail = |_: &_| {
        (0..5).fold(Reply::default(), |it, _| {
            it.and_call(
                "run_script",
                json!({ "skill": "demo", "script": "exit.sh", "args": ["1"] }),
            )
        })
    };
    let (builder, events) =
        recording(world.builder().retirement(|it| it.failures = 3).max_steps(2));
    let hive = builder.custom_model("default", model(flail)).build().await.unwrap();
    let exit = |code| hive.exec(ScriptCall::new("demo", "exit.sh").args([code]));
    for code in ["1", "1", "0", "1"] {
        exit(code).await.unwrap();
    }
    hive.run("/demo five failures are one strike").await.unwrap();
    assert_eq!(
        (hive.standings()[0].health, &hive.standings()[0].retired),
        (Some(1.0 / 9.0), &None)
    );

    exit("1").await.unwrap();
    assert!(
        matches!(events.lock().unwrap().last(), Some(Event::SkillRetired { skill, .. }) if *skill == "demo")
    );
    let before = loans(&hive);
    assert_has(
        hive.run(Request::new("x").skill("other").skill("demo")).await.unwrap_err().message(),
        "failed in 3 runs in a row",
    );
    assert_eq!(loans(&hive), before);
    assert_eq!(hive.prompt("demo demonstrates").await.unwrap().activated, [""; 0]);
    hive.unload("demo").await.unwrap();
    exit("0").await.unwrap();
}

#[cfg(target_os = "linux")]
pub(crate) const COUNTER: &str = "import os, time\nn = 0\ndef count():\n    global n\n    n += 1\n    return n\n\
    def fail():\n    raise ValueError('OOPS')\ndef hang():\n    time.sleep(60)\ndef tidy():\n    open('tidied', 'w')\n";

#[cfg(target_os = "linux")]
pub(crate) fn counter(world: &World, entry: &str, code: &str) {
    let triggers = ["count", "fail", "hang"].map(|intent| json!({ "intent": intent }));
    let manifest =
        json!({ "name": "demo", "entry": entry, "cleanup": "tidy", "triggers": triggers });
    world.script(entry, code).write("skills/demo/skill.json", manifest.to_string());
}

#[cfg(target_os = "linux")]
async fn stays_warm(entry: &str, code: &str, level: hive_facade::scripts::Level) {
    let world = World::new();
    counter(&world, entry, code);
    let steps = |prompt: &_| {
        let steps = ["count", "count", "fail", "count", "hang", "count"].into_iter();
        results(prompt).map_or_else(
            || steps.fold(Reply::default(), |it, name| it.and_call(name, json!({}))),
            Reply::say,
        )
    };
    let builder =
        world.builder().adjust_scripts(|it| it.level(level).timeout(Duration::from_secs(4)));
    let hive = builder.custom_model("default", model(steps)).build().await.unwrap();
    let (first, second) = tokio::join!(hive.run("/demo a"), hive.run("/demo b"));
    for outcome in [first, second] {
        let results: Vec<_> =
            outcome.unwrap().tool_calls().iter().map(|it| it.result.clone()).collect();
        assert_eq!(
            [&results[0], &results[1], &results[3], &results[5]],
            ["1", "2", "3", "1"],
            "{results:?}"
        );
        assert_has(&results[2], "OOPS");
        assert_has(&results[4], "timed out");
    }
    eventually(|| world.processes() == 0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_module_stays_warm_for_its_loan_alone() {
    stays_warm("main.py", COUNTER, hive_facade::scripts::Level::Strict).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs node and bwrap"]
async fn so_does_one_in_javascript_in_the_sandbox() {
    let code = "let n = 0; exports.count = () => ++n; exports.fail = () => { throw Error('OOPS') }; exports.hang = () => { for (;;); }";
    stays_warm("main.js", code, hive_facade::scripts::Level::Sandbox).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn unloading_waits_for_loans_cleans_up_and_leaves_the_skill_installed() {
    let world = World::new();
    counter(&world, "main.py", COUNTER);
    let hive = world.builder().build().await.unwrap();
    let bench = hive.workbench("/demo hold").await.unwrap();
    let mut unload = Box::pin(hive.unload("demo"));
    assert!(tokio::time::timeout(Duration::from_millis(200), &mut unload).await.is_err());
    assert_has(
        hive.run(Request::default().intent("count")).await.unwrap_err().message(),
        "being unloaded",
    );
    assert!(!world.path("../home/runs").exists());

    bench.close().await;
    unload.await.unwrap();
    let kept = std::fs::read_dir(world.path("../home/runs")).unwrap().next().unwrap().unwrap();
    assert!(kept.path().join("tidied").exists());
    assert_eq!(hive.run(Request::default().intent("count")).await.unwrap().text(), "1");
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs node"]
async fn a_stray_line_is_never_taken_for_an_answer() {
    let world = World::new();
    counter(
        &world,
        "main.js",
        "exports.count = () => 1; exports.fail = () => { require('fs').writeSync(1, '7\\n'); return 2 }",
    );
    let hive = world.builder().build().await.unwrap();
    let bench = hive.workbench("/demo").await.unwrap();
    let call = async |name| {
        bench.call(&hive_facade::tools::ToolCall::new("1", name, json!({}))).await.unwrap().text
    };
    assert_has(call("fail").await, "wrote to descriptor 1");
    assert_eq!(call("count").await, "1");
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs bwrap"]
async fn a_warm_module_has_its_cpu_time_for_each_call_until_it_is_cancelled() {
    let world = World::new();
    let code = "import time\ndef count(*_):\n end = time.process_time() + 0.5\n while time.process_time() < end: pass\n return 1";
    counter(&world, "main.py", code);
    let limit = |it: hive_facade::scripts::Scripts| {
        it.level(hive_facade::scripts::Level::Sandbox).cpu_time(Duration::from_secs(1))
    };
    let (hive, cancel) = (
        world.builder().adjust_scripts(limit).build().await.unwrap(),
        hive_facade::Cancel::default(),
    );
    let bench = hive.workbench(Request::new("/demo").cancel_with(&cancel)).await.unwrap();
    let call = hive_facade::tools::ToolCall::new("1", "count", json!({}));
    for _ in 0..3 {
        assert_eq!(bench.call(&call).await.unwrap().text, "1");
    }
    cancel.cancel();
    assert_has(bench.call(&call).await.unwrap_err().message(), "cancelled");
}

#[cfg(unix)]
#[tokio::test]
async fn by_default_no_caller_can_retire_a_skill() {
    let world = World::new();
    world.script("exit.sh", "exit $1").script("hang.sh", "sleep 9");
    let short = |scripts: hive_facade::scripts::Scripts| {
        scripts.timeout(std::time::Duration::from_millis(50))
    };
    let hive = world.builder().adjust_scripts(short).build().await.unwrap();
    for script in [["exit.sh"; 12].as_slice(), &["hang.sh"; 4]].concat() {
        hive.exec(ScriptCall::new("demo", script).args(["1"])).await.unwrap();
    }
    assert_eq!((hive.standings()[0].health, &hive.standings()[0].retired), (Some(0.0), &None));
}
