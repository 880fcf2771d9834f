//! Declared intents and direct mode.

use hive_facade::models::Reply;
use hive_facade::{Ending, Mode, Request};
use serde_json::{Value, json};

use crate::world::{World, assert_has};

const ECHO: &str = "import sys; print(sys.stdin.read())";

fn with_intents(manifest: &Value) -> World {
    let world = World::new();
    world.script("echo.py", ECHO).script("skill.json", &manifest.to_string());
    world
}

fn echoing(params: &Value) -> World {
    with_intents(
        &json!({ "triggers": [{ "intent": "echo", "script": "echo.py", "params": params }] }),
    )
}

#[test]
fn an_effectful_intent_runs_only_when_it_is_named() {
    let world = World::new();
    let purge = json!({ "intent": "purge_backups", "script": "purge.sh" });
    world
        .skill("backups", "Deletes old database backups.")
        .write("skills/backups/purge.sh", "touch gone; echo 1");
    world.write("skills/backups/skill.json", json!({ "triggers": [purge] }).to_string());
    for (message, ending) in [
        ("do not delete my database backups", "needs_model"),
        ("/backups how old are they?", "needs_confirmation"),
        ("delete my old database backups", "needs_confirmation"),
    ] {
        let ran = world.hive(&["run", message, "--workdir", "work", "--json"]);
        assert_eq!(ran.expect(1, "--intent purge_backups").json()["ending"], ending);
        assert!(!world.path("work/gone").exists());
    }
    world.hive(&["run", "--intent", "purge_backups", "--workdir", "work"]).expect(0, "gone");
}

#[cfg(target_os = "linux")]
#[test]
fn an_effectful_intent_can_be_confirmed_at_a_terminal() {
    const AT_TERMINAL: &str = "import os, pty, sys
pid, terminal = pty.fork()
if not pid: os.execv(sys.argv[2], sys.argv[2:])
shown = b''
while b'[y/N]' not in shown: shown += os.read(terminal, 1024)
os.write(terminal, sys.argv[1].encode() + b'\\n')
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";
    let world = with_intents(&json!({ "triggers": [{ "intent": "send", "script": "send.sh" }] }));
    world.script("send.sh", "touch sent; echo 1");
    let hive = world.command(&["run", "/demo", "--workdir", "work"]);
    for (answer, status) in [("n", "1\n"), ("y", "0\n")] {
        let mut command = std::process::Command::new("python3");
        command.args(["-c", AT_TERMINAL, answer]).arg(hive.get_program()).args(hive.get_args());
        command.current_dir(world.path("")).env_clear();
        command.envs(hive.get_envs().filter_map(|(name, value)| Some((name, value?))));
        assert_eq!(crate::world::Ran::from(&mut command).stdout, status);
        assert_eq!(world.path("work/sent").exists(), answer == "y");
    }
}

#[test]
fn a_failure_goes_to_stderr_and_a_missing_value_lists_the_allowed_ones() {
    let params = json!({ "type": "object", "properties": { "to": { "enum": ["csv", "json"] } }, "required": ["to"] });
    let world = echoing(&params);
    world.hive(&["run", "--intent", "echo"]).expect(2, "one of csv, json");
    world.script("echo.py", "raise SystemExit('no such table')");
    let ran = world.hive(&["run", "--intent", "echo", "--param", "to=csv"]);
    assert!(
        ran.code == 1 && ran.stdout.is_empty() && ran.stderr.contains("no such table"),
        "{ran:?}"
    );
}

