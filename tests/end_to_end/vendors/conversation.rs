//! The main job, against every vendor.

use hive_facade::tools::{FnTool, ToolReply, ToolSpec};
use hive_facade::{Builder, Ending, History, Hive, Outcome, Request};
use serde_json::{Value, json};

use super::server::{MODELS, Seen, Step, Vendor, run};
use crate::media::{PDF, png};
use crate::serving::{ADMIN, Served};
use crate::world::{World, assert_has};

fn world() -> World {
    let world = World::new();
    let intent = json!({ "intent": "tune", "script": "tune.sh", "params": { "note": "string" } });
    world
        .skill("pots", "Fires clay.")
        .write("skills/pots/go.sh", "echo \"fired-$1\"; cp \"$(dirname \"$0\")/pot.png\" .")
        .write("skills/pots/pot.png", png(30, 20))
        .skill("music", "Tunes pianos.")
        .write("skills/music/tune.sh", "echo '\"tuned\"'")
        .write("skills/music/skill.json", json!({ "triggers": [intent] }).to_string())
        .write("photo.png", png(8, 9))
        .write("form.pdf", PDF);
    world
}

/// With a tool whose name Anthropic has for one of its own, and whose schema no vendor takes as it is.
fn builder(world: &World, vendor: &Vendor) -> Builder {
    let branch =
        |name: &str| json!({ "properties": { name: { "type": "array" } }, "required": [name] });
    let spec =
        ToolSpec::new("web_search", "", json!({ "anyOf": [branch("words"), branch("urls")] }));
    let tool = FnTool::new(spec, |_| async { Ok(ToolReply::success("")) });
    world.builder().tool(tool).model("default", vendor.spec()).resilience(|it| it.retries = 0)
}

struct Chat<'a> {
    hive: Hive,
    vendor: &'a Vendor,
    is_streamed: bool,
    stored: String,
}

impl Chat<'_> {
    async fn turn(&mut self, request: Request, steps: impl IntoIterator<Item = Step>) -> Outcome {
        self.vendor.script(steps.into_iter().chain([Step::say("好的, done.")]));
        let request = request.history(serde_json::from_str(&self.stored).unwrap());
        let outcome = run(&self.hive, request, self.is_streamed).await.unwrap();
        assert_eq!(self.vendor.refusals(), [""; 0]);
        assert_eq!(outcome.text(), "好的, done.");
        assert!(outcome.tool_calls().iter().all(|call| !call.failed), "{:?}", outcome.tool_calls());
        self.stored = json!(outcome.history()).to_string();
        outcome
    }
}

/// How many requests do not start with the whole of the one before.
fn breaks(seen: &[Seen]) -> usize {
    seen.windows(2).filter(|pair| !pair[1].prefix.starts_with(&pair[0].prefix)).count()
}

fn search() -> Step {
    Step::call("web_search", json!({ "words": [] }))
}

