//! What a model is told of the skills, given a message, its files and the conversation before it.

use hive_facade::models::{Message, Reply};
use hive_facade::{History, Request};
use serde_json::{Value, json};

use crate::world::{World, assert_has};

fn office() -> World {
    let world = World::new();
    world.skill("pdf", "Reads, merges and fills in PDF files.");
    world.skill("xlsx", "Edits a spreadsheet, such as an .xlsx file.");
    world.skill("pptx", "Use whenever a .pptx file, or a deck is involved in any way.");
    world.skill("markdown", "Lints Markdown.").skill("summarizer", "Summarizes a text.");
    world.skill("deploy", "Deploys.\ndisable-model-invocation: true");
    world
}

fn prompt(world: &World, args: &[&str]) -> Value {
    world.json(&[&["prompt", "--skills", "skills"], args].concat())
}

#[test]
fn every_skill_is_named_while_the_names_fit_and_the_rest_are_counted() {
    let world = office();
    let add = |numbers: std::ops::Range<usize>| {
        for number in numbers {
            world.skill(
                &format!("cloud-storage-{number}"),
                &"Stores things in a bucket. ".repeat(9),
            );
        }
    };
    add(0..55);
    for message in ["帮我做一个家庭预算表", "good morning", "do things"] {
        let shown = prompt(&world, &[message]);
        assert_eq!(shown["listed"].as_array().unwrap().len(), 60, "{shown:#}");
        assert!(shown["prompt_tokens"].as_u64().unwrap() <= 510, "{shown:#}");
        assert!(!shown["system"].as_str().unwrap().contains("deploy"));
    }
    add(55..200);
    let system = prompt(&world, &["帮我做一个家庭预算表"])["system"].to_string();
    assert_has(system, r"There are 205 more skills.\nSearch for skills in English.");
    let system = prompt(&world, &["merge these PDF files"])["system"].to_string();
    assert!(system.contains(" more skills.") && !system.contains("in English"), "{system}");
}

#[test]
fn a_file_counts_by_its_type() {
    let world = office();
    for (message, file, activated) in [
        ("what does this say?", "a.PDF", json!(["pdf"])),
        ("summarise this", "a.pdf", json!(["summarizer", "pdf"])),
        ("加一行房租", "b.xls", json!(["xlsx"])),
        ("what does this say? Do not use pdf", "a.pdf", json!([])),
        ("what does this say?", "c.md", json!([])),
    ] {
        let shown = prompt(world.write(file, "x"), &[message, "--file", file]);
        assert_eq!(shown["activated"], activated, "{message}");
    }
    assert_has(
        prompt(&world, &["what is this?", "--file", "c.md"])["system"].to_string(),
        "- markdown: ",
    );
}

#[test]
fn a_preview_refuses_the_files_that_a_run_would() {
    let world = office();
    world.hive(&["prompt", "hi", "--file", "gone.pdf"]).expect(2, "cannot copy gone.pdf");
    world.hive(&["prompt", "hi", "--file", "skills"]).expect(2, "not a regular file");
}

#[tokio::test]
async fn a_follow_up_is_routed_with_the_conversation() {
    let world = office();
    let hive = world.builder().build().await.unwrap();
    let after = async |earlier: &str, message: &str| {
        let mut history = History::default();
        history.messages =
            vec![Message::User(earlier.into()), Message::Assistant(Reply::say("Done."))];
        json!(hive.prompt(Request::new(message).history(history)).await.unwrap().activated)
    };
    assert_eq!(after("edit my spreadsheet", "now add a row").await, json!(["xlsx"]));
    assert_eq!(after("edit my spreadsheet", "merge two PDFs").await, json!(["pdf"]));
    assert_eq!(after("edit my spreadsheet", "add a row, don't use xlsx").await, json!([]));
    assert_eq!(after("good morning", "now add a row").await, json!([]));

    let bench = hive.workbench("edit my spreadsheet").await.unwrap();
    bench.route("Go on, but stop using xlsx.").await.unwrap();
    assert!(!bench.instructions().contains("xlsx"));
    let mut history = History::default();
    history.messages =
        ["merge these PDFs", "do not use pdf"].map(|text| Message::User(text.into())).into();
    assert_eq!(
        hive.prompt(Request::new("go on").history(history)).await.unwrap().activated,
        [""; 0]
    );
}

#[test]
fn an_installed_skill_goes_before_a_bundled_one_for_the_same_job() {
    let world = office();
    let shown = world.json(&["prompt", "Create a PowerPoint deck on Q3"]);
    assert_eq!((&shown["activated"], &shown["listed"][0]), (&json!(["pptx"]), &json!("slides")));
    assert_eq!(world.json(&["prompt", "做一份幻灯片"])["activated"], json!(["pptx"]));
    // It may mean the format, which is also what `slides` writes, so the model decides.
    let shown = world.json(&["prompt", "做一份幻灯片，不要用 pptx"]);
    assert_eq!((&shown["activated"], &shown["listed"][0]), (&json!([]), &json!("slides")));
    assert!(!shown["listed"].as_array().unwrap().contains(&json!("pptx")));
    world.skill("figma", "Translates a Figma design into components, with their styles.");
    assert_eq!(
        world.json(&["prompt", "translate this into French"])["activated"],
        json!(["translator"])
    );
}
