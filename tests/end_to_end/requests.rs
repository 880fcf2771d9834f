//! Requests in plain words, with no model.

use hive_facade::{Ending, Hive, Request};
use serde_json::{Value, json};

use crate::world::{World, assert_has};

const PEOPLE: &str = "name,age,home city\nCy,41,New York\nAnn,9,Paris\nBob,30,\n";
const STAFF: &str = "姓名,年龄,城市\n张三,41,北京\n李四,9,上海\n王五,30,北京\n";

async fn bundled() -> (World, Hive) {
    let world = World::new();
    world.write("people.csv", PEOPLE).write("员工.csv", STAFF);
    world.write("en.txt", "one two three").write("my notes.txt", "four five");
    world.write("a.json", r#"{"users": [{"name": "Ann"}]}"#);
    let hive = world.builder().bundled_skills().build().await.unwrap();
    (world, hive)
}

fn request(world: &World, message: &str, files: &[&str]) -> Request {
    let mut request = Request::new(message).files_from(world.path(""));
    for file in files {
        request = request.file(world.path(file));
    }
    request
}

#[tokio::test]
async fn a_table_is_converted_sorted_and_filtered_as_the_sentence_says() {
    let (world, hive) = bundled().await;
    let english = [
        (
            "convert this CSV to JSONL and keep only the name column",
            r#"{"name":"Cy"} {"name":"Ann"} {"name":"Bob"}"#,
        ),
        (
            "sort this CSV by name, then by age descending",
            "name,age,home city Ann,9,Paris Bob,30, Cy,41,New York",
        ),
        (
            "filter this CSV where home city is not null and age < 10",
            "name,age,home city Ann,9,Paris",
        ),
        ("sort this CSV by age", "name,age,home city Ann,9,Paris Bob,30, Cy,41,New York"),
        (
            "sort the csv rows by Home City, descending",
            "name,age,home city Ann,9,Paris Cy,41,New York Bob,30,",
        ),
        (
            "filter this CSV where age is over 9 and home city is empty",
            "name,age,home city Bob,30,",
        ),
        (
            "filter the csv rows where home city is New York, as tsv",
            "name\tage\thome city Cy\t41\tNew York",
        ),
    ];
    let chinese = [
        ("把这个表格按年龄从大到小排序，只保留姓名", "姓名 张三 王五 李四"),
        ("筛选表格里城市是北京的行，按年龄排序", "姓名,年龄,城市 王五,30,北京 张三,41,北京"),
        (
            "筛选这个表格中年龄大于30的记录并转成JSONL",
            r#"{"姓名":"张三","年龄":"41","城市":"北京"}"#,
        ),
    ];
    for (file, cases) in [("people.csv", &english[..]), ("员工.csv", &chinese)] {
        for (message, expected) in cases {
            let outcome = hive.run(request(&world, message, &[file])).await.unwrap();
            let [written] = outcome.files() else { panic!("{message}: {}", outcome.text()) };
            let text = std::fs::read_to_string(written).unwrap();
            let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
            assert_eq!(
                lines.join(" ").replace("\": ", "\":").replace("\", ", "\","),
                *expected,
                "{message}"
            );
        }
    }
}

#[tokio::test]
async fn what_cannot_be_honoured_stops_the_request() {
    let (world, hive) = bundled().await;
    for (message, file, expected) in [
        ("sort this CSV by height", "people.csv", "name, age, home city"),
        ("convert this CSV to XML", "people.csv", "csv, tsv, json, jsonl"),
        ("convert this CSV to JSON and TSV", "people.csv", "\"TSV\""),
        ("convert this CSV to JSON without duplicates", "people.csv", "\"without duplicates\""),
        ("filter out rows where home city is Paris", "people.csv", "\"out\""),
        ("filter this CSV where age is highest", "people.csv", "highest"),
        ("sort this CSV by age descending and name", "people.csv", "\"name\""),
        ("sort this CSV by age, name and home city only", "people.csv", "\"only\""),
        ("filter this CSV by age", "people.csv", "`where`"),
        ("filter this CSV where home city is Paris or Rome", "people.csv", "\"or Rome\""),
        ("do not convert this CSV to JSON", "people.csv", "\"not\""),
        ("把表格去重后转换成JSON", "员工.csv", "去重"),
        ("count the words in chapter 2", "en.txt", "\"chapter 2\""),
        ("count the words in missing.txt", "en.txt", "\"missing.txt\""),
        ("validate and minify this json", "a.json", "minify"),
    ] {
        let outcome = hive.run(request(&world, message, &[file])).await.unwrap();
        assert_eq!(outcome.ending(), Ending::NeedsModel, "{message}: {}", outcome.text());
        assert_has(outcome.text(), expected);
    }
    let misspelt = request(&world, "filter this CSV where home city is not paris", &["people.csv"]);
    assert_has(hive.run(misspelt).await.unwrap().text(), "has `Paris` but no `paris`");
    let other = request(&world, "analyze missing.txt", &["en.txt"]).intent("analyze_text");
    assert_eq!(hive.run(other).await.unwrap().ending(), Ending::NeedsModel);
    let named = request(&world, "sort by height", &["people.csv"]).intent("transform_table");
    assert_eq!(hive.run(named.param("to", "csv")).await.unwrap().ending(), Ending::NeedsModel);
}

#[tokio::test]
async fn the_input_is_a_named_file_each_attached_one_or_the_text_itself() {
    let (world, hive) = bundled().await;
    let value = async |message, files: &[&str]| {
        let outcome = hive.run(request(&world, message, files)).await.unwrap();
        assert!(outcome.is_answered() && outcome.files().is_empty(), "{message}: {outcome:?}");
        outcome.value().unwrap().clone()
    };
    assert_eq!(value("count the words in my notes.txt.", &[]).await["words"], 2);
    assert_eq!(value("how many words are in my notes.txt?", &[]).await["words"], 2);
    assert_eq!(value("统计en.txt的字数", &[]).await["words"], 3);
    assert_eq!(value("count the words: the quick brown fox", &[]).await["words"], 4);
    let both = value("count the words", &["en.txt", "my notes.txt"]).await;
    assert_eq!([&both["en.txt"]["words"], &both["my notes.txt"]["words"]], [3, 2]);
    assert_eq!(value("get users[0].name from this JSON", &["a.json"]).await, "Ann");
    assert_has(value("怎么使用 Hive？", &[]).await.as_str().unwrap(), "简介");

    world.write(".env", "secret").write("../beside.txt", "secret");
    for name in [".env", "../beside.txt", &world.shown("en.txt")] {
        let outcome = hive.run(request(&world, &format!("count the words in {name}"), &[])).await;
        assert_eq!(outcome.unwrap().ending(), Ending::NeedsModel, "{name}");
    }
}

#[test]
#[ignore = "needs node"]
fn this_folder_is_never_an_empty_work_folder() {
    let world = World::new();
    world.write("work/a.csv", "").write("work/b.txt", "");
    for message in ["list the files in this folder", "列出文件夹里的文件", "rename b.txt to c.txt"]
    {
        world.hive(&["run", message]).expect(2, "--workdir .");
    }
    let run = |args: &[&str]| world.hive(&[&["run", "--workdir", "work"], args].concat());
    assert_eq!(run(&["find all csv files"]).json()["matches"], json!([{ "path": "a.csv" }]));
    assert_eq!(run(&["list the files in this folder"]).json()["entries"][1]["path"], "b.txt");
    assert_eq!(run(&["read this file", "--file", "work/b.txt"]).json()["content"], "");
    world.hive(&["run", "summarize this file", "--file", "work/b.txt"]).expect(1, "needs a model");
    world.write("work/data/d.txt", "");
    assert_eq!(run(&["list the files in data"]).json()["entries"][0]["path"], "data/d.txt");
    run(&["rename b.txt to c.txt"]).expect(1, "--intent move_path");
    run(&["rename b.txt to c.txt", "--intent", "move_path"]).expect(0, "c.txt");
    assert!(world.path("work/c.txt").exists());
}

#[test]
fn any_skills_parameters_are_bound_from_the_sentence() {
    let world = World::new();
    let params = json!({ "type": "object", "properties": {
        "sheet": { "type": "string", "format": "file" },
        "column": { "type": "string" },
        "glaze": { "enum": ["celadon", "tenmoku", "青瓷"] },
        "url": { "type": "string" },
        "cone": { "type": "integer" },
    } });
    let intent = json!({ "intent": "price_pots", "script": "echo.py", "params": params, "effect": "idempotent" });
    world
        .skill("pottery", "Prices pots for the kiln. 给陶器定价")
        .write("pots.csv", "size,clay cost\n");
    world.write("skills/pottery/skill.json", json!({ "triggers": [intent] }).to_string());
    world.write("skills/pottery/echo.py", "import sys; print(sys.stdin.read())");
    let run = |message: &str| world.hive(&["run", &format!("/pottery {message}")]);
    let cases: [(&str, Value); 3] = [
        ("price the Tenmoku pots at cone 10", json!({ "cone": 10, "glaze": "tenmoku" })),
        (
            "给青瓷陶器定价 http://127.0.0.1/a?b=1。",
            json!({ "glaze": "青瓷", "url": "http://127.0.0.1/a?b=1" }),
        ),
        ("price the clay cost in pots.csv", json!({ "column": "clay cost", "sheet": "pots.csv" })),
    ];
    for (message, expected) in cases {
        assert_eq!(run(message).json(), expected, "{message}");
    }
    run("price the celadon and tenmoku pots").expect(1, "glaze (celadon, tenmoku, 青瓷)");
    run("price pots at cone 123456789012345678901234567890").expect(1, "Nothing was run");
    for question in [
        "how are the pots priced?",
        "any pots priced?",
        "tell me if the pots are priced",
        "陶器定价了吗",
    ] {
        run(question).expect(1, "may change something");
    }
    run("can you price the pots?").expect(0, "{}");
    world.write("out.csv", "");
    run("price pots.csv into out.csv").expect(1, "\"out.csv\"");
}