#[test]
fn parameters_are_typed_by_the_schema_and_checked() {
    let world = echoing(&json!({ "id": "string", "n": "number", "list": "array?" }));
    let run = |params: &[&str]| {
        let params = params.iter().flat_map(|param| ["--param", param]);
        world.hive(&["run", "--intent", "echo"].into_iter().chain(params).collect::<Vec<_>>())
    };
    assert_eq!(
        run(&["id=007", "n=2", "list=[1]"]).json(),
        json!({ "id": "007", "n": 2, "list": [1] })
    );
    run(&["id=a", "n=two"]).expect(2, r#"`n`: "two" is not of type "number""#);
    run(&["id=a"]).expect(2, "--param n=VALUE");
    run(&["id=a", "n=1", "extra=1"]).expect(2, "'extra' was unexpected");
    world.hive(&["run", "--intent", "ecoh"]).expect(2, "did you mean `echo`?");
}

#[test]
fn files_bind_to_file_parameters() {
    let world = echoing(&json!({ "old": "file", "new": "file" }));
    world.write("in/a.txt", "").write("in/b.txt", "");
    let run = |flags: &[&str]| world.hive(&[&["run", "--intent", "echo"], flags].concat());
    let both = ["--file", "in/a.txt", "--file", "in/b.txt"];
    assert_eq!(
        run(&[&both[..], &["--param", "old=in/b.txt"]].concat()).json(),
        json!({ "old": "b.txt", "new": "a.txt" })
    );
    run(&both).expect(2, "--param old=VALUE");
    run(&[]).expect(2, "--file PATH");
    run(&["--file", "in/a.txt", "--param", &format!("old={}", world.shown("in/b.txt"))])
        .expect(1, "leads outside the work folder");
}

#[tokio::test]
async fn a_result_must_be_json_and_as_declared() {
    let intent =
        |name, script| json!({ "intent": name, "script": script, "returns": { "type": "array" } });
    let triggers =
        [intent("wrong", "echo.py"), intent("prose", "prose.sh"), intent("long", "long.py")];
    let world = with_intents(&json!({ "triggers": triggers }));
    world.script("prose.sh", "echo hello").script("long.py", "print(list(range(50_000)))");
    let hive = world.builder().build().await.unwrap();
    for (name, expected) in [("wrong", "not as `returns` declares"), ("prose", "not JSON")] {
        let outcome = hive.run(Request::default().intent(name)).await.unwrap();
        assert_eq!((outcome.ending(), outcome.value()), (Ending::IntentFailed, None));
        assert_has(outcome.text(), expected);
    }
    let outcome = hive.run(Request::default().intent("long")).await.unwrap();
    assert_eq!((outcome.mode(), &outcome.value().unwrap()[49_999]), (Mode::Direct, &json!(49_999)));
}

async fn check_entry(file: &str, module: &str) {
    let triggers =
        json!([{ "intent": "double", "params": { "n": "number" } }, { "intent": "absent" }]);
    let world = with_intents(&json!({ "entry": file, "triggers": triggers }));
    let hive = world.script(file, module).builder().build().await.unwrap();
    let outcome = hive.run(Request::default().intent("double").param("n", 21)).await.unwrap();
    assert_eq!(outcome.value(), Some(&json!(42)), "{}", outcome.text());
    assert_has(
        hive.run(Request::default().intent("absent")).await.unwrap().text(),
        "no function `absent`",
    );
}

#[tokio::test]
async fn a_python_entry_module_serves_intents() {
    check_entry("main.py", "def double(n):\n    print('noise')\n    return 2 * n").await;
    check_entry("main.py", "async def double(params):\n    return 2 * params['n']").await;
}

#[tokio::test]
#[ignore = "needs node"]
async fn a_javascript_entry_module_serves_intents() {
    check_entry(
        "index.js",
        "module.exports = { double({ n }) { console.log('noise'); return 2 * n } }",
    )
    .await;
    check_entry("index.mjs", "export const double = async ({ n }) => 2 * n").await;
}

#[tokio::test]
async fn intents_of_one_name_are_all_reachable_as_tools() {
    let world = World::new();
    for skill in ["one", "two"] {
        let triggers = ["go", "run_script", "统计", "计算"]
            .map(|name| json!({ "intent": name, "script": "go.sh" }));
        world
            .skill(skill, "d")
            .write(&format!("skills/{skill}/go.sh"), format!("echo '\"{skill}\"'"));
        world.write(
            &format!("skills/{skill}/skill.json"),
            json!({ "triggers": triggers }).to_string(),
        );
    }
    let (outcome, model) = world
        .converse("$one $two", [Reply::call("go", json!({})).and_call("two_go", json!({}))])
        .await;
    assert_eq!(
        outcome.tool_calls().iter().map(|call| &call.result).collect::<Vec<_>>(),
        ["one", "two"]
    );
    let tools = &model.requests()[0].tools;
    let names: std::collections::HashSet<_> =
        tools.iter().map(|tool| &tool.name).filter(|it| it.is_ascii()).collect();
    assert_eq!(names.len(), tools.len());
}

#[test]
fn direct_mode_never_pretends() {
    let world = World::new();
    let outcome = world
        .hive(&["run", "翻译成英文：今天天气真好", "--json"])
        .expect(1, "needs a model")
        .expect(1, "--model")
        .json();
    assert_eq!(
        (&outcome["activated"], &outcome["tool_calls"]),
        (&json!(["translator"]), &json!([]))
    );
    let unfit = world.write("a.json", "1").hive(&[
        "run",
        "remove the password from this json",
        "--file",
        "a.json",
    ]);
    unfit.expect(1, "needs a model").expect(1, "--intent: validate_json, format_json, minify_json");
    world.hive(&["run", "count the words", "--file", "."]).expect(2, "not a regular file");
    world.hive(&["run", "good morning"]).expect(1, "No skill matches");
    world.hive(&["run", " "]).expect(2, "the message is empty");
}

#[tokio::test]
async fn an_integer_keeps_its_digits_or_is_refused() {
    let properties = json!({ "v": {}, "mass": { "type": "number", "format": "double" } });
    let world = echoing(&json!({ "type": "object", "properties": properties }));
    let run = |param: &str| world.hive(&["run", "--intent", "echo", "--param", param]);
    for digits in ["18446744073709551615", "-9223372036854775808"] {
        assert_eq!(run(&format!("v={digits}")).json()["v"].to_string(), digits);
    }
    for long in ["123456789012345678901234567890", r#"[{"n": -9223372036854775809}]"#] {
        run(&format!("v={long}")).expect(2, "`v` has a number beyond 64 bits");
    }
    assert_eq!(run("mass=5.97e24").json()["mass"], 5.97e24);

    let sent = serde_json::from_str(r#"{"v": 100000000000000000001}"#).unwrap();
    let (outcome, _) = world.converse("/demo", [Reply::call("echo", sent)]).await;
    assert_has(&outcome.tool_calls()[0].result, "beyond 64 bits");

    world.script("echo.py", "print([1e300, 2**64 + 1])");
    run("v=1").expect(1, "its result has 18446744073709551617");
    world.script("echo.py", "print([1e300, 2**64 - 1])");
    assert_eq!(run("v=1").json(), json!([1e300, u64::MAX]));
}

#[test]
#[ignore = "needs node"]
fn javascript_rounds_no_integer() {
    let triggers = json!([{ "intent": "double", "params": { "v": "number" } }]);
    let world = with_intents(&json!({ "entry": "a.js", "triggers": triggers }));
    world.script("a.js", "exports.double = ({ v }) => 2 * v + 1");
    let run = |param: &str| world.hive(&["run", "--intent", "double", "--param", param]);
    assert_eq!(run("v=4503599627370495").json(), 9_007_199_254_740_991_u64);
    run("v=4503599627370496").expect(1, "beyond JavaScript's 53 bits");
    run("v=1234567890123456789").expect(2, "beyond JavaScript's 53 bits");
}
