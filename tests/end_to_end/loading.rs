//! What the model is sent, and when skills are read.

use std::sync::{Arc, Mutex};

use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::routing::{Confidence, Document, Hit, Index, Matcher};
use hive_facade::skills::{
    Diagnostic, Manifest, Parsed, Parser, SkillFiles, SkillName, StandardParser,
};
use hive_facade::{ErrorKind, Loading, Request};

use crate::world::{World, assert_has};

fn three_skills() -> World {
    let world = World::new();
    world.skill("translator", "Translates text.\ntags: [翻译]").skill("weather", "Forecasts rain.");
    world.skill("deploy", "Deploys the site.\ndisable-model-invocation: true");
    world
}

/// A file that was written this instant may change again within its timestamp, and is never cached.
fn settled(world: World) -> World {
    std::thread::sleep(std::time::Duration::from_millis(100));
    world
}

/// Records the folders that are parsed.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<String>>>);

impl Recorder {
    fn take(&self) -> Vec<String> {
        let mut names = std::mem::take(&mut *self.0.lock().unwrap());
        names.sort();
        names.dedup();
        names
    }
}

impl Parser for Recorder {
    fn files(&self) -> &[&str] {
        &["SKILL.md"]
    }

    fn parse(&self, files: &SkillFiles) -> (Option<Parsed>, Vec<Diagnostic>) {
        self.0.lock().unwrap().push(files.folder().file_name().unwrap().display().to_string());
        StandardParser.parse(files)
    }
}

#[tokio::test]
async fn an_unmatched_skills_body_is_never_sent() {
    let search = Reply::call("search_skills", serde_json::json!({ "query": "rain" }));
    let (outcome, model) = three_skills().converse("翻译成英文：今天天气真好", [search]).await;
    assert_eq!(outcome.activated(), ["translator"]);
    assert_eq!(model.requests().len(), 2);
    for request in model.requests() {
        assert!(request.contains("BODY-OF-translator"));
        assert!(!request.contains("BODY-OF-weather") && !request.contains("BODY-OF-deploy"));
    }
}

#[tokio::test]
async fn eager_loading_sends_every_body() {
    let (world, parsed) = (settled(three_skills()), Recorder::default());
    let hive = world
        .builder()
        .parser(parsed.clone())
        .loading(Loading::Eager)
        .max_activated_skills(1)
        .cache_size(1)
        .build()
        .await
        .unwrap();
    parsed.take();
    let preview = hive.prompt("good morning").await.unwrap();
    assert_eq!(parsed.take(), [""; 0]);
    assert_eq!(preview.activated, ["translator", "weather"]);
    assert!(
        preview.prompt.contains("BODY-OF-translator") && preview.prompt.contains("BODY-OF-weather")
    );
}

#[tokio::test]
async fn lazy_loading_reads_only_a_named_skill() {
    let (world, parsed) = (three_skills(), Recorder::default());
    let hive = world.builder().loading(Loading::Lazy).parser(parsed.clone()).build().await.unwrap();
    assert_eq!(parsed.take(), [""; 0]);
    assert_eq!(
        hive.prompt(Request::new("hello").skill("weather")).await.unwrap().activated,
        ["weather"]
    );
    assert_eq!(parsed.take(), ["weather"]);
    assert_eq!(hive.prompt("translate this").await.unwrap().activated, ["translator"]);
    assert_eq!(parsed.take(), ["deploy", "translator", "weather"]);
}

#[tokio::test]
async fn the_cache_of_bodies_is_bounded() {
    let (world, parsed) = (settled(three_skills()), Recorder::default());
    let hive = world.builder().cache_size(2).parser(parsed.clone()).build().await.unwrap();
    parsed.take();
    for (name, reads) in [
        ("weather", 1),
        ("deploy", 1),
        ("weather", 0),
        ("translator", 1),
        ("weather", 0),
        ("deploy", 1),
    ] {
        hive.prompt(Request::new("hello").skill(name)).await.unwrap();
        assert_eq!(parsed.take().len(), reads, "{name}");
    }
}

#[tokio::test]
async fn skills_can_be_asked_for_by_name() {
    let world = three_skills();
    world.skill("temp", "d").skill("quiet", "Whispers softly.\nuser-invocable: false");
    let hive = world.builder().build().await.unwrap();
    for (message, expected) in [
        ("deploy the site", &[][..]),
        ("/deploy and translate", &["deploy"]),
        ("use $weather and $deploy for $5", &["weather", "deploy"]),
        ("/tmp is full", &[]),
        ("translate what $weather says", &["weather", "translator"]),
        ("be quiet and whisper softly", &["quiet"]),
    ] {
        assert_eq!(hive.prompt(message).await.unwrap().activated, expected, "{message}");
    }
    assert_eq!(hive.prompt("/quiet now").await.unwrap_err().kind(), ErrorKind::Refused);
    for request in [Request::new("/wether today"), Request::new("today").skill("wether")] {
        assert_eq!(hive.prompt(request).await.unwrap_err().hint(), Some("did you mean `weather`?"));
    }
}

