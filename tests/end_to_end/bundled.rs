use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::world::World;

fn folders() -> Vec<PathBuf> {
    let root = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../skills")).unwrap();
    let folders: Vec<PathBuf> = root
        .map(|entry| entry.unwrap().path())
        .filter(|folder| !folder.ends_with("shared"))
        .collect();
    assert!(folders.len() >= 7);
    folders
}

#[test]
fn each_is_valid_and_has_chinese_tags() {
    assert_eq!(hive_facade::skills::validate(folders()).unwrap().diagnostics, []);
    let schema = jsonschema::validator_for(&hive_facade::skills::skill_json_schema()).unwrap();
    for text in
        folders().iter().filter_map(|it| std::fs::read_to_string(it.join("skill.json")).ok())
    {
        schema.validate(&serde_json::from_str(&text).unwrap()).unwrap();
    }
    assert!(
        !schema.is_valid(&json!({ "triggers": [{ "intent": "a", "params": { "n": "int" } }] }))
    );
    let listing = World::new().json(&["list"]);
    let has_chinese = |skill: &&Value| !skill["tags"].to_string().is_ascii();
    assert_eq!(
        listing["skills"].as_array().unwrap().iter().filter(has_chinese).count(),
        folders().len()
    );
}

#[test]
#[ignore = "needs agentskills, from the Python package skills-ref"]
fn each_and_a_new_one_pass_the_reference_validator() {
    let world = World::new();
    world.hive(&["new", "fresh"]).expect(0, "SKILL.md");
    for folder in folders().into_iter().chain([world.path("skills/fresh")]) {
        let output = Command::new("agentskills").arg("validate").arg(&folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[tokio::test]
async fn each_answers_to_english_and_chinese() {
    let world = World::new();
    let hive = world.builder().bundled_skills().build().await.unwrap();
    for (skill, messages) in [
        ("help", ["how do I configure hive?", "使用说明"]),
        ("list-skills", ["what skills are available?", "你有哪些技能"]),
        ("text-analyzer", ["how many words are in this file?", "统计这个文件的字数"]),
        ("json-tools", ["is this json valid?", "格式化这个 JSON"]),
        ("summarizer", ["Summarise this contract", "帮我总结一下这篇文章"]),
        ("translator", ["translate this to French", "翻译成英文：今天天气真好"]),
        ("code-reviewer", ["review my code", "审查这段代码"]),
        ("code-formatter", ["reformat this Python script with black", "格式化这段 Python 代码"]),
        ("git-commit", ["commit my staged changes", "提交暂存区的改动"]),
        ("api-tester", ["test this API endpoint", "测试一下这个接口"]),
        ("smart-assistant", ["delegate these jobs and coordinate them", "把这些任务委派出去"]),
        ("project-scaffold", ["scaffold a new Rust project", "给我搭一个项目脚手架"]),
        ("web-fetch", ["fetch this web page", "抓取这个网页的正文"]),
        ("web-search", ["search the web for rust tutorials", "联网搜索 Rust 教程"]),
        ("slides", ["make a PowerPoint from this outline", "把这份大纲做成幻灯片"]),
        ("file-manager", ["list the files in this folder", "列出文件夹里的文件"]),
        ("data-transformer", ["convert this CSV to JSONL", "筛选这个表格并按价格排序"]),
    ] {
        for message in messages {
            assert_eq!(hive.prompt(message).await.unwrap().activated, [skill], "{message}");
        }
    }
    for message in ["good morning", "help me plan a trip", "what time is it?", "今天天气怎么样"]
    {
        assert_eq!(hive.prompt(message).await.unwrap().activated, [""; 0], "{message}");
    }
}

#[test]
fn the_text_analyzer_counts_truly() {
    let world = World::new();
    let analyze = |text: &[u8]| {
        world.write("a.md", text).hive(&[
            "run",
            "count the words and estimate the reading time",
            "--file",
            "a.md",
        ])
    };
    let english =
        analyze("One cat, two cats. It's 3.5 m long!\r\n\r\n".repeat(50).as_bytes()).json();
    let figures =
        ["words", "reading_time_minutes", "sentences", "paragraphs"].map(|key| &english[key]);
    assert_eq!(figures, [&json!(400), &json!(2.0), &json!(100), &json!(50)]);
    let chinese = analyze("\u{feff}今天用Rust写代码，天气真好。".as_bytes()).json();
    assert_eq!([&chinese["words"], &chinese["characters"], &chinese["sentences"]], [11, 16, 1]);
    assert_eq!(analyze(b"").json()["words"], 0);
    analyze(b"caf\xe9").expect(1, "not UTF-8");
}

#[test]
fn the_json_tools_change_only_white_space() {
    let world = World::new();
    world
        .write("a.json", r#"{ "n": [1.10, 1e400, { }], "s": "a, \"b\": [", "名": {"x": null} }"#)
        .write("bad.json", "[1,\n NaN]");
    let run = |message, file| world.hive(&["run", message, "--file", file, "--workdir", "."]);
    run("minify this json", "a.json").expect(0, "a.min.json");
    assert_eq!(
        world.read("a.min.json"),
        "{\"n\":[1.10,1e400,{}],\"s\":\"a, \\\"b\\\": [\",\"名\":{\"x\":null}}\n"
    );
    run("minify this json", "a.json").expect(0, "a.min.json");
    world.write("a.min.json", "mine");
    run("minify this json", "a.json").expect(1, "set overwrite");
    assert_eq!(world.read("a.min.json"), "mine");
    run("格式化这个 JSON", "a.json").expect(0, "a.formatted.json");
    assert!(
        world
            .read("a.formatted.json")
            .starts_with("{\n  \"n\": [\n    1.10,\n    1e400,\n    {}\n  ],\n")
    );
    assert_eq!(run("is this json valid?", "a.json").json(), json!({ "valid": true }));
    let verdict = run("validate this json", "bad.json").json();
    assert_eq!([&verdict["line"], &verdict["column"]], [2, 2]);
    let query =
        |path| world.hive(&["run", "--intent", "query_json", "--file", "a.json", "--param", path]);
    assert_eq!(query("path=$.n[0]").json(), json!(1.1));
    world.write("a.json", "[12345678901234567890123]");
    query("path=[0]").expect(0, "12345678901234567890123");
    world.write("a.json", r#"{"名": {}}"#);
    query("path=名.y").expect(1, "nothing at `y`");
}

#[test]
fn help_needs_no_model_and_a_damaged_cache_mends_itself() {
    let world = World::new();
    let path = world.json(&["show", "help"])["path"]
        .as_str()
        .unwrap()
        .replace("SKILL.md", "scripts/guide.py");
    std::fs::write(path, "damaged").unwrap();
    world.hive(&["run", "help"]).expect(0, "hive doctor");
}
