//! Routes labelled requests through the library, and prints how well that went.
#![expect(clippy::print_stdout, reason = "a measurement reports to the terminal")]

use std::error::Error;
use std::fs;
use std::path::Path;

use hive_facade::{Hive, SkillName};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Each set of requests, and its catalog.
const SETS: &[(&str, &str)] = &[
    ("skill-evals", "real"),
    ("toole", "toole"),
    ("acebench-zh", "acebench-zh"),
    ("zh-cross", "real"),
];

#[tokio::main]
async fn main() -> Result<()> {
    let data = std::env::args().nth(1).ok_or("name the folder of the routing data")?;
    println!(
        "| Set | Skills | Hit@1 | Activated | Activated or listed | False activations | Most tokens when none activates |"
    );
    for (set, catalog) in SETS {
        let folder = tempfile::tempdir()?;
        let skills = lines(&Path::new(&data).join(format!("catalogs/{catalog}.jsonl")))?;
        write_skills(&skills, folder.path())?;
        let hive = Hive::builder().skills(folder.path()).build().await?;
        let cases = lines(&Path::new(&data).join(format!("queries/{set}.jsonl")))?;
        println!(
            "| {set} | {} | {} |",
            hive.catalog().await?.skills().len(),
            measure(&hive, &cases).await?
        );
    }
    Ok(())
}

async fn measure(hive: &Hive, cases: &[Value]) -> Result<String> {
    let [mut first, mut activated, mut offered, mut wrongly] = [const { Vec::new() }; 4];
    let mut most_idle_tokens = 0;
    for case in cases {
        let query = case["query"].as_str().ok_or("a case has no query")?;
        let expected = case["expect"].as_array().ok_or("a case has no expect")?;
        let is_right = |name: &SkillName| expected.iter().any(|it| it == name.as_str());
        let preview = hive.prompt(query).await?;
        if preview.activated.is_empty() {
            let message = tiktoken_rs::o200k_base_singleton().encode_ordinary(query).len();
            most_idle_tokens = most_idle_tokens.max(preview.prompt_tokens - message);
        }
        if expected.is_empty() {
            wrongly.push(!preview.activated.is_empty());
            continue;
        }
        first.push(hive.search(query, 1).await?.iter().any(|it| is_right(it.skill.name())));
        activated.push(preview.activated.iter().any(is_right));
        offered.push(preview.activated.iter().chain(&preview.listed).any(is_right));
    }
    let shares = [first, activated, offered, wrongly].map(|answers| {
        let (yes, all) =
            answers.iter().fold((0.0, 0.0), |(yes, all), it| (yes + f64::from(*it), all + 1.0));
        format!("{:.1}%", 100.0 * yes / all)
    });
    Ok(format!("{} | {most_idle_tokens}", shares.join(" | ")))
}

fn write_skills(skills: &[Value], root: &Path) -> Result<()> {
    for (number, skill) in skills.iter().enumerate() {
        let folder = root.join(number.to_string());
        let front = json!({ "name": skill["name"], "description": skill["description"], "tags": skill["tags"] });
        let body = skill["body"].as_str().unwrap_or_default();
        fs::create_dir(&folder)?;
        fs::write(folder.join("SKILL.md"), format!("---\n{front}\n---\n{body}"))?;
    }
    Ok(())
}

fn lines(file: &Path) -> Result<Vec<Value>> {
    fs::read_to_string(file)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
