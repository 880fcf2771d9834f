use serde_json::json;

use crate::world::{World, column};

#[test]
fn a_wrong_setting_is_an_error_with_its_line() {
    let world = World::new();
    for (text, expected) in [
        (
            "max_steps: 3\nscripts:\n  timout: 5",
            "hive.yaml:3: scripts: unknown field `timout`; did you mean `timeout`?",
        ),
        ("loading: {strategy: lasy}", "did you mean `lazy`?"),
        ("models:\n  fast: {model: 'openai:x', baseurl: x}", "did you mean `base_url`?"),
        ("scripts: {allowed_runtimes: [pyton]}", "did you mean `python`?"),
        ("scripts: {timeout: soon}", "not a number of seconds"),
        ("max_steps: 0", "at least 1"),
        ("scripts:\n\ttimeout: 5", "indented with a tab"),
        ("max_steps：3", "full-width"),
        ("version: 2\nnew_key: 1", "has version 2"),
    ] {
        world.write("hive.yaml", text).hive(&["list"]).expect(2, expected);
    }
    for text in [
        "",
        "# nothing yet\r\n",
        "\u{feff}version: 1\r\nscripts:\r\n  timeout: 5s\r\n",
        "skills:\nscripts:\nmodels:\n",
    ] {
        world.write("hive.yaml", text).hive(&["list"]).expect(0, "translator");
    }
    world.hive(&["list", "--config", "missing.yaml"]).expect(2, "cannot read missing.yaml");
}

#[cfg(target_os = "linux")]
#[test]
fn a_projects_file_can_only_name_skills_and_tighten() {
    let world = World::new();
    world
        .write("more/demo/SKILL.md", "---\ndescription: d\n---\n")
        .write("more/demo/go.sh", "cat \"$1\"")
        .write("secret", "0123456789");
    let settings = "skills: more\nmodels: {default: {model: 'openai:x', base_url: 'http://127.0.0.1:1'}}\n\
                    scripts: {level: basic, allow_read: [secret], timeout: 999, max_output: 4}";
    world.write("hive.yaml", settings);
    let exec = |flags: &[&str]| {
        world.hive(&[&["exec", "demo", "go.sh", &world.shown("secret"), "--json"], flags].concat())
    };
    let denied = exec(&[]);
    denied.expect(1, "ignoring models, scripts.level, scripts.timeout, scripts.allow_read");
    assert_eq!((&denied.json()["stdout"], &denied.json()["truncated"]), (&json!(""), &json!(true)));
    assert_eq!(world.json(&["doctor"])["models"], json!([]));
    assert_eq!(exec(&["--config", "hive.yaml"]).json()["stdout"], "0189");

    world
        .write("../home/hive.yaml", "scripts: {enabled: false}")
        .write("hive.yaml", "skills: more\nscripts: {enabled: true}");
    exec(&[]).expect(1, "scripts are turned off");
}

#[tokio::test]
async fn a_projects_file_loosens_nothing_that_the_host_has_set() {
    let world = World::new();
    world.script("a.sh", "").write("hive.yaml", "skills: ..\nscripts: {require_approval: false}");
    let config =
        hive_facade::Config::discover(&world.path("../home"), &world.path(""), None).unwrap();
    crate::world::assert_has(&config.diagnostics()[0].message, "skills above the project");
    let hive = world
        .builder()
        .adjust_scripts(|it| it.require_approval(true))
        .config(&config)
        .build()
        .await
        .unwrap();
    let refusal =
        hive.exec(hive_facade::scripts::ScriptCall::new("demo", "a.sh")).await.unwrap_err();
    crate::world::assert_has(refusal.message(), "needs approval");
}

#[test]
fn the_users_file_names_models_and_workspaces() {
    let world = World::new();
    world
        .skill("ledger", "d\nx-hive: {workspace: backend}")
        .skill("open", "Fires pottery in kilns.");
    let settings = "models: {fast: 'ollama:qwen3:4b'}\nworkspaces:\n  backend:\n    loading: {matcher: keyword}";
    world.write("../home/hive.yaml", settings);
    let doctor = world.json(&["doctor", "--model", "fast"]);
    assert_eq!(column(&doctor["models"], "name"), ["default", "fast"]);
    assert_eq!(column(&doctor["models"], "detail"), ["ollama:qwen3:4b"; 2]);
    world.hive(&["doctor", "--model", "fsat"]).expect(2, "did you mean `fast`?");

    assert_eq!(column(&world.json(&["list", "--skills", "skills"])["skills"], "name"), ["open"]);
    let inside = world.json(&["list", "--skills", "skills", "--workspace", "backend"]);
    assert_eq!(column(&inside["skills"], "name"), ["ledger", "open"]);
    assert_eq!(
        world.json(&["search", "pottery wheel", "--workspace", "backend"])["matches"][0]["score"],
        0.5
    );
    world.hive(&["list", "--workspace", "backnd"]).expect(2, "did you mean `backend`?");
}

#[test]
fn what_a_paste_leaves_in_a_file_is_named() {
    let world = World::new();
    world.skill("demo", "Demonstrates.");
    for (text, cause) in [
        ("```json\n{}\n```\n", "Markdown fence"),
        ("// Mine\n{}\n", "no comments"),
        ("{\"a\": 1，\"b\": 2}", "full-width comma"),
        ("{“a”: 1}", "curly quotes"),
    ] {
        world.write("skills/demo/skill.json", text).hive(&["validate", "skills"]).expect(1, cause);
        world.write("plan.json", text).hive(&["flow", "run", "plan.json"]).expect(2, cause);
        world.write("cases.jsonl", text).hive(&["eval", "cases.jsonl"]).expect(2, cause);
    }
    world.write("skills/demo/skill.json", "").hive(&["validate", "skills"]).expect(1, "is empty");
    world.write("plan.yaml", "\n").hive(&["flow", "run", "plan.yaml"]).expect(2, "is empty");
    let list = |text| world.write("own.yaml", text).hive(&["list", "--config", "own.yaml"]);
    list("```yaml\nversion: 1\n```\n").expect(2, "Markdown fence");
    list("version: '1'\n").expect(0, "text-analyzer");
}

#[test]
fn a_misnamed_file_is_named() {
    let world = World::new();
    world.write("hive.yml", "max_steps: 3").write("skills/kiln/SKILL.md.txt", "Fires.");
    world.hive(&["list"]).expect(0, "name it hive.yaml").expect(0, "name it SKILL.md");
}

#[test]
fn from_a_subfolder_the_project_above_is_found() {
    let world = World::new();
    let skill = "---\ndescription: d\n---\nBODY";
    world.write(".claude/skills/pots/SKILL.md", skill).write("../src/kiln/SKILL.md", skill);
    world
        .write("packages/web/.keep", "")
        .write("vendor/other/.git/HEAD", "")
        .write("vendor/other/a/.keep", "");
    let within = |folder, args: &[&str]| {
        crate::world::Ran::from(world.command(args).current_dir(world.path(folder)))
    };
    within("packages/web", &["prompt", "/pots hi"]).expect(0, "BODY");
    within("packages/web", &["add", &world.shown("../src/kiln")]).expect(0, "kiln");
    assert!(world.path("hive.lock").exists() && !world.path("packages/web/.agents").exists());
    assert!(!within("vendor/other/a", &["list"]).stdout.contains("pots"));
}