async fn hold_a_conversation(position: usize, is_streamed: bool) {
    let (world, model) = (world(), MODELS[position].0);
    println!("{model}");
    let vendor = Vendor::start(MODELS[position]).await;
    let spare = Vendor::start(MODELS[(position + 1) % MODELS.len()]).await;
    let builder =
        builder(&world, &vendor).model("spare", spare.spec()).fallback("default", "spare");
    let hive = builder.clone().build().await.unwrap();
    let mut chat =
        Chat { hive, vendor: &vendor, is_streamed, stored: json!(History::default()).to_string() };

    let usage = chat.turn("good morning".into(), []).await.usage();
    let cached = if model.starts_with("ollama") { 0 } else { 8 };
    assert_eq!(
        (usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens),
        (10, cached, 5)
    );

    let fire = |what: &str| json!({ "skill": "pots", "script": "go.sh", "args": [what] });
    let steps = [
        Step::call("activate_skill", json!({ "skill": "pots" })),
        Step::call("run_script", fire("cup")).and_call("run_script", fire("jug")),
        Step::call("read_file", json!({ "path": "pot.png" })),
    ];
    chat.turn("do the job".into(), steps).await;
    let Seen { results, images, .. } = vendor.last();
    assert!(results[1].contains("fired-cup") && results[2].contains("fired-jug"), "{results:?}");
    assert_eq!(images, [(30, 20)]);

    let tune = json!({ "skill": "music", "intent": "tune", "params": { "note": "A" } });
    let outcome = chat.turn("tune my piano".into(), [Step::call("run_intent", tune)]).await;
    assert_eq!((outcome.activated().len(), &*outcome.tool_calls()[0].result), (2, "tuned"));

    chat.hive = builder.build().await.unwrap();
    let request =
        Request::new("and these?").file(world.path("photo.png")).file(world.path("form.pdf"));
    chat.turn(request, [search()]).await;
    let last = vendor.last();
    let takes_documents = !["deepseek", "groq", "ollama"].iter().any(|it| model.starts_with(it));
    assert_eq!((last.images, last.documents), (vec![(30, 20), (8, 9)], takes_documents.into()));
    assert_eq!(last.body.to_string().contains("cannot see PDFs"), !takes_documents);
    assert_eq!(breaks(&vendor.seen()), 1);
    let reasons =
        !["groq", "openai:gpt-4o", "bedrock:mistral"].iter().any(|it| model.starts_with(it));
    assert_eq!(last.thoughts >= 4, reasons, "{}", last.thoughts);

    spare.script([search()]);
    chat.turn("once more".into(), [search(), Step::outage()]).await;
    assert_eq!((spare.refusals(), spare.last().results.len()), (vec![], 7));
    assert_eq!(breaks(&vendor.seen()), 1);

    chat.turn(Request::new("in short").context_tokens(1000), [search()]).await;
    chat.turn("thanks".into(), []).await;
    let sent = vendor.last().body.to_string();
    let counts =
        ["good morning", "BODY-OF-pots", "BODY-OF-music"].map(|it| sent.matches(it).count());
    assert_eq!((counts, breaks(&vendor.seen())), ([0, 1, 1], 2));

    world.write("skills/pots/SKILL.md", "---\ndescription: Fires clay.\n---\nEDITED.");
    chat.hive.reload().await.unwrap();
    chat.turn("go on".into(), [search()]).await;
    assert_has(vendor.last().body.to_string(), "EDITED");
    assert_eq!(breaks(&vendor.seen()), 3);
}

#[tokio::test]
async fn every_vendor_holds_a_conversation() {
    for position in 0..MODELS.len() {
        hold_a_conversation(position, false).await;
    }
}

#[tokio::test]
async fn every_vendor_holds_a_streamed_conversation() {
    for position in 0..MODELS.len() {
        hold_a_conversation(position, true).await;
    }
}

#[tokio::test]
async fn a_version_1_history_goes_on_with_every_vendor() {
    let mut stored: Value =
        serde_json::from_str(include_str!("../../samples/1/conversation.json")).unwrap();
    let old_reasoning = json!([{ "ThoughtSignature": "old" }, { "ReasoningContent": "old" }]);
    stored["messages"][1]["assistant"]["provider_state"] =
        json!({ "anthropic": old_reasoning, "gemini": old_reasoning });
    let before: History = serde_json::from_value(stored.clone()).unwrap();
    let world = world();
    for model in MODELS {
        let vendor = Vendor::start(model).await;
        let hive = builder(&world, &vendor).build().await.unwrap();
        let mut chat =
            Chat { hive, vendor: &vendor, is_streamed: false, stored: stored.to_string() };
        chat.turn("go on".into(), [search()]).await;
        let outcome = chat.turn("and on".into(), []).await;
        assert!(outcome.history().unwrap().messages.starts_with(&before.messages));
        assert_has(vendor.last().body.to_string(), "BODY-OF-pots");
        assert_eq!(breaks(&vendor.seen()), 0, "{model:?}");
    }
}

