//! Plans that run, plans that are refused, and their reports.

use std::process::Command;

use serde_json::{Value, json};

use crate::world::{Ran, World, assert_has, column};

pub(crate) const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/plans");

impl World {
    /// A skill with one pure intent of its own name, unless `intent` says otherwise. `body` is Python,
    /// with the parameters in `p` and the number of this call in `n`.
    pub(crate) fn step(&self, name: &str, intent: &Value, body: &str) -> &Self {
        let mut trigger = json!({ "intent": name, "script": "step.py", "effect": "pure", "params": { "type": "object", "properties": {} } });
        trigger.as_object_mut().unwrap().extend(intent.as_object().cloned().unwrap_or_default());
        let calls = self.write("../calls/.keep", "").shown(&format!("../calls/{name}"));
        let script = format!(
            "import json, os, sys, time\np = json.load(sys.stdin)\n\
             with open({calls:?}, 'a') as f:\n    f.write('.')\n    n = f.tell()\n\
             def step():\n    {}\nprint(json.dumps(step()))\n",
            body.replace('\n', "\n    ")
        );
        self.skill(name, "A step.")
            .write(
                &format!("skills/{name}/skill.json"),
                json!({ "triggers": [trigger] }).to_string(),
            )
            .write(&format!("skills/{name}/step.py"), script)
    }

    pub(crate) fn calls(&self, name: &str) -> usize {
        std::fs::read(self.path(&format!("../calls/{name}"))).unwrap_or_default().len()
    }

    pub(crate) fn flow_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(&[&["flow"], args].concat());
        command.args(["--json", "--skills", "skills", "--allow-write", &self.shown("../calls")]);
        command.args(cfg!(not(target_os = "linux")).then_some("--level=basic"));
        command
    }

    /// Runs a plan, or a list of nodes, in `../work`.
    pub(crate) fn flow(&self, plan: Value, flags: &[&str]) -> Ran {
        let plan = if plan.is_array() { json!({ "nodes": plan }) } else { plan };
        self.write("plan.json", plan.to_string());
        Ran::from(self.flow_command(&["run", "plan.json", "--workdir", "../work"]).args(flags))
    }
}

