//! What a server keeps and removes: conversations of tasks, quotas, and a disk that fills.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::obedient::model;
use crate::serving::{ADMIN, Served};
use crate::world::{World, assert_has, column, eventually};

fn script(name: &str) -> String {
    format!("call: run_script {}", json!({ "skill": "demo", "script": name }))
}

#[tokio::test]
async fn a_task_continues_a_conversation_whose_folder_goes_with_its_last_task() {
    let (world, model) = (World::new(), model().await);
    world.script("add.sh", "echo a >> log.txt; wc -l < log.txt");
    let server = world.serve_with(&model, &[]);
    let post = |task: Value| server.expect(200, ADMIN, "POST /tasks", &task);
    let first = post(json!({ "message": script("add.sh"), "skills": ["demo"] }));
    let failed = server
        .start(ADMIN, json!({ "message": "Hello", "model": "absent", "previous": first["id"] }));
    let failed = server.ends(ADMIN, &failed, "failed");
    let last = post(json!({ "message": script("add.sh"), "previous": failed["id"] }));
    assert_eq!(
        (&last["previous"], &last["result"]["activated"], &last["result"]["files"]),
        (&failed["id"], &json!(["demo"]), &json!(["log.txt"]))
    );
    server.expect(
        404,
        &world.token("other", "run"),
        "POST /tasks",
        &json!({ "message": "Hello", "previous": last["id"] }),
    );
    let found = server.get(ADMIN, "/tasks?q=RUN_script&limit=1");
    assert_eq!((&found["total"], &found["tasks"][0]["id"]), (&json!(2), &last["id"]));

    let path = |task: &Value| format!("/tasks/{}", task["id"].as_str().unwrap());
    for task in [&first, &failed] {
        server.expect(204, ADMIN, &format!("DELETE {}", path(task)), &Value::Null);
    }
    assert_eq!(server.get(ADMIN, &format!("{}/file?path=log.txt", path(&last))), "a\na\n");
    let more = post(json!({ "message": "seen: Files written so far", "previous": last["id"] }));
    assert_eq!(more["result"]["text"], "true");
    for task in [&last, &more] {
        server.expect(204, ADMIN, &format!("DELETE {}", path(task)), &Value::Null);
    }
    let count = "import sqlite3; print(*sqlite3.connect('server.sqlite').execute('select count(*) from objects').fetchone())";
    assert_eq!(
        world
            .shell("../home/server", &format!("ls tenants/default/tasks; python3 -c \"{count}\""))
            .trim(),
        "0"
    );
}

#[test]
fn a_route_has_its_instructions_tools_and_reasons() {
    let world = World::new();
    world.skill("pdf", "Merges PDF files.").skill("translator", "Translates a text.");
    world.write("skills/pdf/.env", "KEY=dummy").write("skills/pdf/forms.md", "Fill it in.");
    let server = world.serve(&[]);
    let trial = json!({ "message": "merge these", "files": ["a.pdf"], "include": ["instructions", "tools", "reasons"] });
    let route = server.expect(200, ADMIN, "POST /route", &trial);
    assert_has(route["instructions"].as_str().unwrap(), "BODY-OF-pdf");
    assert!(column(&route["tools"], "name").contains(&"activate_skill"));
    let best = &route["reasons"][0];
    assert_eq!(
        (&best["name"], &best["state"], column(&best["words"], "text")),
        (&json!("pdf"), &json!("activated"), vec!["merge"])
    );
    assert_eq!(
        column(&server.get(ADMIN, "/search?q=ansl&partial=true")["matches"], "name"),
        ["translator"]
    );
    assert_eq!(server.get(ADMIN, "/skills/pdf/file?path=forms.md"), "Fill it in.");
    for hidden in [".env", "../translator/SKILL.md"] {
        server.expect(404, ADMIN, &format!("GET /skills/pdf/file?path={hidden}"), &Value::Null);
    }
}

fn with_filler(world: &World, script: &str) {
    world.script("fill.sh", script).script(
        "skill.json",
        r#"{"triggers": [{"intent": "fill", "script": "fill.sh", "effect": "pure"}]}"#,
    );
}

#[test]
fn a_workspace_is_held_to_its_quota_until_it_deletes_something() {
    let world = World::new();
    with_filler(&world, "head -c 3000000 /dev/urandom > big; sleep 600");
    let (server, other) = (world.serve(&["--quota", "2"]), world.token("other", "run"));
    let upload =
        |token: &str, bytes: usize| server.send(token, "POST /uploads?name=a", "", &vec![1; bytes]);
    assert_has(upload(ADMIN, 3 << 20).1, "insufficient_quota");
    let task = server.start(ADMIN, json!({ "intent": "fill" }));
    assert_eq!(server.ends(ADMIN, &task, "failed")["error"]["code"], "insufficient_quota");
    server.expect(429, ADMIN, "POST /tasks", &json!({ "intent": "fill" }));
    assert_eq!([upload(ADMIN, 1).0, upload(&other, 1).0], [429, 201]);
    server.expect(204, ADMIN, &format!("DELETE {task}"), &Value::Null);
    assert_eq!(upload(ADMIN, 1 << 20).0, 201);
}

#[test]
#[ignore = "needs bwrap"]
fn a_full_disk_is_shown_ends_its_tasks_and_is_recovered_from() {
    let world = World::new();
    with_filler(&world, "cat /dev/zero > big; exit 1");
    let serve = world.write("../home/server/.keep", "").serve_command(ADMIN, &["--level", "basic"]);
    let (small, log) =
        (world.shown("../home/server"), std::fs::File::create(world.path("log")).unwrap());
    let mut command = Command::new("bwrap");
    command.args([
        "--die-with-parent",
        "--dev-bind",
        "/",
        "/",
        "--size",
        "20000000",
        "--tmpfs",
        &small,
    ]);
    command.arg(serve.get_program()).args(serve.get_args()).current_dir(world.path("")).env_clear();
    command
        .envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .stderr(Stdio::from(log));
    let server = Served::from(&mut command);
    let has_metric = |value: u8| {
        server.get(ADMIN, "/metrics").as_str().unwrap().contains(&format!("hive_disk_full {value}"))
    };
    assert!(has_metric(0));

    let task = server.start(ADMIN, json!({ "intent": "fill" }));
    server.ends(ADMIN, &task, "failed");
    assert_eq!(column(&server.get(ADMIN, "/tasks")["tasks"], "status"), ["failed"]);
    eventually(|| server.send("", "GET /health", "", b"").0 == 503);
    assert!(has_metric(1));
    assert_has(world.read("log"), "the disk is full");
    let (status, refusal) = server.send(ADMIN, "POST /uploads?name=a", "", &vec![1; 100_000]);
    assert!(status == 507 && refusal.contains("disk_full"), "{refusal}");

    // The small disk is mounted only where the server sees it.
    let inside = format!(
        "/proc/$(cat /proc/{0}/task/{0}/children | tr -d ' ')/root{small}",
        server.child.id()
    );
    world.shell(".", &format!("rm {inside}/tenants/default/tasks/*/big"));
    eventually(|| world.read("log").contains("room again"));
    assert_eq!(server.get("", "/health")["status"], "ok");
    let status = "import sqlite3; print(*sqlite3.connect('server.sqlite').execute('select status from tasks').fetchone())";
    eventually(|| {
        world
            .shell(
                ".",
                &format!(
                    "rm -f server.sqlite*; cp {inside}/server.sqlite* .; python3 -c \"{status}\""
                ),
            )
            .contains("failed")
    });
}
