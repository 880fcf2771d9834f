//! Runs that are killed, resumed and replayed.

use std::collections::HashSet;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use hive_facade::Event;
use hive_facade::plans::{Plan, PlanStatus};
use serde_json::{Value, json};

use crate::plans::id;
use crate::world::{Ran, World, column, eventually};

fn runs(world: &World) -> Value {
    world.hive(&["flow", "list", "--json", "--top", "1"]).json()["runs"].take()
}

/// A shell step, for speed. It fails the first time that it is `c`, so that kills meet a repair too.
fn with_chain() -> World {
    let world = World::new();
    let script = format!(
        "read -r params\nname=${{params#*name\\\":\\\"}}; name=${{name%%\\\"*}}\necho \"$name\" >> {0}/log\n\
         echo \"$name\" >> \"$name.txt\"\n\
         if [ \"$name\" = c ] && mkdir {0}/once; then echo 0; else cat ./*.txt | wc -c; fi\n",
        world.shown("../calls")
    );
    let trigger = json!({ "intent": "add", "script": "add.sh", "effect": "idempotent", "params": { "name": "string", "after": "array" } });
    world
        .script("add.sh", &script)
        .script("skill.json", &json!({ "triggers": [trigger] }).to_string());
    let node = |name: &str, after: &[&str]| {
        let checks = json!([{ "check": "in_range", "low": 1, "gate": name == "c" }]);
        json!({ "id": name, "intent": "add", "params": { "name": name, "after": after }, "checks": checks })
    };
    let nodes = [
        node("a", &[]),
        node("b", &["$a"]),
        node("c", &["$a"]),
        node("d", &["$b", "$c"]),
        node("e", &["$d"]),
    ];
    world.write("plan.json", json!({ "nodes": nodes }).to_string());
    world
}

#[test]
#[ignore = "takes a minute"]
fn a_run_that_is_killed_at_100_random_moments_resumes_to_the_same_end() {
    let (world, mut random) = (with_chain(), fastrand::Rng::with_seed(7));
    let start = || {
        world.shell("..", "rm -rf calls project/work; mkdir calls; touch calls/log");
        let mut command = world.flow_command(&["run", "plan.json", "--workdir", "work"]);
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        (child, Instant::now())
    };
    let (mut whole, began) = start();
    assert!(whole.wait().unwrap().success());
    let (length, mut known, mut kills) = (began.elapsed(), runs(&world)[0].take(), 0);

    while kills < 100 {
        let (mut child, _) = start();
        std::thread::sleep(length.mul_f64(random.f64()));
        child.kill().and_then(|()| child.wait()).unwrap();
        #[cfg(target_os = "linux")]
        eventually(|| world.processes() == 0);
        let run = runs(&world)[0].take();
        // A kill before the run began, or after it ended, does not count.
        if run["id"] == std::mem::replace(&mut known, run.clone())["id"]
            || run["status"] == "succeeded"
        {
            continue;
        }
        kills += 1;
        assert_eq!(run["status"], "interrupted");
        let events = world.hive(&["flow", "events", id(&run), "--json"]).json()["events"].take();
        let is_finished =
            |it: &&Value| it["kind"] == "accepted" || it["kind"] == "ended" && it["node"] != "c";
        let finished: HashSet<&str> = events
            .as_array()
            .unwrap()
            .iter()
            .filter(is_finished)
            .map(|it| it["node"].as_str().unwrap())
            .collect();
        world.write("../calls/log", "");

        let report =
            Ran::from(&mut world.flow_command(&["resume", id(&run)])).expect(0, "succeeded").json();
        assert_eq!(report["outputs"], json!({ "a": 2, "b": 4, "c": 4, "d": 8, "e": 10 }));
        assert!(
            world.read("../calls/log").lines().all(|it| !finished.contains(it)),
            "{finished:?}"
        );
        assert_eq!(
            ["a", "b", "c", "d", "e"].map(|it| world.read(&format!("work/{it}.txt"))).concat(),
            "a\nb\nc\nd\ne\n"
        );
        assert_eq!(std::fs::read_dir(world.path("work")).unwrap().count(), 5);
    }
}

