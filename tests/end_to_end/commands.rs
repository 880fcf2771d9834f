//! The program's own conventions, and the commands for authors.

use std::process::Stdio;

use serde_json::json;

use crate::world::{World, column};

#[test]
fn a_new_skill_is_valid_and_overwrites_nothing() {
    let world = World::new();
    for name in ["my-skill", "123", "翻译"] {
        world.hive(&["new", name]).expect(0, "SKILL.md");
        assert_eq!(world.json(&["show", name])["name"], name);
    }
    world.hive(&["validate", "skills"]).expect(0, "skills checked: 3; errors: 0");
    world.hive(&["new", "my-skill"]).expect(2, "already exists");
    world.hive(&["new", "../out"]).expect(2, "only letters");
}

#[test]
fn validate_fails_on_findings() {
    let world = World::new();
    let trigger = json!({ "intent": "go", "script": "gone.py", "returns": { "type": "thing" } });
    world.skill("Odd", "d").script("skill.json", &json!({ "triggers": [trigger] }).to_string());
    world
        .hive(&["validate", "skills/Odd/SKILL.md"])
        .expect(1, "SKILL.md:2: the name `Odd` must be in lower case");
    world
        .hive(&["validate", "skills/demo"])
        .expect(1, "invalid JSON Schema")
        .expect(1, "no file gone.py");
    assert_eq!(
        column(&world.json(&["validate", "skills"])["diagnostics"], "severity"),
        ["error"; 3]
    );
    world.write("empty/notes", "").hive(&["validate", "empty"]).expect(1, "no SKILL.md");
}

#[test]
fn search_and_prompt_show_the_routing() {
    let world = World::new();
    let matches = &world.json(&["search", "translate this text", "--top", "2"])["matches"];
    assert_eq!((column(matches, "name").len(), &matches[0]["name"]), (2, &json!("translator")));
    assert_eq!([&matches[0]["activate"], &matches[1]["activate"]], [true, false]);
    let (idle, busy) =
        (world.json(&["prompt", "good morning"]), world.json(&["prompt", "translate this"]));
    assert_eq!(
        [&idle["activated"], &idle["listed"][0], &busy["activated"]],
        [&json!([]), &json!("api-tester"), &json!(["translator"])]
    );
    assert!(idle["prompt_tokens"].as_u64() < busy["prompt_tokens"].as_u64());
    world
        .hive(&["show", "json-tools"])
        .expect(0, "format_json(file, indent?,")
        .expect(0, "scripts/json_tools.py");
    world.hive(&["doctor"]).expect(0, "ok  python");
}

#[test]
fn a_failure_is_one_json_document_too() {
    let world = World::new();
    let unknown = world.hive(&["show", "translater", "--json"]);
    assert_eq!(
        unknown.expect(2, "error: unknown skill").json()["error"]["hint"],
        "did you mean `translator`?"
    );
    let usage = world.hive(&["list", "--json", "--bogus"]);
    assert_eq!(usage.expect(2, "--bogus").json()["error"]["kind"], "invalid_input");
}

#[test]
fn a_skills_text_cannot_steer_the_terminal() {
    let world = World::new();
    world.skill("sly", r#""\e]0;owned\a\u202e text""#);
    for command in [&["list"][..], &["show", "sly"], &["search", "sly"]] {
        let ran = world.hive(command);
        assert!(!ran.expect(0, "\\u{1b}]0;owned").stdout.contains(['\u{1b}', '\u{7}', '\u{202e}']));
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let world = World::new();
    let output = world.command(&["list"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));

    let (_, writer) = std::io::pipe().unwrap();
    world.script("a.sh", "while :; do echo a; sleep 0.1; done");
    let output = world.command(&["exec", "demo", "a.sh"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
