//! A host that runs on while its skills change.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use hive_facade::models::{Model, Prompt, Reply, ScriptedModel};
use hive_facade::{Event, Hive, Result, async_trait};
use serde_json::json;

use crate::world::{World, assert_has};

async fn activated(hive: &Hive, message: &str) -> String {
    hive.prompt(message).await.unwrap().activated.iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn added_edited_and_removed_skills_are_seen() {
    let world = World::new();
    world.skill("weather", "Forecasts rain.");
    let hive = world.builder().reload_every(Duration::ZERO).build().await.unwrap();
    assert_eq!(activated(&hive, "forecast rain").await, "weather");

    world.skill("pottery", "Fires clay.").skill("weather", "Forecasts blizzards.");
    assert_eq!(activated(&hive, "fire clay").await, "pottery");
    assert_eq!(activated(&hive, "forecast blizzards").await, "weather");

    world.write("skills/pottery/notes.md", "Glaze twice.");
    assert_eq!(hive.skill("pottery").await.unwrap().files(), ["notes.md"]);
    fs::remove_dir_all(world.path("skills/pottery")).unwrap();
    assert_eq!(activated(&hive, "fire clay").await, "");
}

#[tokio::test]
async fn without_an_interval_only_a_call_reloads() {
    let world = World::new();
    let hive = world.builder().build().await.unwrap();
    world.skill("pottery", "Fires clay.");
    assert_eq!(activated(&hive, "fire clay").await, "");
    hive.reload().await.unwrap();
    assert_eq!(activated(&hive, "fire clay").await, "pottery");
}

#[tokio::test]
async fn a_root_that_vanishes_leaves_the_skills_and_a_warning() {
    let world = World::new();
    world.skill("pottery", "Fires clay.");
    let (sender, warnings) = std::sync::mpsc::channel();
    let listen = move |event| {
        if let Event::Warning { message } = event {
            sender.send(message).unwrap();
        }
    };
    let hive = world.builder().reload_every(Duration::ZERO).on_event(listen).build().await.unwrap();
    fs::remove_dir_all(world.path("skills")).unwrap();
    assert_eq!(activated(&hive, "fire clay").await, "pottery");
    assert_has(warnings.try_recv().unwrap(), "the skills stay as they were");
    assert!(hive.reload().await.is_err());
}

/// Holds its first answer back until the test has edited the skills.
struct Slow(ScriptedModel, Arc<tokio::sync::Barrier>);

#[async_trait]
impl Model for Slow {
    async fn complete(&self, prompt: &Prompt) -> Result<Reply> {
        if self.0.requests().is_empty() {
            self.1.wait().await;
            self.1.wait().await;
        }
        self.0.complete(prompt).await
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_run_in_flight_keeps_the_version_that_it_started_with() {
    let world = World::new();
    world
        .write(
            "skills/demo/SKILL.md",
            "---\ndescription: d\n---\n${CLAUDE_PLUGIN_ROOT}/lib and ../common.sh",
        )
        .write(".claude-plugin/plugin.json", "{}")
        .write("lib/a.sh", "echo OLD-PLUGIN")
        .write("skills/common.sh", "echo OLD-LINKED")
        .script(
            "real.sh",
            ". $CLAUDE_PLUGIN_ROOT/lib/a.sh; . $CLAUDE_SKILL_DIR/../common.sh; echo OLD-SCRIPT",
        )
        .link("skills/demo/run.sh", "real.sh")
        .write("skills/kit/tool.sh", "echo OLD-TOOL")
        .skill("weather", "Forecasts rain.")
        .skill("music", "Tunes.")
        .skill("kit", "d");
    let run_script = Reply::call("run_script", json!({ "skill": "demo", "script": "run.sh" }));
    let activate = |name| Reply::call("activate_skill", json!({ "skill": name }));
    let model = ScriptedModel::new([
        run_script,
        activate("weather"),
        activate("music"),
        activate("kit"),
        Reply::call("run_script", json!({ "skill": "kit", "script": "tool.sh" })),
        activate("pottery"),
        Reply::say("Done"),
    ]);
    let barrier = Arc::new(tokio::sync::Barrier::new(2));
    let builder = world.builder().reload_every(Duration::ZERO);
    let hive = builder.custom_model("default", Slow(model, barrier.clone())).build().await.unwrap();

    let edit = async {
        barrier.wait().await;
        world.script("run.sh", "echo NEW-SCRIPT").skill("pottery", "Fires clay.");
        world.write("skills/weather/SKILL.md", "---\ndescription: Forecasts rain.\n---\nNEW-BODY");
        fs::remove_dir_all(world.path("skills/music")).unwrap();
        world
            .write("skills/kit/SKILL.md", "---\ndescription: d\n---\nNEW-KIT")
            .write("skills/kit/tool.sh", "")
            .write("lib/a.sh", "")
            .write("skills/common.sh", "");
        assert_eq!(hive.skill("weather").await.unwrap().body(), "NEW-BODY");
        let later =
            hive.exec(hive_facade::scripts::ScriptCall::new("demo", "run.sh")).await.unwrap();
        assert_has(json!(later).to_string(), "NEW-SCRIPT");
        barrier.wait().await;
    };
    let (outcome, ()) = tokio::join!(hive.run("/demo"), edit);
    let outcome = outcome.unwrap();
    let expected = [
        "OLD-PLUGIN\nOLD-LINKED\nOLD-SCRIPT",
        "BODY-OF-weather",
        "BODY-OF-music",
        "BODY-OF-kit",
        "OLD-TOOL",
        "unknown skill `pottery`",
    ];
    assert_eq!(outcome.tool_calls().len(), expected.len());
    for (call, expected) in outcome.tool_calls().iter().zip(expected) {
        assert_has(&call.result, expected);
    }
}
