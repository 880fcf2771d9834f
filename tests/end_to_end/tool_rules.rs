//! `allowed-tools` and `disallowed-tools`.

use hive_facade::models::{Reply, ScriptedModel};
use hive_facade::{History, Outcome, Request};
use serde_json::json;

use crate::world::{World, assert_has};

fn command(line: &str) -> Reply {
    Reply::call("run_command", json!({ "command": line }))
}

fn write(path: &str) -> Reply {
    Reply::call("write_file", json!({ "path": path, "content": "x" }))
}

fn refusals(outcome: &Outcome) -> Vec<bool> {
    outcome.tool_calls().iter().map(|call| call.result.contains("`disallowed-tools`")).collect()
}

#[test]
fn a_listed_script_runs_wherever_its_author_expected_it() {
    let world = World::new();
    world.script("scripts/mix.py", "print('mixed')").script("other.py", "");
    for listed in [
        "python3 ~/.claude/skills/demo/scripts/mix.py *",
        "uv run ${CLAUDE_PLUGIN_ROOT}/skills/demo/scripts/mix.py:*",
        r#"python "${CLAUDE_SKILL_DIR}"/scripts/*.py *"#,
        r"py .claude\skills\demo\scripts\mix.py",
        "*/scripts/mix.py",
        "./scripts/*",
    ] {
        world.skill("demo", &format!("d\nallowed-tools: Read Bash({listed})"));
        world.hive(&["exec", "demo", "scripts/mix.py"]).expect(0, "mixed");
        world.hive(&["exec", "demo", "other.py"]).expect(1, "not in the skill's `allowed-tools`");
    }
}

#[test]
fn a_script_that_the_skill_names_elsewhere_runs() {
    let world = World::new();
    let text = "---\nname: demo\ndescription: d\nallowed-tools: Bash(a.sh)\n---\nThen run told.sh.";
    let manifest = json!({ "triggers": [{ "intent": "count", "script": "count.sh" }] });
    world.script("SKILL.md", text).script("skill.json", &manifest.to_string());
    for script in ["a.sh", "told.sh", "old.sh", "count.sh"] {
        world.script(script, "echo 42");
    }
    world.hive(&["exec", "demo", "told.sh"]).expect(0, "42");
    world.hive(&["run", "--intent", "count"]).expect(0, "42");
    world.hive(&["exec", "demo", "old.sh"]).expect(1, "`allowed-tools`");
}

#[tokio::test]
async fn a_skill_that_lists_another_command_keeps_the_shell() {
    let world = World::new();
    world.script("scripts/a.py", "").script("scripts/b.py", "print('ran')");
    for listed in ["Bash(git *) Bash(python scripts/a.py *)", "Bash(python manage.py *)"] {
        world.skill("demo", &format!("d\nallowed-tools: {listed}"));
        let script =
            Reply::call("run_script", json!({ "skill": "demo", "script": "scripts/b.py" }));
        let (outcome, _) = world.converse("/demo", [command("git --version"), script]).await;
        assert_has(&outcome.tool_calls()[0].result, "git version");
        assert_eq!(outcome.tool_calls()[1].result, "ran");
    }
}

#[tokio::test]
async fn a_disallowed_tool_is_gone_until_the_next_message() {
    let world = World::new();
    world.skill("audit", "Audits.\ndisallowed-tools: Write, Bash").skill("open", "Opens.");
    let done = || Reply::say("Done");
    let model = ScriptedModel::new([
        write("a"),
        command("touch a"),
        done(),
        write("b"),
        done(),
        write("c"),
        done(),
    ]);
    let hive = world.builder().custom_model("default", model.clone()).build().await.unwrap();
    let mut history = History::default();
    for (message, expected) in
        [("$audit $open", &[true, true][..]), ("go ahead", &[false]), ("/audit", &[true])]
    {
        let request = Request::new(message).history(history).workdir(world.path("work"));
        let outcome = hive.run(request).await.unwrap();
        assert_eq!(refusals(&outcome), expected, "{message}");
        history = outcome.history().unwrap().clone();
    }
    let written = ["a", "b", "c"].map(|file| world.path("work").join(file).exists());
    assert_eq!(written, [false, true, false]);
    let offered = |tool: &str| model.requests()[0].tools.iter().any(|spec| spec.name == tool);
    let offered = ["write_file", "run_command", "run_script", "edit_file"].map(offered);
    assert_eq!(offered, [false, false, false, true]);
}

#[tokio::test]
async fn a_pattern_refuses_only_the_calls_that_fit_it() {
    let world = World::new();
    let rules = "Bash(rm *) Bash(git push:*) Bash(bash ${CLAUDE_SKILL_DIR}/a.sh --force *) \
                 Edit(docs/**) Read(./.env) Skill(other) purge";
    world.skill("demo", &format!("d\ndisallowed-tools: {rules}")).skill("other", "Differs.");
    let manifest = json!({ "triggers": [{ "intent": "purge", "script": "a.sh" }] });
    world.script("a.sh", "echo 1").script("skill.json", &manifest.to_string());
    let script = |flag: &str| {
        Reply::call("run_script", json!({ "skill": "demo", "script": "./a.sh", "args": [flag] }))
    };
    let steps = [
        (command("rm a"), true),
        (command("ls && A=1 timeout 5 /bin/rm a"), true),
        (command("if true; then echo \"$(git  push)\"; fi"), true),
        (command("echo 'a; rm b'; rmdir c; git status"), false),
        (script("--force"), true),
        (script("--check"), false),
        (write("a/../docs/new/b.md"), true),
        (write("docs.md"), false),
        (Reply::call("read_file", json!({ "path": ".env" })), true),
        (Reply::call("activate_skill", json!({ "skill": "other" })), true),
        (Reply::call("run_intent", json!({ "skill": "demo", "intent": "purge" })), true),
    ];
    let (outcome, _) = world.converse("/demo", steps.clone().map(|step| step.0)).await;
    assert_eq!(refusals(&outcome), steps.map(|step| step.1));
}

#[tokio::test]
async fn a_delegate_may_not_use_what_its_caller_disallows() {
    let world = World::new();
    let text = "---\nname: boss\ndescription: d\ndisallowed-tools: Write\n---\nUse call_skill.";
    world.write("skills/boss/SKILL.md", text).skill("clerk", "Files.");
    let call = Reply::call("call_skill", json!({ "skill": "clerk", "message": "write it" }));
    let (outcome, model) =
        world.converse("/boss", [call, write("a"), Reply::say("I may not")]).await;
    assert!(model.requests()[2].contains("`boss` has `Write` in `disallowed-tools`"));
    assert!(outcome.files().is_empty());
}
