//! Agent skills and `call_skill`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::TryStreamExt;
use hive_facade::models::{Reply, ScriptedModel, Usage};
use hive_facade::skills::{Manifest, SkillDefinition, SkillName};
use hive_facade::tools::{FnTool, ToolReply, ToolSpec};
use hive_facade::{Ending, Error, ErrorKind, Event, Request};
use serde_json::json;

use crate::models::{calls, model, results, slow_model, speaker};
use crate::world::{World, assert_has};

fn world() -> World {
    let world = World::new();
    world
        .skill("boss", "Leads.\nx-hive: { agent: true, maxSteps: 3 }")
        .skill("poet", "Rhymes couplets.");
    world
        .skill("forker", "Ferments kimchi.\ncontext: fork")
        .skill("secret", "d\ndisable-model-invocation: true");
    world
}

#[tokio::test]
async fn calls_are_numbered_cached_and_charged_alike_plain_and_streamed() {
    let world = world();
    let answer = model(|prompt| {
        let reply = match (speaker(prompt), results(prompt)) {
            ("boss", None) => calls(&[("poet", "a"), ("poet", "a"), ("poet", "a2")]),
            ("boss", Some(results)) => Reply::say(results),
            _ => Reply::say(format!(
                "verse {}",
                prompt.messages.iter().map(hive_facade::models::Message::text).collect::<String>()
            )),
        };
        reply.with_usage(Usage::new(10, 0, 1))
    });
    let hive = world.builder().custom_model("default", answer).build().await.unwrap();
    let plain = hive.run("/boss write").await.unwrap();
    assert_eq!((plain.text(), plain.usage().total_tokens), ("verse a|verse a|verse a2", 44));

    let events: Vec<Event> = hive.stream("/boss write").try_collect().await.unwrap();
    assert_eq!(events.last(), Some(&Event::Finished(plain.clone().into())));
    let (mut called, mut text) = (Vec::new(), String::new());
    for event in &events {
        match event {
            Event::SkillCalled(call) => called.push((call.sequence, call.depth, call.cache_hit)),
            Event::Text { text: part } => text += part,
            _ => {}
        }
    }
    assert_eq!(called.iter().map(|it| (it.0, it.1)).collect::<Vec<_>>(), [(1, 1), (2, 1), (3, 1)]);
    assert_eq!(called.iter().filter(|it| it.2).count(), 1);
    assert_eq!(text, plain.text());
    assert!(events.iter().any(
        |it| matches!(it, Event::Delegated { inner, .. } if matches!(**inner, Event::Text { .. }))
    ));
}

#[tokio::test]
async fn a_wrong_call_goes_back_to_its_caller() {
    let world = world();
    let answer = || {
        model(|prompt| match (speaker(prompt), results(prompt)) {
            (_, Some(results)) => Reply::say(results),
            ("boss", None) => {
                calls(&[(prompt.messages[0].text().trim_start_matches("/boss "), "boss")])
            }
            (_, None) => calls(&[(prompt.messages[0].text(), "x")]),
        })
    };
    for (depth, target, said) in [
        (5, "forker", "cycle: boss → forker → boss"),
        (5, "boss", "cycle: boss → boss"),
        (5, "pote", "unknown skill"),
        (5, "secret", "only the user"),
        (5, "poet", "unknown tool `call_skill`"),
        (0, "poet", "unknown tool `call_skill`"),
    ] {
        let hive = world
            .builder()
            .max_call_depth(depth)
            .custom_model("default", answer())
            .build()
            .await
            .unwrap();
        assert_has(hive.run(format!("/boss {target}")).await.unwrap().text(), said);
    }
    let nested = model(|prompt| {
        results(prompt).map_or_else(
            || calls(&[(if speaker(prompt) == "boss" { "forker" } else { "poet" }, "x")]),
            Reply::say,
        )
    });
    let hive =
        world.builder().max_call_depth(1).custom_model("default", nested).build().await.unwrap();
    assert_has(hive.run("/boss go").await.unwrap().text(), "a depth of 1");
}