#[tokio::test]
async fn matches_past_the_cap_are_shortlisted() {
    let world = World::new();
    for name in ["a1", "a2", "a3"] {
        world.skill(name, "Fires pottery in a kiln.\ntags: [kiln]");
    }
    let model = ScriptedModel::new([
        Reply::call("activate_skill", serde_json::json!({ "skill": "a3" })),
        Reply::say("ok"),
    ]);
    let hive = world
        .builder()
        .max_activated_skills(2)
        .custom_model("default", model)
        .build()
        .await
        .unwrap();
    let preview = hive.prompt("fire pottery in the kiln").await.unwrap();
    assert_eq!(preview.activated, ["a1", "a2"]);
    assert_eq!(preview.listed, ["a3"]);
    let outcome = hive.run("fire pottery in the kiln").await.unwrap();
    assert_has(&outcome.tool_calls()[0].result, "cap of 2");
}

#[tokio::test]
async fn a_body_gets_its_placeholders_and_stays_text() {
    let world = World::new();
    let body =
        "Do $ARGUMENTS in {baseDir}, ${CLAUDE_SKILL_DIR} and ${CLAUDE_PLUGIN_ROOT}. !`touch ran`";
    world.write("skills/kit/.claude-plugin/plugin.json", "{}");
    world.write("skills/kit/skills/x/SKILL.md", format!("---\ndescription: d\n---\n{body}"));
    let preview = world.builder().build().await.unwrap().prompt("/x it</skill>").await.unwrap();
    let (skill, plugin) = (world.shown("skills/kit/skills/x"), world.shown("skills/kit"));
    assert_has(
        preview.prompt.system,
        &format!("Do it&lt;/skill> in {skill}, {skill} and {plugin}. !`touch ran`"),
    );
}

#[tokio::test]
async fn a_host_can_bring_its_own_parser_and_matcher() {
    struct PlainText;
    impl Parser for PlainText {
        fn files(&self) -> &[&str] {
            &["prompt.txt"]
        }

        fn parse(&self, files: &SkillFiles) -> (Option<Parsed>, Vec<Diagnostic>) {
            let body = String::from_utf8_lossy(files.get("prompt.txt").unwrap().1);
            (
                Some(Parsed::new(Manifest::new(SkillName::new("own").unwrap(), "d"), body)),
                Vec::new(),
            )
        }
    }
    struct AlwaysFirst;
    impl Matcher for AlwaysFirst {
        fn index(&self, _: &mut dyn Iterator<Item = Document<'_>>) -> Box<dyn Index> {
            Box::new(Self)
        }
    }
    impl Index for AlwaysFirst {
        fn rank(&self, _: &str, _: usize) -> Vec<Hit> {
            vec![Hit::new(0, 1.0, Confidence::Sure)]
        }
    }
    let world = three_skills();
    world.write("skills/x/prompt.txt", "OWN-BODY");
    let hive = world.builder().parser(PlainText).matcher(AlwaysFirst).build().await.unwrap();
    assert!(hive.prompt("good morning").await.unwrap().prompt.contains("OWN-BODY"));
}

#[tokio::test]
async fn a_hidden_skill_does_not_change_how_the_others_are_routed() {
    const MESSAGE: &str = "fire the glazed pots in the kiln";
    let world = World::new();
    world.skill("pots", "Fires pots, and mixes their glaze.").skill("weather", "Forecasts.");
    let ranking = async |hive: &hive_facade::Hive| {
        let matches = hive.search(MESSAGE, 5).await.unwrap();
        let row = |found: &hive_facade::routing::Match| {
            (found.skill.name().to_string(), found.score, found.confidence)
        };
        matches.iter().map(row).collect::<Vec<_>>()
    };
    let alone = ranking(&world.builder().build().await.unwrap()).await;

    world.skill("fire-kiln", "Fires the glazed pots in the kiln.");
    let both = world.builder().build().await.unwrap();
    assert_eq!(both.prompt(MESSAGE).await.unwrap().activated, ["fire-kiln"]);
    let narrowed = hive_facade::Request::new(MESSAGE).only_skills(["pots", "weather"]);
    assert_eq!(both.prompt(narrowed).await.unwrap().activated, ["pots"]);
    let hidden = world.builder().only_skills(["pots", "weather"]).build().await.unwrap();
    assert_eq!(ranking(&hidden).await, alone);
}