#[tokio::test]
async fn a_call_that_was_cut_short_is_not_run() {
    let world = world();
    let mut cut = Step::call("write_file", json!({ "path": "a.txt", "content": "The first ha" }));
    cut.is_cut = true;
    for (model, is_streamed) in MODELS.into_iter().flat_map(|model| [(model, false), (model, true)])
    {
        let vendor = Vendor::start(model).await;
        let hive = builder(&world, &vendor).build().await.unwrap();
        vendor.script(vec![cut.clone(); 3]);
        let outcome = run(&hive, "/pots go".into(), is_streamed).await.unwrap();
        assert_eq!(
            (outcome.ending(), outcome.files().len(), vendor.seen().len()),
            (Ending::CutShort, 0, 3)
        );
        assert_has(&vendor.last().results[0], "was not run");
        assert_eq!(vendor.refusals(), [""; 0], "{model:?}");
    }
}

#[tokio::test]
async fn reasoning_that_is_refused_all_the_same_is_left_out_from_then_on() {
    let (world, vendor) = (world(), Vendor::start(MODELS[2]).await);
    let hive = builder(&world, &vendor).build().await.unwrap();
    let first = hive.run(Request::new("hello").history(History::default())).await.unwrap();
    // As for a conversation that moves to another account's key.
    let stored = json!(first.history()).to_string().replace(&vendor.last().signature, "foreign");
    let mut history: History = serde_json::from_str(&stored).unwrap();
    for _ in 0..3 {
        history = hive
            .run(Request::new("again").history(history))
            .await
            .unwrap()
            .history()
            .unwrap()
            .clone();
    }
    assert_eq!((vendor.refusals().len(), vendor.last().thoughts), (1, 2));
}

#[tokio::test]
async fn an_edited_reply_is_sent_as_it_was_edited() {
    let world = world();
    for model in MODELS {
        let vendor = Vendor::start(model).await;
        let hive = builder(&world, &vendor).build().await.unwrap();
        vendor.script([Step::say("a secret")]);
        let first = hive.run(Request::new("hello").history(History::default())).await.unwrap();
        let mut stored = json!(first.history());
        stored["messages"][1]["assistant"]["text"] = "removed".into();
        hive.run(Request::new("again").history(serde_json::from_value(stored).unwrap()))
            .await
            .unwrap();
        let sent = vendor.last().body.to_string();
        assert!(
            sent.contains("removed") && !sent.contains("cret") && vendor.refusals().is_empty(),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn a_gateway_clients_conversation_suits_every_vendor() {
    let world = world();
    for model in &MODELS[..6] {
        let vendor = Vendor::start(*model).await;
        let mut command =
            world.serve_command(ADMIN, &["--model", model.0, "--base-url", &vendor.url]);
        let server = Served::from(command.env("AWS_BEARER_TOKEN_BEDROCK", "dummy"));
        let ask = |messages: &[Value]| {
            let tools = json!([{ "type": "function", "function": { "name": "look" } }]);
            server.expect(
                200,
                ADMIN,
                "POST /v1/chat/completions",
                &json!({ "messages": messages, "tools": tools }),
            )
        };
        let said = |role, content| json!({ "role": role, "content": content });
        let mut messages = vec![
            said("assistant", "Welcome"),
            said("user", "hi"),
            said("assistant", ""),
            said("user", "well?"),
        ];
        vendor.script([
            Step::call("activate_skill", json!({ "skill": "pots" })),
            Step::call("look", json!({})),
        ]);
        let call = ask(&messages)["choices"][0]["message"].take();
        let result =
            json!({ "role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "" });
        messages.extend([call, result]);
        assert_eq!(ask(&messages)["choices"][0]["message"]["content"], "Done");
        assert_eq!(breaks(&vendor.seen()), 1, "{model:?}");
        messages.push(said("user", "and now?"));
        assert_eq!(ask(&messages)["choices"][0]["message"]["content"], "Done");
        assert_eq!(vendor.refusals(), [""; 0], "{model:?}");
    }
}