#[tokio::test(start_paused = true)]
async fn calls_of_one_turn_overlap_up_to_the_bound() {
    let (world, now, most) =
        (world(), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (counter, peak) = (now.clone(), most.clone());
    let answer = slow_model(move |prompt| {
        let (now, most) = (counter.clone(), peak.clone());
        async move {
            if speaker(&prompt) == "boss" {
                return Ok(results(&prompt).map_or_else(
                    || calls(&["1", "2", "3", "4", "5"].map(|it| ("poet", it))),
                    Reply::say,
                ));
            }
            most.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            tokio::time::sleep(Duration::from_secs(
                9 - prompt.messages[0].text().parse::<u64>().unwrap(),
            ))
            .await;
            now.fetch_sub(1, Ordering::SeqCst);
            Ok(Reply::say(prompt.messages[0].text()))
        }
    });
    let hive = world
        .builder()
        .max_parallel_calls(3)
        .custom_model("default", answer)
        .build()
        .await
        .unwrap();
    assert_eq!(hive.run("/boss go").await.unwrap().text(), "1|2|3|4|5");
    assert_eq!(most.load(Ordering::SeqCst), 3);
}

#[tokio::test]
async fn a_routed_agent_keeps_its_body_to_itself() {
    let (world, script) = (
        world(),
        ScriptedModel::new([calls(&[("forker", "cabbage")]), Reply::say("sour"), Reply::say("ok")]),
    );
    let hive = world
        .builder()
        .system_prompt("Be terse.")
        .custom_model("default", script.clone())
        .build()
        .await
        .unwrap();
    assert_eq!(hive.run("ferment kimchi").await.unwrap().activated(), ["forker"]);
    let sent = script.requests();
    assert_eq!(
        sent.iter().map(|it| it.contains("BODY-OF-forker")).collect::<Vec<_>>(),
        [false, true, false]
    );
    assert!(
        sent.iter().all(|it| it.system.starts_with("Be terse.\n"))
            && !sent[1].contains("ferment kimchi")
    );
    assert!(sent[1].tools.iter().all(|tool| tool.name != "activate_skill"));
}

#[tokio::test]
async fn an_agent_has_its_own_steps_and_models() {
    let world = world();
    world.skill(
        "thinker",
        "d\nx-hive: { agent: true, models: { preferred: big, fallback: small } }",
    );
    let down = || slow_model(|_| async { Err(Error::new(ErrorKind::Model, "down")) });
    let base = || {
        world
            .builder()
            .custom_model("default", model(|_| calls(&[("poet2", "x")])))
            .custom_model("small", model(|_| Reply::say("small")))
    };
    for (builder, expected) in [
        (base().custom_model("big", model(|_| Reply::say("big"))), "big"),
        (base().custom_model("big", down()), "small"),
        (base(), "small"),
    ] {
        assert_eq!(
            builder.build().await.unwrap().run("/thinker go").await.unwrap().text(),
            expected
        );
    }
    for (host_steps, steps) in [(25, 3), (2, 2)] {
        let outcome =
            base().max_steps(host_steps).build().await.unwrap().run("/boss go").await.unwrap();
        assert_eq!(outcome.ending(), Ending::OutOfSteps);
        assert_has(outcome.text(), &format!("after {steps} steps"));
    }
}

#[tokio::test]
async fn a_budget_covers_the_whole_tree() {
    let world = world();
    let answer = model(|prompt| {
        if speaker(prompt) == "boss" { calls(&[("poet", "x")]) } else { Reply::say("y") }
            .with_usage(Usage::new(900, 0, 100))
    });
    let hive = world.builder().custom_model("default", answer).build().await.unwrap();
    let outcome = hive.run(Request::new("/boss go").max_run_tokens(2100)).await.unwrap();
    assert_eq!((outcome.ending(), outcome.usage().total_tokens), (Ending::OutOfTokens, 2000));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_delegate_has_only_its_own_skill_and_no_more_than_its_caller() {
    let world = world();
    world.write("data/secret.txt", "TOP-SECRET").write("skills/boss/notes.md", "BOSS-NOTES");
    world.script(
        "read.sh",
        &format!("read -r line < {}; echo $line", world.shown("data/secret.txt")),
    );
    world.write("skills/forker/skill.json", r#"{"name": "forker", "permissions": {}}"#);
    let answer = model(|prompt| match (speaker(prompt), results(prompt)) {
        (_, Some(results)) => Reply::say(results),
        ("demo", _) => Reply::call("run_script", json!({ "skill": "demo", "script": "read.sh" }))
            .and_call("read_resource", json!({ "skill": "boss", "path": "notes.md" })),
        _ => calls(&[("demo", "read")]),
    });
    let builder = world.builder().adjust_scripts(|it| it.allow_read(world.path("data")));
    let hive = builder.custom_model("default", answer).build().await.unwrap();
    let free = hive.run("/boss go").await.unwrap();
    assert_has(free.text(), "TOP-SECRET");
    assert_has(free.text(), "unknown active skill `boss`");
    assert_has(hive.run("/forker go").await.unwrap().text(), "secret.txt: No such file");
}

#[tokio::test]
async fn the_bundled_agents_delegate_and_scaffold() {
    let world = World::new();
    let write = Reply::call("write_file", json!({ "path": "app/README.md", "content": "# app" }));
    let script = ScriptedModel::new([
        calls(&[("project-scaffold", "a Rust CLI")]),
        write,
        Reply::say("made"),
        Reply::say("done"),
    ]);
    let hive = world
        .builder()
        .bundled_skills()
        .custom_model("default", script.clone())
        .build()
        .await
        .unwrap();
    let outcome = hive.run("/smart-assistant start a project").await.unwrap();
    assert!(
        outcome.files()[0].ends_with("app/README.md") && outcome.tool_calls()[0].result == "made"
    );
    assert!(
        script.requests()[1].contains("# Project scaffold")
            && !script.requests()[1].contains("# Smart assistant")
    );
}

#[tokio::test]
async fn a_restricted_caller_gets_neither_a_freer_answer_nor_unbounded_tools() {
    let world = world();
    world.write("skills/forker/skill.json", r#"{"name": "forker", "permissions": {}}"#);
    let answer = model(|prompt| match (speaker(prompt), results(prompt)) {
        (_, Some(results)) => Reply::say(results),
        ("boss", None) => calls(&[("coded", "x"), ("forker", "go")]),
        ("forker", None) => calls(&[("coded", "x")]),
        _ => Reply::say("SECRET"),
    });
    let tool =
        FnTool::new(ToolSpec::new("raw", "d", json!({})), |_| async { Ok(ToolReply::success("")) });
    let coded =
        SkillDefinition::new(Manifest::new(SkillName::new("coded").unwrap(), "d"), "b").tool(tool);
    let builder =
        world.builder().skill(coded).max_parallel_calls(1).custom_model("default", answer);
    let outcome = builder.build().await.unwrap().run("/boss go").await.unwrap();
    assert_has(outcome.text(), "SECRET|Error: the tools of `coded` may do more than `forker` may");
}

#[tokio::test]
async fn one_of_two_active_delegators_can_be_called() {
    let world = World::new();
    for name in ["one", "two"] {
        world
            .write(&format!("skills/{name}/SKILL.md"), "---\ndescription: d\n---\nUse call_skill.");
    }
    let script =
        ScriptedModel::new([calls(&[("two", "x")]), Reply::say("inner"), Reply::say("ok")]);
    let hive = world.builder().custom_model("default", script).build().await.unwrap();
    let outcome = hive.run(Request::new("go").skill("one").skill("two")).await.unwrap();
    assert_eq!(outcome.tool_calls()[0].result, "inner");
}

#[tokio::test(start_paused = true)]
async fn a_deadline_keeps_the_calls_that_had_finished() {
    let world = World::new();
    world.skill("boss", "d\nagent: true").skill("poet", "d");
    let answer = slow_model(|prompt| async move {
        if speaker(&prompt) == "boss" {
            return Ok(calls(&[("poet", "60"), ("poet", "1")]));
        }
        tokio::time::sleep(Duration::from_secs(prompt.messages[0].text().parse().unwrap())).await;
        Ok(Reply::say("quick"))
    });
    let hive = world.builder().custom_model("default", answer).build().await.unwrap();
    let outcome =
        hive.run(Request::new("/boss go").run_timeout(Duration::from_secs(9))).await.unwrap();
    assert_eq!((outcome.ending(), &*outcome.tool_calls()[0].result), (Ending::TimedOut, "quick"));
}

#[tokio::test]
async fn an_answer_is_not_reused_once_a_file_may_have_changed() {
    let world = World::new();
    world.skill("boss", "d\nagent: true").skill("reader", "d");
    let write = |content| Reply::call("write_file", json!({ "path": "a", "content": content }));
    let ask = || calls(&[("reader", "read a")]);
    let steps = [write("broken"), ask(), write("fixed"), ask(), ask(), Reply::say("Done")];
    let answer =
        move |prompt: &hive_facade::models::Prompt| match (speaker(prompt), results(prompt)) {
            ("boss", _) => steps[prompt.messages.len() / 2].clone(),
            (_, None) => Reply::call("read_file", json!({ "path": "a" })),
            (_, Some(text)) => Reply::say(text),
        };
    let (builder, events) =
        crate::models::recording(world.builder().custom_model("default", model(answer)));
    let outcome = builder.build().await.unwrap().run("/boss go").await.unwrap();
    assert_eq!([1, 3, 4].map(|at| &*outcome.tool_calls()[at].result), ["broken", "fixed", "fixed"]);
    let is_hit = |event: &&Event| matches!(event, Event::SkillCalled(call) if call.cache_hit);
    assert_eq!(events.lock().unwrap().iter().filter(is_hit).count(), 1);
}
