//! A plan's inputs, the copies that its steps work in, and what they write.

use serde_json::{Value, json};

use crate::plans::id;
use crate::world::{Ran, World, column};

fn resume(world: &World, report: &Value, flags: &[&str]) -> Ran {
    Ran::from(world.flow_command(&["resume", id(report)]).args(flags))
}

/// `first` acts on `a`, and then `second` reads `b`, which must be longer than it is.
fn escalated(b: &str) -> (World, Value) {
    let world = World::new();
    world.step("first", &json!({ "effect": "effectful" }), "return len(open('a').read())");
    world.step("second", &json!({}), &format!("return len(open('{b}').read())"));
    world.write("../work/a", "123").write("../work/b", "123");
    let checks = json!([{ "check": "in_range", "low": 4 }]);
    let nodes = json!([
        { "id": "first", "intent": "first" },
        { "id": "second", "intent": "second", "params": { "after": "$first" }, "checks": checks },
    ]);
    let report = world.flow(nodes, &[]).expect(1, "escalated").json();
    (world, report)
}

#[test]
fn a_resume_runs_every_step_again_on_an_input_that_has_changed() {
    let world = World::new();
    world.step("size", &json!({}), "return os.path.getsize('in')").write("../work/in", "123");
    let nodes = json!([
        { "id": "done", "intent": "size" },
        { "id": "stuck", "intent": "size", "checks": [{ "check": "in_range", "low": 4 }] },
    ]);
    let report = world.flow(nodes, &[]).expect(1, "escalated").json();
    world.write("../work/in", "12");
    assert_eq!(resume(&world, &report, &[]).json()["outputs"], json!({ "done": 2 }));
    world.write("../work/in", "1234");
    assert_eq!(resume(&world, &report, &[]).json()["outputs"], json!({ "done": 4, "stuck": 4 }));
}

#[test]
fn a_resume_is_refused_if_an_effect_rests_on_the_old_content() {
    let (world, report) = escalated("a");
    world.write("../work/a", "1234");
    for _ in 0..2 {
        resume(&world, &report, &[]).expect(1, "a has changed").expect(1, "--approve=first");
    }
    assert_eq!(column(&world.json(&["flow", "list"])["runs"], "status"), ["escalated"]);
    let resumed = resume(&world, &report, &["--approve", "first"]).json();
    assert_eq!(resumed["outputs"], json!({ "first": 4, "second": 4 }));
}

#[test]
#[cfg(target_os = "linux")]
fn an_effect_stays_if_it_never_opened_the_file_that_has_changed() {
    let (world, report) = escalated("b");
    world.write("../work/b", "1234");
    let resumed = resume(&world, &report, &[]).json();
    assert_eq!(
        (&resumed["outputs"], world.calls("first")),
        (&json!({ "first": 3, "second": 4 }), 1)
    );
}

#[test]
fn a_dry_run_finds_a_missing_input_and_writes_nothing() {
    let world = World::new();
    world.step("read", &json!({ "params": { "file": "file", "after": "number?" } }), "return 1");
    world.write("in.txt", "").write("there/in.txt", "other");
    let read = json!({ "id": "a", "intent": "read", "params": { "file": "in.txt" } });
    let run = |nodes: Value, flags: &[&str]| {
        world.write("plan.json", json!({ "nodes": nodes }).to_string());
        Ran::from(world.flow_command(&["run", "plan.json", "--dry-run"]).args(flags))
    };
    run(json!([read]), &[]).expect(2, "node `a`: `file`: in.txt is not an input");
    run(json!([read]), &["--file", "in.txt", "--file", "gone.txt"]).expect(2, "gone.txt");
    run(json!([read]), &["--file", "in.txt", "--workdir", "there"]).expect(2, "another file");
    for flags in [&["--file", "in.txt", "--workdir", "new"][..], &["--workdir", "there"]] {
        assert_eq!(run(json!([read]), flags).json(), json!({ "warnings": [] }));
    }
    let below = json!({ "id": "b", "intent": "read", "params": { "file": "x", "after": "$a" } });
    run(json!([read, below]), &["--file", "in.txt"]).expect(0, "a step above must write it");
    assert!(!world.path("new").exists() && world.calls("read") == 0);
}