pub(crate) fn id(report: &Value) -> &str {
    report["id"].as_str().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs node"]
fn the_examples_run_with_no_model_and_one_shows_a_repair() {
    let world = World::new();
    world
        .hive(&["flow", "run", &format!("{EXAMPLES}/prices.yaml"), "--workdir", "out"])
        .expect(0, "succeeded");
    assert_eq!(world.read("out/dearest.txt"), "茶壶");
    let ran = world.hive(&["flow", "run", &format!("{EXAMPLES}/repair.json"), "--json"]);
    let report = ran.expect(0, "format: swap_adapter stands").json();
    assert_eq!(column(&report["repairs"], "action"), ["swap_adapter"]);
    assert_has(report["outputs"]["view"]["content"].as_str().unwrap(), "\n    \"theme\"");
}

#[test]
fn branches_run_side_by_side_and_see_only_the_files_above_them() {
    let world = World::new();
    let meet = format!(
        "open(p['name'], 'w').write(p['name'])\n\
         while os.path.getsize({:?}) < 2: time.sleep(0.01)\nreturn sorted(os.listdir())",
        world.shown("../calls/meet")
    );
    world.step("meet", &json!({}), &meet).write("in.txt", "given");
    world.step(
        "look",
        &json!({}),
        "os.remove('in.txt')\nreturn [p, sorted(os.listdir()), os.path.abspath('a')]",
    );
    let nodes = json!([
        { "id": "join", "intent": "look", "params": { "a": "$a.0", "b": ["$b"], "c": "$$a" } },
        { "id": "a", "intent": "meet", "params": { "name": "a" } },
        { "id": "b", "skill": "meet", "intent": "meet", "params": { "name": "b" } },
    ]);
    let report = world.flow(nodes, &["--file", "in.txt"]).expect(0, "join: done").json();
    assert_eq!(
        report["outputs"]["join"],
        json!([{ "a": "a", "b": [["b", "in.txt"]], "c": "$a" }, ["a", "b"], "a"])
    );
    assert_eq!(report["files"], json!([world.shown("../work/a"), world.shown("../work/b")]));
    assert!(!world.path("../work/in.txt").exists() && world.read("in.txt") == "given");
}

#[test]
fn an_empty_mapping_in_an_empty_folder_is_an_output_like_any_other() {
    let world = World::new();
    let ran = world
        .step("none", &json!({}), "return {}")
        .flow(json!([{ "id": "a", "intent": "none" }]), &[]);
    assert_eq!(ran.expect(0, "succeeded").json()["outputs"], json!({ "a": {} }));
}

#[test]
fn a_large_output_travels_as_a_file() {
    let world = World::new();
    world.step("big", &json!({}), "return {'text': '字' * 1500000}");
    let intent = json!({ "params": { "file": "file", "text": "string" } });
    world.step("size", &intent, "return [os.path.getsize(p['file']), len(p['text'])]");
    let nodes = json!([
        { "id": "big", "intent": "big" },
        { "id": "size", "intent": "size", "params": { "file": "$big.text", "text": "$big.text" } },
    ]);
    let report = world.flow(nodes, &[]).expect(0, "succeeded").json();
    assert_eq!(
        (&report["outputs"]["size"], &report["files"]),
        (&json!([4_500_000, 1_500_000]), &json!([]))
    );
    let kept: Value =
        world.read(report["outputs"]["big"]["$file"].as_str().unwrap()).parse().unwrap();
    assert_eq!(kept["text"].as_str().unwrap().len(), 4_500_000);
}

#[test]
fn what_is_redacted_reaches_no_step_no_journal_and_no_report() {
    let world = World::new();
    world.step(
        "login",
        &json!({}),
        "return {'token': 'hun' + 'ter2', 'note': 'use sk-' + 'abc123'}",
    );
    world.step("echo", &json!({}), "return p").step(
        "die",
        &json!({}),
        "sys.exit('bad key sk-' + 'abc123')",
    );
    world.step("bare", &json!({}), "return {'token': ['hun' + 'ter2']}");
    let plan = json!({ "redact": { "fields": ["token"], "patterns": ["sk-\\w+"] }, "nodes": [
        { "id": "login", "intent": "login", "checks": [{ "subject": "token", "check": "regex_match", "pattern": "^hun" }] },
        { "id": "echo", "intent": "echo", "params": { "got": "$login" } },
        { "id": "again", "intent": "login", "returns": { "type": "array" } },
        { "id": "long", "intent": "login", "checks": [{ "subject": "token", "check": "min_length", "n": 20 }] },
        { "id": "die", "intent": "die" },
        { "id": "bare", "intent": "bare", "returns": { "type": "array" } },
    ] });
    let ran = world.flow(plan, &[]);
    let report = ran.expect(1, "bad key [redacted]").json();
    assert_eq!(
        report["outputs"]["echo"]["got"],
        json!({ "token": "[redacted]", "note": "use [redacted]" })
    );
    let page = world.hive(&["flow", "report", id(&report), "--format=html"]).stdout;
    world.write("../home/seen", [ran.stdout, ran.stderr, page].concat());
    let found = Command::new("grep")
        .args(["-rlE", "hunter2|abc123", &world.shown("../home")])
        .output()
        .unwrap();
    assert_eq!(
        (found.status.code(), String::from_utf8(found.stdout).unwrap()),
        (Some(1), String::new())
    );
}

#[test]
fn a_bad_plan_is_refused_before_anything_runs() {
    let world = World::new();
    let typed = json!({ "params": { "n": "number", "list": "array?" }, "returns": { "type": "object", "properties": { "ok": { "type": "boolean" } } } });
    world.step("first", &json!({}), "return 1").step("typed", &typed, "return {}").step(
        "online",
        &json!({}),
        "return 1",
    );
    let online = json!({ "permissions": { "net": ["example.com"] }, "triggers": [{ "intent": "online", "script": "step.py" }] });
    world.write("skills/online/skill.json", online.to_string());
    let cases = [
        (json!({ "intent": "first", "params": { "x": "$bad" } }), 2, "a cycle"),
        (json!({ "intent": "first", "params": { "x": "$nowhere" } }), 2, "unknown node `nowhere`"),
        (json!({ "intent": "frist" }), 2, "did you mean `first`?"),
        (json!({ "skill": "first@2", "intent": "first" }), 2, "no version fits"),
        (json!({ "skill": "first", "intent": "typed" }), 2, "unknown intent `typed`"),
        (
            json!({ "intent": "typed", "params": { "n": "four", "list": "$a" } }),
            2,
            "is not of type \"number\"",
        ),
        (
            json!({ "intent": "typed", "params": { "list": "$a" } }),
            2,
            "\"n\" is a required property",
        ),
        (
            json!({ "intent": "typed", "params": { "n": "$b.ok" } }),
            2,
            "is of type boolean, but `n` takes number",
        ),
        (
            json!({ "intent": "first", "checks": [{ "check": "min_length", "n": 0 }] }),
            2,
            "cannot fail",
        ),
        (json!({ "intent": "first", "returns": { "type": 3 } }), 2, "`returns`"),
        (json!({ "intent": "typed", "params": { "n": 2e19 } }), 2, "would lose digits"),
        (json!({ "message": "hello" }), 2, "needs a model"),
        (json!({ "intent": "online" }), 1, "--allow-host example.com"),
    ];
    for (mut bad, code, cause) in cases {
        bad["id"] = "bad".into();
        let nodes = json!([{ "id": "a", "intent": "first" }, { "id": "b", "intent": "typed", "params": { "n": "$a" } }, bad]);
        world.flow(nodes, &[]).expect(code, cause).expect(code, "`bad`");
    }
    assert_eq!(
        (world.calls("first"), world.hive(&["flow", "list", "--json"]).json()),
        (0, json!({ "runs": [] }))
    );
}

#[test]
fn a_plans_file_reads_as_it_was_saved_or_names_the_cause() {
    let world = World::new();
    world.step("first", &json!({}), "return 1");
    let check = |name: &str, bytes: &[u8]| {
        Ran::from(&mut world.write(name, bytes).flow_command(&["run", name, "--dry-run"]))
    };
    let utf16: Vec<u8> = "\u{feff}nodes:\r\n- id: 一\r\n  intent: first\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    check("a.yml", &utf16).expect(0, "warnings");
    let many: Vec<String> =
        (0..10_000).map(|it| format!("- {{ id: n{it}, intent: first }}\n")).collect();
    check("b.yaml", format!("nodes:\n{}", many.concat()).as_bytes()).expect(0, "warnings");
    check("c.json", b"{\"nodes\": [],\n\"nodes\": [1]}").expect(2, "`nodes` is given twice");
    check("d.json", "{\n“nodes”: []}".as_bytes()).expect(2, "d.json:2").expect(2, "curly quotes");
    check("e.yaml", format!("nodes: {}", "[ ']', ".repeat(200_000)).as_bytes())
        .expect(2, "e.yaml:1");
    let node = "nodes:\n- id: 一 # the first\n  intent: first\n  params:\n    text: ";
    let warnings = |text: &str| check("g.yaml", format!("{node}{text}").as_bytes()).json();
    assert_has(warnings("订单 #12 is late")["warnings"][0].as_str().unwrap(), "g.yaml:5: ` #`");
    assert_eq!(warnings("'Order #12' #quoted"), json!({ "warnings": [] }));
    for digits in ["18446744073709551617", &"9".repeat(50)] {
        check("h.yaml", format!("{node}{digits}").as_bytes()).expect(2, "");
        let plan = format!(
            r#"{{"nodes": [{{"id": 1, "intent": "first", "params": {{"n": {digits}}}}}]}}"#
        );
        check("h.json", plan.as_bytes()).expect(2, "would lose digits");
    }
    let levels: Vec<String> = (1..12)
        .map(|it| format!("a{it}: &a{it} [{}]\n", format!("*a{},", it - 1).repeat(9)))
        .collect();
    check("f.yaml", format!("a0: &a0 x\n{}", levels.concat()).as_bytes()).expect(2, "f.yaml");
}

#[test]
fn a_report_shows_the_graph_and_the_evidence_as_text() {
    let world = World::new();
    world
        .step(
            "odd",
            &json!({}),
            "return 'fine' if n > 1 else '<script>alert(1)</script> ``` \\x1b[2J'",
        )
        .step("echo", &json!({}), "return p");
    let plan = json!({ "name": "<b>Mine</b>", "nodes": [
        { "id": "odd", "intent": "odd", "checks": [{ "check": "regex_match", "pattern": "^fine$" }] },
        { "id": "next", "intent": "echo", "params": { "x": "$odd" } },
    ] });
    let report = world.flow(plan, &[]).json();
    let markdown = world.hive(&["flow", "report", id(&report)]).stdout;
    for part in [
        "n0 --> n1",
        "## Root causes",
        "`re_observe` at `odd`",
        "```` the value does not match: \"<script>",
    ] {
        assert_has(&markdown, part);
    }
    world.hive(&["flow", "report", id(&report), "-o", "report.html"]).expect(0, "wrote");
    let page = world.read("report.html");
    for part in ["<svg", "marker-end", "&lt;script&gt;alert(1)", "re_observe", "&lt;b&gt;Mine"] {
        assert_has(&page, part);
    }
    assert!(["<script", "src=", "http:", "https:", "\u{1b}"].iter().all(|it| !page.contains(it)));
    world.hive(&["flow", "report", "../x"]).expect(2, "unknown run");
}
