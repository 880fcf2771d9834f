//! Input past each limit of docs/reference.md is refused, with little memory and time.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use crate::world::{Ran, World};

const MIB: u64 = 1 << 20;

impl World {
    /// The program, with 1 GiB of address space to write in and 20 s of processor time. Its stdin
    /// never ends.
    fn capped(&self, line: &str) -> Ran {
        let hive = self.command(&[]);
        let mut shell = Command::new("bash");
        let script = format!("ulimit -d 1048576 -t 20; exec \"$0\" {line} </dev/zero");
        shell.args(["-c", &script]).arg(hive.get_program()).current_dir(self.path("")).env_clear();
        Ran::from(shell.envs(hive.get_envs().filter_map(|(name, value)| Some((name, value?)))))
    }

    /// A file that takes no room on the disk.
    fn sparse(&self, relative: &str, bytes: u64) -> &Self {
        let file = File::options().write(true).open(self.write(relative, "").path(relative));
        file.unwrap().set_len(bytes).unwrap();
        self
    }
}

/// Nine levels of nine aliases.
fn alias_bomb() -> String {
    let level =
        |it: usize| format!("a{it}: &a{it} [{}]\n", vec![format!("*a{}", it - 1); 9].join(","));
    format!("a0: &a0 [lol]\n{}", (1..10).map(level).collect::<String>())
}