#[test]
fn two_branches_that_write_one_path_lose_nothing_and_feed_no_step() {
    let world = World::new();
    world.step("write", &json!({}), "open('out', 'w').write(p['text'])\nreturn 'out'");
    world.step("read", &json!({}), "return open(p['files'][0]).read()");
    let write = |id: &str| json!({ "id": id, "intent": "write", "params": { "text": id } });
    let read = json!({ "id": "c", "intent": "read", "params": { "files": ["$a", "$b"] } });
    let nodes = json!([write("a"), write("b"), read]);
    world.flow(nodes.clone(), &[]).expect(1, "`a` and `b` both wrote out");
    assert_eq!([world.read("../work/out"), world.read("../work/out.kept1")], ["b", "a"]);

    let ordered = json!({ "nodes": nodes, "edges": [{ "from": "a", "to": "b" }] });
    assert_eq!(world.flow(ordered, &[]).json()["outputs"]["c"], "b");
    assert!(!world.path("../work/out.kept2").exists());
}

/// Large enough to be watched, and one stage serves all the attempts.
#[test]
fn every_kind_of_change_in_a_large_folder_is_kept_or_rolled_back() {
    const CHANGES: [&str; 8] = [
        "echo x >> d0/1; rm d0/2; chmod 755 d0/3; mv d0/4 d1/moved",
        "mv d1 renamed; echo y >> renamed/1",
        "echo z >> renamed/2; mkdir -p new/deep; echo n > new/deep/file",
        "echo m >> new/deep/file; rm -r d2; echo now a file > d2",
        "rm -r d3; ln -s d0 d3",
        "mv d0 spare; mv d4 d0; mv spare d4",
        "ln d0/6 twin; echo t >> twin",
        "rm d2; mkdir d2; echo back > d2/1",
    ];
    const LIST: &str =
        "find . -type f -exec cksum {} + | sort; find . | sort; find . -type f -perm -100";
    let world = World::new();
    let body = "import subprocess\nreturn subprocess.check_output(p['line'], shell=True, text=True).strip()";
    world.step("shell", &json!({}), body);
    for number in 0..250 {
        world.write(&format!("../work/d{}/{}", number / 50, number % 50), number.to_string());
    }
    world.shell("..", "cp -R work expected");
    let node = |id: String, line: &str, after: Option<String>| json!({ "id": id, "intent": "shell", "params": { "line": line, "after": after } });
    let mut nodes = Vec::new();
    let mut outputs = json!({});
    for (number, line) in CHANGES.iter().enumerate() {
        let after = number.checked_sub(1).map(|last| format!("$change{last}"));
        nodes.push(node(format!("change{number}"), line, after.clone()));
        // It runs after that change, and must not see it.
        nodes.push(node(format!("look{number}"), LIST, after));
        outputs[format!("change{number}")] = "".into();
        outputs[format!("look{number}")] = world.shell("../expected", LIST).into();
        world.shell("../expected", line);
    }
    let ran = world.flow(json!({ "nodes": nodes, "max_parallel": 1 }), &[]);
    assert_eq!(ran.expect(0, "succeeded").json()["outputs"], outputs);
    assert_eq!(world.shell("../work", LIST), world.shell("../expected", LIST));
}

#[test]
fn a_resume_does_not_pass_over_an_edit_of_a_steps_file() {
    let world = World::new();
    world.step("write", &json!({}), "open('mid', 'w').write('old')\nreturn 1");
    world.step("size", &json!({}), "return os.path.getsize('mid')");
    let checks = json!([{ "check": "in_range", "low": 4 }]);
    let nodes = json!([
        { "id": "a", "intent": "write" },
        { "id": "b", "intent": "size", "params": { "after": "$a" }, "checks": checks },
    ]);
    let report = world.flow(nodes, &[]).expect(1, "escalated").json();
    world.write("../work/mid", "edited");
    resume(&world, &report, &[]).expect(1, "mid has changed");
    assert_eq!([world.read("../work/mid"), world.read("../work/mid.kept1")], ["old", "edited"]);
}

#[test]
fn a_write_through_a_removed_link_is_kept_and_a_folders_mode_is_not() {
    let world = World::new();
    for number in 0..300 {
        world.write(&format!("../work/d/{number}"), "old");
    }
    let write = "os.link('d/0', 't')\nopen('t', 'w').write('new')\nos.remove('t')\nos.chmod('d', 0o500)\nreturn 1";
    world.step("write", &json!({}), write);
    world.step("mode", &json!({}), "return os.stat('d').st_mode & 0o700");
    let nodes = json!([
        { "id": "a", "intent": "write" },
        { "id": "b", "intent": "mode", "params": { "after": "$a" } },
    ]);
    assert_eq!(world.flow(nodes, &[]).json()["outputs"]["b"], 0o700);
    assert_eq!(world.read("../work/d/0"), "new");
}
