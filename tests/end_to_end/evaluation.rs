//! `hive eval` and `hive search --explain`.

use serde_json::json;

use crate::providers;
use crate::world::{Ran, World, column};

const CASES: &str = r#"{"query": "translate this text", "expect": ["translator"], "source": "ignored"}
{"query": "rain forecast for the kiln", "expect": ["pottery"]}

{"query": "怎么办", "expect": ["weather"]}
{"query": "good morning", "expect": []}
{"query": "the weather forecast was wrong", "expect": []}
"#;

fn world() -> World {
    let world = World::new();
    world.skill("translator", "Translates text.\ntags: [翻译]").skill("weather", "Forecasts rain.");
    world.skill("pottery", "Fires clay in a kiln.\nexamples: [glaze my mug]");
    world.skill("deploy", "Deploys.\ndisable-model-invocation: true").write("cases.jsonl", CASES);
    world
}

#[test]
fn eval_reports_figures_cases_and_confusions() {
    let world = world();
    let report = world.json(&["eval", "cases.jsonl", "--skills", "skills"]);
    for (figure, expected) in [
        ("with_skill", 3.0),
        ("hit_at_1", 1.0 / 3.0),
        ("recall_at_5", 2.0 / 3.0),
        ("mrr", 0.5),
        ("right_activated", 1.0 / 3.0),
        ("right_offered", 1.0),
        ("false_activations", 0.5),
    ] {
        assert!((report[figure].as_f64().unwrap() - expected).abs() < 1e-9, "{figure}: {report:#}");
    }
    let prompt = world.json(&["prompt", "rain forecast for the kiln", "--skills", "skills"]);
    let second = &report["cases"][1];
    assert_eq!(second["ranked"], json!(["weather", "pottery"]));
    for field in ["activated", "listed", "prompt_tokens"] {
        assert_eq!(second[field], prompt[field]);
    }
    let pairs = report["confusions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["expected"], it["got"]]));
    assert_eq!(
        pairs.collect::<Vec<_>>(),
        [json!(["pottery", "weather"]), json!(["weather", null]), json!([null, "weather"])]
    );
    world
        .hive(&["eval", "cases.jsonl", "--skills", "skills"])
        .expect(0, "wanted pottery, got weather");
}

#[test]
fn a_threshold_fails_the_job() {
    let world = world();
    world.write("idle.jsonl", r#"{"query": "hello", "expect": []}"#);
    for (file, flag, value, code, said) in [
        ("cases.jsonl", "--min-hit", "0.3", 0, "33.3%"),
        ("cases.jsonl", "--min-hit", "34%", 1, "--min-hit is 0.34, and the figure is 0.3333"),
        ("cases.jsonl", "--min-mrr", "0.5", 0, "0.500"),
        ("cases.jsonl", "--max-false", "5%", 1, "--max-false"),
        ("cases.jsonl", "--min-hit", "80", 2, "such as 80%"),
        ("idle.jsonl", "--min-recall", "0.1", 1, "no case measures it"),
    ] {
        world.hive(&["eval", file, "--skills", "skills", flag, value]).expect(code, said);
    }
}

#[test]
fn a_file_of_cases_is_read_as_saved_or_refused_by_line() {
    let world = world();
    let eval = |bytes: &[u8]| {
        world.write("x.jsonl", bytes).hive(&["eval", "x.jsonl", "--skills", "skills"])
    };
    let windows = format!("\u{feff}{}", CASES.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(eval(&utf16).stdout, eval(CASES.as_bytes()).stdout);
    for (text, code, said) in [
        ("\n", 2, "holds no cases"),
        ("\n{\"query\": \"a\", \"want\": []}", 2, "x.jsonl:2: there is no `expect`"),
        ("{“query”: “a”}", 2, "curly quotes"),
        (r#"{"query": "a", "expect": ["wether"]}"#, 0, "did you mean `weather`?"),
        (r#"{"query": "/wether", "expect": []}"#, 0, "case 1 would be refused"),
    ] {
        eval(text.as_bytes()).expect(code, said);
    }
}

const TRIGGERS: &str = r#"[
  {"query": "fire clay in my kiln", "should_trigger": true},
  {"query": "make me a teapot", "should_trigger": true},
  {"query": "translate this text", "should_trigger": false},
  {"query": "who sells a kiln for clay", "should_trigger": false}
]"#;

#[test]
fn should_trigger_speaks_of_one_skill() {
    let world = world();
    world.write("t.json", TRIGGERS).write("skills/pottery/evals/t.json", TRIGGERS);
    let report = world.json(&["eval", "t.json", "--skill", "pottery"]);
    assert_eq!(report["cases"][2]["activated"], json!(["translator"]));
    assert_eq!([&report["right_activated"], &report["false_activations"]], [0.5, 0.5]);
    let ran = world.hive(&["eval", "skills/pottery/evals/t.json"]);
    ran.expect(0, "only listed  make me a teapot").expect(0, "triggered  who sells");
    world.hive(&["eval", "t.json"]).expect(2, "--skill NAME");
    world.hive(&["eval", "t.json", "--skill", "potery"]).expect(2, "did you mean `pottery`");

    for (text, code, said) in [
        (r#"{"should_trigger": ["fire clay"], "should_not_trigger": ["hello"]}"#, 0, "100.0%"),
        ("{\n\"evals\": [{\"prompt\": \"fire clay\", \"should_trigger\": true}]}", 0, "100.0%"),
        (r#"{"evals": [{"prompt": "a", "expected_output": "b"}]}"#, 2, "`hive test` runs"),
        (r#"[{"query": "a", "should_trigger": true}, {"query": "b"}]"#, 2, "case 2"),
    ] {
        world
            .write("t.json", text)
            .hive(&["eval", "t.json", "--skill", "pottery"])
            .expect(code, said);
    }
}

#[tokio::test]
async fn a_model_activates_what_routing_only_lists_and_runs_nothing() {
    let world = world();
    world.write("t.json", TRIGGERS).write("skills/pottery/fire.sh", "echo fired");
    let model = providers::chat(|body| {
        let tools = body["tools"].as_array().unwrap().iter().map(|it| &it["function"]["name"]);
        assert_eq!(tools.collect::<Vec<_>>(), ["search_skills", "activate_skill"]);
        match &body["messages"].as_array().unwrap()[..] {
            [_, user] if user["content"] == "make me a teapot" => {
                providers::tool_call("activate_skill", &json!({ "skill": "pottery" }))
            }
            _ => json!({ "content": "Done." }),
        }
    })
    .await;
    let flags = ["eval", "t.json", "--skill", "pottery", "--min-activated", "1"];
    let unasked = Ran::from(world.command(&flags).env("HIVE_MODEL", "openai:m"));
    unasked.expect(1, "the figure is 0.5");
    let report =
        world.json(&[&flags[..], &["--model", "openai:m", "--base-url", &model.uri()]].concat());
    assert_eq!([&report["right_activated"], &report["right_activated_with_model"]], [0.5, 1.0]);
}

#[tokio::test]
async fn a_models_examples_find_a_skill_until_its_description_changes() {
    let world = world();
    let model = providers::chat(|body| {
        assert!(body["tools"].is_null() && !body.to_string().contains("BODY-OF"));
        let is_chinese = body["messages"][0].to_string().contains("Chinese");
        json!({ "content": if is_chinese { "1. 烧一个茶壶" } else { "Here they are:\n- \"Make a teapot\"\n2. 3D print S3\nEnjoy!" } })
    })
    .await;
    let found = |query| world.json(&["search", query, "--skills", "skills"])["matches"].clone();
    assert_eq!(found("teapot"), json!([]));
    let write = [
        "examples",
        "pottery",
        "--skills",
        "skills",
        "--model",
        "openai:m",
        "--base-url",
        &model.uri(),
    ];
    assert_eq!(
        world.json(&write)["skills"][0]["requests"],
        json!(["Make a teapot", "3D print S3", "烧一个茶壶"])
    );
    for query in ["teapot", "茶壶"] {
        assert_eq!(column(&found(query), "name"), ["pottery"]);
    }
    let rest = world.json(&[&write[..1], &write[2..]].concat());
    assert_eq!(column(&rest["skills"], "skill"), ["translator", "weather"]);
    world.skill("pottery", "Sells clay.");
    assert!(!column(&found("teapot"), "name").contains(&"pottery"));
}

#[test]
fn search_explains_why_a_skill_triggers_or_not() {
    let world = world();
    let args =
        ["search", "glaze pottery with cobalt", "--skills", "skills", "--explain", "--skill"];
    let found = world.json(&[&args[..], &["weather"]].concat());
    assert_eq!(column(&found["matches"], "name"), ["pottery", "weather"]);
    let explanation = &found["matches"][0]["explanation"];
    assert_eq!(column(&explanation["reasons"], "text"), ["pottery", "glaze"]);
    assert_eq!(column(&explanation["reasons"], "field"), ["name", "examples"]);
    assert_eq!(explanation["missing"], json!(["cobalt"]));
    let ran = world.hive(&[&args[..], &["weather"]].concat());
    ran.expect(0, "rank 1; activated").expect(0, "unranked; not activated, which takes");
    world.hive(&[&args[..], &["deploy"]].concat()).expect(1, "routing does not pick `deploy`");
}

#[tokio::test]
async fn odd_queries_get_a_sensible_answer() {
    let world = world();
    let hive = world.builder().build().await.unwrap();
    let long = format!("translate this: {}", "lorem ipsum ".repeat(90_000));
    for (query, expected) in [
        ("", &[][..]),
        ("🙂🎉", &[]),
        (&"x".repeat(1 << 20), &[]),
        (&long, &["translator"]),
        ("请 translate 这个 текст", &["translator"]),
    ] {
        let found = hive.search(query, 5).await.unwrap();
        assert_eq!(found.iter().map(|it| it.skill.name().as_str()).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn a_match_past_the_token_budget_is_listed_first() {
    let world = World::new();
    for (name, words) in [("a", 300), ("b", 300), ("c", 20)] {
        let text =
            format!("---\ndescription: Fires clay in a kiln.\n---\n{}", "word ".repeat(words));
        world.write(&format!("skills/kiln-{name}{name}/SKILL.md"), text);
    }
    let hive = world.builder().activated_tokens(400).build().await.unwrap();
    let preview = hive.prompt("fire clay in the kiln").await.unwrap();
    assert_eq!(preview.activated, ["kiln-cc", "kiln-aa"]);
    assert_eq!(preview.listed, ["kiln-bb"]);
    world.write("hive.yaml", "loading: { activated_tokens: 400 }");
    world
        .hive(&["search", "fire clay in the kiln", "--explain"])
        .expect(0, "rank 3; not activated: refused, or past");
}