fn hostile_yaml() -> [(String, &'static str); 3] {
    [
        (format!("a: {}\n", "x".repeat(300 << 10)), "256 KiB"),
        (format!("a: {}\n", "[".repeat(100_000)), "brackets"),
        (format!("metadata:\n  {}", alias_bomb().replace('\n', "\n  ")), "aliases"),
    ]
}

#[test]
fn a_file_that_never_ends_is_refused_wherever_it_is_named() {
    let world = World::new();
    world.script("a.sh", "cat").sparse("huge", 8192 * MIB);
    for file in ["/dev/zero", "huge"] {
        for line in [
            "eval FILE",
            "list --config FILE",
            "flow run FILE",
            "run hello --output-schema FILE",
            "sign skills/demo --key FILE",
            "verify skills/demo --key FILE",
            "policy set FILE --to http://127.0.0.1:9",
        ] {
            let ran = world.capped(&line.replace("FILE", file));
            let cause = if ran.stderr.contains("regular") { "not a regular file" } else { " MiB" };
            ran.expect(2, file).expect(2, cause);
        }
    }
    world.capped("chat --history huge").expect(2, "larger than 1024 MiB");
    world.capped("exec demo a.sh --stdin -").expect(2, "larger than 64 MiB");
    world.capped("chat --model openai:m --base-url http://127.0.0.1:9").expect(2, "64 MiB");
}

#[test]
fn a_skills_own_files_are_bounded() {
    for file in ["SKILL.md", "skill.json"] {
        let world = World::new();
        world.skill("demo", "Demonstrates.").sparse(&format!("skills/demo/{file}"), 8192 * MIB);
        world.capped("validate skills/demo").expect(1, "larger than 2 MiB");
    }
    let world = World::new();
    for (fields, cause) in hostile_yaml() {
        world.skill("demo", &format!("Demonstrates.\n{fields}"));
        world.capped("validate skills/demo").expect(1, cause);
    }
    let named = format!("---\nname: {}\ndescription: Demonstrates.\n---\n", "n".repeat(201));
    world
        .write("skills/demo/SKILL.md", named)
        .capped("validate skills/demo")
        .expect(1, "200 characters");
}

#[test]
fn a_configuration_a_lock_file_and_an_index_are_bounded() {
    let world = World::new();
    for (text, cause) in hostile_yaml() {
        world.write("own.yaml", text).capped("list --config own.yaml").expect(2, cause);
    }
    world.sparse("site/.well-known/agent-skills/index.json", 8192 * MIB);
    world.capped("add ./site").expect(1, "32 MiB");
    world.sparse("hive.lock", 8192 * MIB).capped("sync").expect(1, "32 MiB");
}

#[test]
fn a_skill_from_outside_is_bounded() {
    let world = World::new();
    let manifest = "---\nname: big\ndescription: Is big.\n---\n";
    world.write("heavy/big/SKILL.md", manifest).sparse("heavy/big/data", 8192 * MIB);
    world.capped("add ./heavy").expect(1, "256 MiB");
    world.sparse("heavy/big/data", 300 * MIB).shell("heavy", "tar cf - big | gzip -1 >../big.tgz");
    world.capped("add ./big.tgz").expect(1, "256 MiB");
    world.write("many/big/SKILL.md", manifest).shell("many/big", "seq 20001 | xargs touch");
    world.capped("add ./many").expect(1, "20000 files");
    assert!(!world.path("hive.lock").exists());
}

#[test]
fn code_that_is_too_large_or_deep_to_scan_is_held_back() {
    let world = World::new();
    for (code, cause) in [
        ("a = 1\n".repeat(1_500_000), "8 MiB"),
        (format!("a = {}1{}", "(".repeat(50_000), ")".repeat(50_000)), "deep"),
    ] {
        world
            .script("a.py", &code)
            .capped("scan skills/demo")
            .expect(1, cause)
            .expect(1, "quarantine");
    }
}

#[test]
fn a_message_and_a_filled_body_are_bounded() {
    let world = World::new();
    let body = "$ARGUMENTS ".repeat(100_000);
    world.write(
        "skills/echo/SKILL.md",
        format!("---\nname: echo\ndescription: Echoes.\n---\n{body}"),
    );
    world
        .capped(&format!("prompt '/echo {}'", "x".repeat(100_000)))
        .expect(2, "too long for the skill");
}

#[test]
fn a_plan_and_its_folder_are_bounded() {
    let world = World::new();
    let node = |id: usize| json!({ "id": format!("n{id}"), "intent": "analyze_text", "params": { "file": "data" } });
    let plans = [
        (
            json!({ "nodes": (0..100_001).map(node).collect::<Vec<_>>() }).to_string(),
            "100000 nodes",
        ),
        (format!("{{\"nodes\": {}", "[".repeat(1_000_000)), "deep"),
        (json!({ "nodes": [{ "id": "n".repeat(129), "intent": "a" }] }).to_string(), "128 letters"),
    ];
    for (plan, cause) in plans {
        world.write("plan.json", plan).capped("flow run plan.json").expect(2, cause);
    }
    world.write("plan.yaml", alias_bomb()).capped("flow run plan.yaml").expect(2, "aliases");
    world
        .write("plan.json", json!({ "nodes": [node(0)] }).to_string())
        .sparse("work/data", 8192 * MIB);
    world.capped("flow run plan.json --workdir work").expect(1, "2 GiB");
}

#[test]
fn an_intents_schema_dependencies_and_result_are_bounded() {
    let world = World::new();
    let intent =
        |returns| json!({ "triggers": [{ "intent": "go", "script": "a.py", "returns": returns }] });
    let twice = |it: usize| {
        let next = json!({ "$ref": format!("#/$defs/d{}", it + 1) });
        (format!("d{it}"), if it == 30 { json!({}) } else { json!({ "allOf": [next, next] }) })
    };
    let bomb = json!({ "$ref": "#/$defs/d0", "$defs": (0..=30).map(twice).collect::<serde_json::Map<_, _>>() });
    world
        .script("a.py", "while True: print('1' * 65536)")
        .script("skill.json", &intent(bomb).to_string());
    world.capped("validate skills/demo").expect(1, "50000 values");

    world
        .script("skill.json", &intent(json!({})).to_string())
        .script("a.py", "print('1' * 50_000_000)");
    world.capped("run --intent go --skills skills").expect(1, "1000000");

    world.sparse("skills/demo/requirements.txt", 8192 * MIB);
    world.capped("exec demo a.py --skills skills").expect(1, "larger than 1 MiB");
}
