//! What a binding for another language builds on: settings as data, and parts of the host's own.

use std::sync::{Arc, Mutex};

use hive_facade::models::{Message, Reply, ScriptedModel};
use hive_facade::scripts::{Job, Output, Program, Runner, Runtime, ScriptCall};
use hive_facade::{Config, Ending, Event, History, Hive, Request, async_trait};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::world::{World, assert_has};

fn read<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn fault<T: DeserializeOwned>(value: Value) -> String {
    serde_json::from_value::<T>(value).err().unwrap().to_string()
}

#[tokio::test]
async fn settings_and_requests_come_as_data_under_the_keys_of_the_file() {
    let world = World::new();
    world.script("slow.sh", "cat \"$1\"; sleep 60").write("in.txt", "begun");
    let config: Config = read(json!({
        "skills": world.shown("skills"),
        "github": false,
        "system_prompt": "You keep our books.",
        "scripts": { "enabled": true, "level": "basic", "timeout": 0.5 },
        "workspaces": { "acme": { "system_prompt": "You work for Acme." } },
    }));
    let model = ScriptedModel::new([Reply::say("Done")]);
    let builder = Hive::builder().home(world.path("../home")).config(&config);
    let hive = builder.custom_model("default", model.clone()).build().await.unwrap();

    let files = [world.shown("in.txt")];
    let call = json!({ "skill": "demo", "script": "slow.sh", "args": ["in.txt"], "files": files });
    let output = hive.exec(read(call)).await.unwrap().output;
    assert_eq!(
        (&*output.stdout, output.reason.as_deref()),
        ("begun", Some("timed out after 0.5 s"))
    );

    let request = json!({ "message": "go", "skills": ["demo"], "files": files, "max_tokens": 7, "history": {}, "run_timeout": "60s" });
    assert!(hive.run(read::<Request>(request)).await.unwrap().history().is_some());
    let sent = &model.requests()[0];
    assert!(
        ["You keep our books.", "BODY-OF-demo", "in.txt"].iter().all(|text| sent.contains(text))
    );
    assert_eq!(sent.settings.max_tokens, Some(7));

    let acme = hive.workspace("acme").config(&config.of_workspace("acme").unwrap());
    assert!(acme.build().await.unwrap().prompt("hi").await.unwrap().prompt.contains("for Acme"));

    assert_has(fault::<Request>(json!({ "mesage": "go" })), "unknown field `mesage`");
    assert_has(fault::<Request>(json!({ "run_timeout": -1 })), "`-1` is not a number of seconds");
    assert_has(fault::<Config>(json!({ "scripts": { "timout": 1 } })), "unknown field `timout`");
    assert_has(fault::<Request>(json!({ "files": "a" })), "files: invalid type");
    assert_has(fault::<Config>(json!({ "max_steps": "5" })), "max_steps: invalid type");
    assert_has(fault::<Config>(json!({ "version": 2 })), "has version 2");
}

#[tokio::test]
async fn the_library_names_a_key_where_the_program_names_a_flag() {
    let world = World::new();
    world.script("a.sh", "").script("skill.json", r#"{"permissions": {"env": ["TOKEN"]}}"#);
    let hive = world.builder().build().await.unwrap();
    let refusal = hive.exec(ScriptCall::new("demo", "a.sh")).await.unwrap_err();
    assert_eq!(refusal.hint(), Some("grant it with `scripts.allow_env: [TOKEN]`"));
    world.hive(&["exec", "demo", "a.sh"]).expect(1, "grant it with --allow-env TOKEN");

    let outcome = hive.run("good morning").await.unwrap();
    assert_eq!(outcome.ending(), Ending::NeedsModel);
    assert!(!outcome.text().contains("--") && !outcome.text().contains("`hive "), "{outcome:?}");
}

/// Describes each job in place of running it.
struct Describer(Arc<Mutex<Vec<&'static str>>>);

#[async_trait]
impl Runner for Describer {
    async fn run(&self, job: &Job) -> hive_facade::Result<Output> {
        let Program::Script(path, args) = job.program() else { panic!("{:?}", job.program()) };
        assert_eq!(job.runtime(), Runtime::Python);
        let mounts = job.mounts();
        let writable: Vec<_> =
            mounts.iter().filter(|it| it.is_writable).map(|it| &it.path).collect();
        assert_eq!(writable, [job.work_folder()]);
        assert!(mounts.iter().any(|mount| path.starts_with(&mount.path)) && !job.has_network());
        self.0.lock().unwrap().push("ran");
        Ok(Output::exited(
            0,
            format!("{args:?} {:?}", job.packages().await?.python),
            env!("CARGO_MANIFEST_DIR"),
        ))
    }
}

impl Drop for Describer {
    fn drop(&mut self) {
        self.0.lock().unwrap().push("dropped");
    }
}

#[tokio::test]
async fn a_runner_gets_only_checked_jobs_and_lasts_for_its_workbench() {
    let world = World::new();
    world.script("a.py", "").script("requirements.txt", "rich>=13\n").write("outside.py", "");
    let log = Arc::new(Mutex::new(Vec::new()));
    let shared = Arc::clone(&log);
    let new = move || Describer(Arc::clone(&shared));
    let hive = world
        .builder()
        .adjust_scripts(|scripts| scripts.allow_env("CARGO_MANIFEST_DIR").runner(new))
        .build()
        .await
        .unwrap();
    let bench = hive.workbench("hello").await.unwrap();
    for _ in 0..2 {
        let report = bench.run_script("demo", "a.py", ["x"]).await.unwrap();
        assert_eq!(report.output.stdout, r#"["x"] ["rich>=13"]"#);
        assert_eq!(report.output.stderr, "***");
    }
    assert!(bench.run_script("demo", "../../outside.py", ["x"]).await.is_err());
    bench.close().await;
    assert_eq!(*log.lock().unwrap(), ["ran", "ran", "dropped"]);
}

#[tokio::test]
async fn a_script_that_is_called_directly_activates_its_skill_as_a_run_does() {
    let world = World::new();
    world.script("a.sh", "echo ok");
    let activated = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&activated);
    let builder = world.builder().on_event(move |event| {
        if let Event::SkillActivated { skill } = event {
            heard.lock().unwrap().push(skill);
        }
    });
    builder.build().await.unwrap().exec(ScriptCall::new("demo", "a.sh")).await.unwrap();
    assert_eq!(*activated.lock().unwrap(), ["demo"]);
}

#[tokio::test]
async fn a_stored_count_of_tokens_is_carried_on_until_its_messages_change() {
    let world = World::new();
    world.skill("demo", "Demonstrates.");
    let model = ScriptedModel::new(std::iter::repeat_n(Reply::say("ok"), 3));
    let hive = world.builder().context_tokens(1000).custom_model("default", model.clone());
    let hive = hive.build().await.unwrap();
    let turn = async |message: String, history: History| {
        let outcome = hive.run(Request::new(message).history(history)).await.unwrap();
        read::<History>(json!(outcome.history()))
    };
    let first = turn("word ".repeat(400), History::default()).await;
    let counted = first.briefings[0].counted.unwrap();
    assert_eq!((counted.messages, counted.bytes, counted.tokens), (1, 2000, 401));

    // A false count shows that the message is not counted again.
    let mut dear = first.clone();
    dear.briefings[0].counted.as_mut().unwrap().tokens = 2000;
    turn("next".into(), dear.clone()).await;
    assert_eq!(model.requests()[1].messages.len(), 1);
    dear.messages[0] = Message::User("word ".repeat(399));
    turn("next".into(), dear).await;
    assert_eq!(model.requests()[2].messages.len(), 3);
}
