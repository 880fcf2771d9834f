//! Workspaces, and many runs at once.

use std::sync::Arc;
use std::time::Duration;

use hive_facade::models::{ModelSpec, Reply};
use hive_facade::{Cancel, Ending, ErrorKind, Hive, Request};
use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::models::model;
use crate::providers::serve;
use crate::world::{World, eventually};

async fn names(hive: &Hive) -> Vec<String> {
    hive.catalog().await.unwrap().all().iter().map(|it| it.name().to_string()).collect()
}

#[tokio::test]
async fn a_workspace_has_its_own_skills_and_shares_the_rest() {
    let world = World::new();
    world
        .skill("common", "Forecasts rain.")
        .skill("style", "Shared style.")
        .skill("ledger", "Audits ledgers.\nx-hive: { workspace: acme }");
    world.write("acme/style/SKILL.md", "---\ndescription: House style.\n---\nACME-STYLE");
    let base = world
        .builder()
        .custom_model("default", model(|_| Reply::say("shared")))
        .build()
        .await
        .unwrap();
    let acme =
        base.workspace("acme").skills(world.path("acme")).max_steps(1).build().await.unwrap();
    let other = base.workspace("other").without_models().build().await.unwrap();

    assert_eq!(names(&acme).await, ["common", "ledger", "style"]);
    assert_eq!(names(&other).await, ["common", "style"]);
    assert_eq!(acme.prompt("audit the ledgers").await.unwrap().activated, ["ledger"]);
    assert_eq!(other.skill("ledger").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert!(acme.prompt("style").await.unwrap().prompt.contains("ACME-STYLE"));
    assert!(!other.prompt("style").await.unwrap().prompt.contains("ACME-STYLE"));
    let [own, shared] =
        [acme.search("rain", 1).await.unwrap(), other.search("rain", 1).await.unwrap()];
    assert!(Arc::ptr_eq(&own[0].skill, &shared[0].skill));

    assert_eq!(acme.run("/common x").await.unwrap().text(), "shared");
    assert_eq!(other.run("/common x").await.unwrap().ending(), Ending::NeedsModel);
    assert_eq!([acme.standings().len(), base.standings().len()], [1, 0]);
    assert!(acme.workspace("nested").build().await.is_err());

    world.skill("payroll", "d\nx-hive: { workspace: other, agnet: true }");
    base.reload().await.unwrap();
    assert_eq!(names(&other).await, ["common", "payroll", "style"]);
    let faults = async |hive: &Hive| hive.catalog().await.unwrap().diagnostics().len();
    assert_eq!([faults(&other).await, faults(&acme).await], [1, 0]);
}

fn completion(message: Value) -> ResponseTemplate {
    ResponseTemplate::new(200)
        .set_body_json(json!({ "choices": [Value::from_iter([("message", message)])] }))
}

fn key_of(request: &wiremock::Request) -> &str {
    let header = request.headers.get("authorization");
    header.map_or("none", |value| value.to_str().unwrap().trim_start_matches("Bearer "))
}

#[tokio::test]
async fn a_run_can_bring_its_key_or_endpoint_and_never_takes_the_hosts_key_along() {
    let echo = |place: &'static str| {
        move |request: &wiremock::Request| {
            completion(json!({ "content": format!("{} at {place}", key_of(request)) }))
        }
    };
    let (world, own, callers) =
        (World::new(), serve(echo("host")).await, serve(echo("caller")).await);
    world.skill("picky", "d\nx-hive: { agent: true, models: { preferred: big } }");
    let spec = ModelSpec::new("openai:m").base_url(own.uri()).api_key("k0");
    let hive =
        world.builder().model("big", spec.clone()).model("default", spec).build().await.unwrap();
    let ask = || Request::new("hi");
    for (request, expected) in [
        (ask().api_key("k1"), "k1 at host"),
        (ask().base_url(callers.uri()), "none at caller"),
        (ask().base_url(callers.uri()).api_key("k2"), "k2 at caller"),
        (ask().skill("picky").api_key("k3"), "k3 at host"),
        (ask(), "k0 at host"),
    ] {
        assert!(!format!("{request:?}").contains("k1"));
        assert_eq!(hive.run(request).await.unwrap().text(), expected);
    }
}

/// `boss` asks `echo` or `demo` the same thing in every run, and each answer has the key that paid.
#[cfg(target_os = "linux")]
fn relay(request: &wiremock::Request) -> ResponseTemplate {
    let body: Value = request.body_json().unwrap();
    let texts: Vec<&str> = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["content"].as_str().unwrap_or(""))
        .collect();
    let call = |name, arguments: Value| json!({ "tool_calls": [{ "id": "c", "type": "function", "function": { "name": name, "arguments": arguments.to_string() } }] });
    completion(match texts[..] {
        [system, task] if system.contains("BODY-OF-boss") => call(
            "call_skill",
            json!({ "skill": if task.ends_with("00") || task.ends_with("37") { "demo" } else { "echo" }, "message": "same" }),
        ),
        [system, _] if system.contains("BODY-OF-demo") => call("count", json!({})),
        [_, task, .., result] => {
            json!({ "content": format!("{task} {} {result}", key_of(request)) })
        }
        _ => json!({ "content": format!("same {} 1", key_of(request)) }),
    })
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_runs_in_fifty_workspaces_keep_to_themselves() {
    let (world, server) = (World::new(), serve(relay).await);
    world.skill("boss", "d\ncontext: fork").skill("echo", "d");
    crate::pool::counter(&world, "main.py", crate::pool::COUNTER);
    let base = world.builder().resilience(|it| it.concurrency = 3).build().await.unwrap();
    let mut hives = Vec::new();
    for number in 0..50 {
        let spec =
            ModelSpec::new("openai:m").base_url(server.uri()).api_key(format!("key{number}"));
        hives
            .push(base.workspace(number.to_string()).model("default", spec).build().await.unwrap());
    }

    let mut random = fastrand::Rng::with_seed(1);
    let runs = (0..1000).map(|number| {
        let (hive, fate, delay) = (hives[number % 50].clone(), random.u8(..6), Duration::from_millis(random.u64(..1500)));
        tokio::spawn(async move {
            let cancel = Cancel::default();
            let run = hive.run(Request::new(format!("run{number}")).skill("boss").cancel_with(&cancel));
            let interfere = async {
                tokio::time::sleep(delay).await;
                match fate {
                    0 => return,
                    1 => cancel.cancel(),
                    _ => {}
                }
                std::future::pending::<()>().await;
            };
            tokio::select! { outcome = run => Some((fate, outcome.unwrap())), () = interfere => None }
        })
    });
    let mut answered = 0;
    for (number, run) in runs.collect::<Vec<_>>().into_iter().enumerate() {
        match run.await.unwrap() {
            Some((1, outcome)) if outcome.ending() == Ending::Cancelled => {}
            Some((_, outcome)) => {
                assert_eq!(
                    outcome.text(),
                    format!("run{number} key{0} same key{0} 1", number % 50)
                );
                answered += 1;
            }
            None => {}
        }
    }
    assert!((600..1000).contains(&answered), "{answered}");
    assert!(hives.iter().flat_map(Hive::standings).all(|it| it.loans == 0 && it.total_loans > 0));
    eventually(|| world.processes() == 0);
}