#[test]
fn an_effectful_step_that_was_in_flight_escalates() {
    let world = World::new();
    world.step(
        "send",
        &json!({ "effect": "effectful" }),
        "time.sleep(60 if n == 1 else 0)\nreturn n",
    );
    world.write("plan.json", json!({ "nodes": [{ "id": "a", "intent": "send" }] }).to_string());
    let mut child =
        world.flow_command(&["run", "plan.json"]).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| world.calls("send") == 1);
    let run = runs(&world)[0].take();
    let resume = |flags: &[&str]| Ran::from(world.flow_command(&["resume", id(&run)]).args(flags));
    assert_eq!(run["status"], "running");
    resume(&[]).expect(1, "still running");

    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(column(&resume(&[]).expect(1, "in flight").json()["root_causes"], "node"), ["a"]);
    resume(&["--approve", "z"]).expect(2, "unknown node `z`");
    assert_eq!(resume(&["--approve", "a"]).json()["outputs"]["a"], 2);
    assert_eq!((resume(&["--approve", "a"]).code, world.calls("send")), (0, 2));
}

#[test]
fn a_resume_sees_a_mended_input_and_keeps_an_edit_that_is_in_its_way() {
    let world = World::new();
    world
        .step(
            "copy",
            &json!({}),
            "text = open('in').read()\nopen('out', 'w').write(text)\nreturn text",
        )
        .step("echo", &json!({}), "return p['x']");
    world.write("../work/in", "bad");
    let nodes = json!([
        { "id": "a", "intent": "copy" },
        { "id": "b", "intent": "echo", "params": { "x": "$a" }, "checks": [{ "check": "regex_match", "pattern": "good" }] },
    ]);
    let report = world.flow(nodes, &[]).expect(1, "escalated").json();
    world.write("../work/in", "good").write("../work/out", "my edit");
    Ran::from(&mut world.flow_command(&["resume", id(&report)]))
        .expect(0, "is kept as")
        .expect(0, "in has changed");
    assert_eq!([world.read("../work/out"), world.read("../work/out.kept1")], ["good", "my edit"]);
}

#[tokio::test]
async fn events_replay_as_they_were_published_and_stay_in_their_workspace() {
    let world = World::new();
    world
        .script("one.sh", "echo 1")
        .script("skill.json", r#"{"triggers": [{"intent": "one", "script": "one.sh"}]}"#);
    let (hive, heard) = (world.builder().build().await.unwrap(), Arc::new(Mutex::new(Vec::new())));
    let listener = Arc::clone(&heard);
    let plans = hive.plans().on_event(move |event| {
        if let Event::Plan(event) = event {
            listener.lock().unwrap().push(*event);
        }
    });
    let plan = Plan::from_value(json!({ "nodes": [{ "id": "a", "intent": "one" }] })).unwrap();
    let run = tokio::spawn(async move { plans.run(plan).await }).await.unwrap().unwrap().run;
    let replayed = hive.plans().events(&run.id, 0).await.unwrap();
    assert_eq!((run.status, &replayed), (PlanStatus::Succeeded, &*heard.lock().unwrap()));
    assert_eq!(hive.plans().events(&run.id, 2).await.unwrap(), replayed[2..]);
    assert_eq!(
        hive.standings().iter().map(|it| (it.loans, it.total_loans)).collect::<Vec<_>>(),
        [(0, 1)]
    );

    let tenant = hive.workspace("other").build().await.unwrap().plans();
    assert!(tenant.list(10).await.unwrap().is_empty() && tenant.report(&run.id).await.is_err());
}

#[test]
fn a_run_of_version_1_replays_its_swap_and_goes_on() {
    let world = World::new();
    let dump = include_str!("journals/swapped.sql").replace("{work}", &world.shown("../work"));
    world.write("../home/flows/dump.sql", dump).shell(
        "../home/flows",
        r#"python3 -c "import sqlite3; sqlite3.connect('journal.sqlite').executescript(open('dump.sql').read())""#,
    );
    let balance = json!({ "intent": "balance" });
    world.step("ledger", &balance, "return -250").step("other", &balance, "return 1000");
    world.step("copy", &json!({}), "return p['x']").step("gate", &json!({}), "return p['x'] + 1");
    let report = Ran::from(&mut world.flow_command(&["resume", id(&runs(&world)[0])])).json();
    assert_eq!(report["outputs"], json!({ "a": 1000, "b": 1000, "g": 1001 }));
    assert_eq!(world.calls("other"), 0);
}

#[test]
fn a_journal_of_a_later_version_or_a_damaged_one_is_left_alone() {
    let world = World::new();
    world.hive(&["flow", "list"]).expect(0, "");
    let file = "../home/flows/journal.sqlite";
    world.shell(".", &format!("python3 -c \"import sqlite3; sqlite3.connect('{file}').execute('pragma user_version = 3')\""));
    world.hive(&["flow", "list"]).expect(2, "has version 3");
    world.shell(".", &format!("rm {file}*"));
    world
        .write(file, "not a database, but somebody's")
        .hive(&["flow", "list"])
        .expect(1, "move it away");
    assert_eq!(world.read(file), "not a database, but somebody's");
}
