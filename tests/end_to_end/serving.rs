//! The HTTP gateway: tokens, tenants, tasks, events and bad input.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::world::{World, assert_has, column, eventually};

pub(crate) const ADMIN: &str = "dummy-admin";

/// A running `hive serve`, which is killed when dropped.
pub(crate) struct Served {
    pub(crate) child: Child,
    pub(crate) address: String,
    /// The link that it printed.
    pub(crate) link: String,
}

impl World {
    pub(crate) fn serve(&self, flags: &[&str]) -> Served {
        self.serve_as(ADMIN, flags)
    }

    fn serve_as(&self, token: &str, flags: &[&str]) -> Served {
        Served::from(&mut self.serve_command(token, flags))
    }

    pub(crate) fn serve_command(&self, token: &str, flags: &[&str]) -> Command {
        let mut command = self.command(&["serve", "--skills", "skills"]);
        command.args((!flags.contains(&"--listen")).then_some("--listen=127.0.0.1:0"));
        command.args(flags).env("HIVE_TOKEN", token).env("OPENAI_API_KEY", "dummy");
        command
    }

    pub(crate) fn token(&self, workspace: &str, role: &str) -> String {
        self.hive(&["token", "create", "--workspace", workspace, "--role", role])
            .expect(0, "hive_")
            .stdout
            .trim()
            .into()
    }

    /// The skill `demo`, whose intent `wait` ends when `../gate/open` exists, and leaves a file.
    pub(crate) fn with_waiting_step(&self) -> &Self {
        let gate = self.write("../gate/.keep", "").shown("../gate/open");
        let script = format!(
            "until [ -e {gate} ]; do sleep 0.05; done\ncat ./*.in > out.txt; ln -s /etc/hostname link; echo 1\n"
        );
        self.script("wait.sh", &script).script(
            "skill.json",
            r#"{"triggers": [{"intent": "wait", "script": "wait.sh", "effect": "pure"}]}"#,
        )
    }
}

impl From<&mut Command> for Served {
    fn from(command: &mut Command) -> Self {
        let (mut child, mut line) =
            (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let printed = line.trim().trim_start_matches("Hive is at ").to_owned();
        Self { child, address: printed.split('/').nth(2).unwrap().into(), link: printed }
    }
}

impl Served {
    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// HTTP/1.0, so that the answer is not in chunks.
    pub(crate) fn open(&self, token: &str, request: &str, headers: &str, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let host = if headers.contains("Host") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.address)
        };
        let token = if token.is_empty() {
            String::new()
        } else {
            format!("Authorization: Bearer {token}\r\n")
        };
        let length = if headers.contains("Length") {
            String::new()
        } else {
            format!("Content-Length: {}\r\n", body.len())
        };
        write!(stream, "{request} HTTP/1.0\r\n{host}{token}{length}{headers}Content-Type: application/json\r\n\r\n").unwrap();
        stream.write_all(body).unwrap();
        stream
    }

    pub(crate) fn send(
        &self,
        token: &str,
        request: &str,
        headers: &str,
        body: &[u8],
    ) -> (u16, String) {
        let mut answer = Vec::new();
        self.open(token, request, headers, body).read_to_end(&mut answer).unwrap();
        let answer = String::from_utf8_lossy(&answer);
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    #[track_caller]
    pub(crate) fn expect(&self, status: u16, token: &str, request: &str, body: &Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (found, text) = self.send(token, request, "", body.as_bytes());
        assert_eq!(found, status, "{request}: {text}");
        text.parse().unwrap_or(Value::String(text))
    }

    #[track_caller]
    pub(crate) fn get(&self, token: &str, path: &str) -> Value {
        self.expect(200, token, &format!("GET {path}"), &Value::Null)
    }

    pub(crate) fn start(&self, token: &str, mut task: Value) -> String {
        task["background"] = true.into();
        format!("/tasks/{}", self.expect(202, token, "POST /tasks", &task)["id"].as_str().unwrap())
    }

    #[track_caller]
    pub(crate) fn ends(&self, token: &str, task: &str, status: &str) -> Value {
        eventually(|| self.get(token, task)["status"] != "running");
        let task = self.get(token, task);
        assert_eq!(task["status"], status, "{task}");
        task
    }

    fn events(&self, token: &str, after: &str) -> impl Iterator<Item = (String, Value)> + use<> {
        let stream = self.open(token, "GET /events", &format!("Last-Event-ID: {after}\r\n"), b"");
        let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
        std::iter::from_fn(move || {
            let id = lines.find_map(|it| it.strip_prefix("id: ").map(str::to_owned))?;
            Some((id, lines.next()?.strip_prefix("data: ")?.parse().unwrap()))
        })
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

#[test]
fn there_is_always_a_token_and_only_the_listed_routes_are_open() {
    let world = World::new();
    let server = world.serve_as("", &[]);
    let made = server.link.split_once("#token=").unwrap().1;
    assert_eq!(server.get(made, "/status")["role"], "admin");
    for path in ["/health", "/", "/docs", "/web/app.js"] {
        server.get("", path);
    }
    let document = server.get("", "/openapi.json");
    for (path, methods) in
        document["paths"].as_object().unwrap().iter().filter(|it| it.0 != "/health")
    {
        for method in methods.as_object().unwrap().keys() {
            let request = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            for token in ["", "wrong"] {
                assert_has(server.expect(401, token, &request, &Value::Null).to_string(), "token");
            }
        }
    }
    server.expect(401, "", "POST /mcp", &json!({}));
    world.hive(&["serve", "--listen", "127.0.0.1:0"]).expect(2, "another server");

    let secret = world.token("default", "read");
    server.get(&secret, "/skills");
    server.expect(403, &secret, "POST /tasks", &json!({ "message": "hi" }));
    world.shell("..", &format!("! grep -rq {secret} home"));
    let id = world.hive(&["token", "list", "--json"]).json()["tokens"][0]["id"].take();
    let following = server.events(&secret, "0");
    world.hive(&["token", "revoke", id.as_str().unwrap()]).expect(0, "revoked");
    eventually(|| server.send(&secret, "GET /skills", "", b"").0 == 401);
    assert_eq!(following.count(), 1);
    assert_eq!(
        column(&server.get(made, "/audit")["entries"], "action"),
        ["revoke_token", "forbidden", "create_token"]
    );
}

#[test]
fn bad_requests_get_a_prompt_status_and_a_reason() {
    let world = World::new();
    let server = world.serve(&["--host", "hive.example"]);
    let mut idle = TcpStream::connect(&server.address).unwrap();
    idle.write_all(b"GET /health HTTP/1.1\r\nHo").unwrap();
    let cases = [
        ("GET /health", "Host: evil.example\r\n", "", 403, "Host"),
        ("GET /health", "Host: hive.example\r\nOrigin: https://hive.example\r\n", "", 200, "ok"),
        ("GET /skills", "Origin: http://evil.example\r\n", "", 403, "Origin"),
        ("POST /tasks", "", "{\"message\": ", 400, "EOF"),
        ("POST /tasks", "", "{\"mesage\": \"x\"}", 422, "unknown field"),
        ("POST /tasks", "", "{\"plan\": {\"nodes\": [{\"id\": \"a\"}]}}", 400, "node `a`"),
        ("POST /tasks", "", "{\"message\": \"x\", \"files\": [\"../..\"]}", 404, "unknown upload"),
        ("POST /uploads?name=../x", "", "x", 400, "no folder"),
        ("POST /tasks", "Content-Length: 99000000\r\n", "{", 413, "8 MiB"),
        ("GET /nowhere", "", "", 404, "not_found"),
        ("POST /tasks", "Content-Length: 10\r\n", "{", 408, "too slowly"),
    ];
    for (request, headers, body, status, reason) in cases {
        let (found, text) = server.send(ADMIN, request, headers, body.as_bytes());
        assert!(
            found == status && text.contains(reason) && text.parse::<Value>().is_ok(),
            "{request}: {found} {text}"
        );
    }
    assert_has(std::io::read_to_string(idle).unwrap(), "408");
    assert_has(
        server.get(ADMIN, "/metrics").as_str().unwrap(),
        "hive_http_requests_total{route=\"/tasks\",status=\"413\"} 1",
    );
}

#[test]
fn a_tenant_has_its_own_skills_tasks_files_events_and_limits() {
    let world = World::new();
    world.with_waiting_step().skill("secret", "For the blue team.\nx-hive: { workspace: blue }");
    world.write("../own/mine/SKILL.md", "---\nname: mine\ndescription: Blue's own.\n---\n");
    world.write("../home/hive.yaml", "workspaces: { blue: { skills: [../own] } }");
    let (blue, red) = (world.token("blue", "admin"), world.token("red", "admin"));
    let server = world.serve(&["--max-tasks", "1", "--allow-read", &world.shown("../gate")]);
    assert_eq!(column(&server.get(&blue, "/skills")["skills"], "name"), ["demo", "mine", "secret"]);
    assert_eq!(column(&server.get(&red, "/skills")["skills"], "name"), ["demo"]);
    assert_eq!(server.get(&red, "/search?q=blue")["matches"], json!([]));
    assert_eq!(server.get(&blue, "/skills/secret")["judgement"]["verdict"], "allow");

    let upload: Value =
        server.send(&blue, "POST /uploads?name=a.in", "", "输入".as_bytes()).1.parse().unwrap();
    let work = json!({ "intent": "wait", "files": [upload["id"]] });
    let task = server.start(&blue, work.clone());
    server.expect(429, &blue, "POST /tasks", &work);
    server.expect(404, &red, "POST /tasks", &work);
    world.write("../gate/open", "");
    assert_eq!(server.ends(&blue, &task, "succeeded")["result"]["files"], json!(["out.txt"]));
    assert_eq!(server.get(&blue, &format!("{task}/file?path=out.txt")), "输入");
    for path in ["link", "../../../../server.sqlite", "/etc/hostname"] {
        server.expect(404, &blue, &format!("GET {task}/file?path={path}"), &Value::Null);
    }
    for request in [
        format!("GET {task}"),
        format!("GET {task}/file?path=out.txt"),
        format!("POST {task}/cancel"),
        "GET /skills/secret".into(),
    ] {
        server.expect(404, &red, &request, &Value::Null);
    }
    server.expect(403, &red, "GET /metrics", &Value::Null);
    assert_eq!(
        (&server.get(&red, "/tasks")["tasks"], &server.get(&red, "/usage")["days"]),
        (&json!([]), &json!([]))
    );
    assert_eq!(server.get(&blue, "/usage")["days"][0]["tasks"], 1);

    let own = server.expect(200, &red, "POST /tasks", &json!({ "intent": "wait" }));
    let seen: Vec<_> = server.events(&red, "0").take(3).collect();
    assert_eq!((&seen[0].1["event"], &seen[1].1["task"]), (&json!("gap"), &own["id"]));
    assert_eq!(server.events(&red, &seen[1].0).next().unwrap(), seen[2]);
}

#[test]
fn the_rate_is_limited() {
    let world = World::new();
    let server = world.serve(&["--rate", "1"]);
    assert!((0..20).any(|_| server.send(ADMIN, "GET /skills", "", b"").0 == 429));
    server.get(&world.token("other", "read"), "/skills");
}

#[test]
fn accepted_tasks_survive_a_kill_and_a_stop_drains() {
    let world = World::new();
    let gate = world.with_waiting_step().shown("../gate");
    let (run, plan) = (
        json!({ "intent": "wait" }),
        json!({ "plan": { "nodes": [{ "id": "a", "intent": "wait" }] } }),
    );
    let server = world.serve(&["--allow-read", &gate]);
    let [cancelled, kept_run, kept_plan] =
        [&plan, &run, &plan].map(|it| server.start(ADMIN, it.clone()));
    server.expect(202, ADMIN, &format!("POST {cancelled}/cancel"), &Value::Null);
    server.ends(ADMIN, &cancelled, "cancelled");
    drop(server);

    let mut server = world.serve(&["--allow-read", &gate, "--max-tasks", "2"]);
    server.expect(429, ADMIN, "POST /tasks", &run);
    world.shell(".", &format!("kill -TERM {}", server.child.id()));
    eventually(|| TcpStream::connect(&server.address).is_err());
    assert!(server.child.try_wait().unwrap().is_none());
    world.write("../gate/open", "");
    assert!(server.child.wait().unwrap().success());

    std::fs::remove_file(world.path("../gate/open")).unwrap();
    let server = world.serve(&["--allow-write", &gate]);
    assert_eq!(server.get(ADMIN, &kept_run)["status"], "succeeded");
    assert_eq!(server.get(ADMIN, &format!("{kept_plan}/outputs/a")), 1);
    let with_effects = server.start(ADMIN, run);
    drop(server);
    world.serve(&["--allow-write", &gate]).ends(ADMIN, &with_effects, "interrupted");
}

#[test]
fn a_restart_does_not_repeat_an_effectful_intent() {
    let world = World::new();
    world.script("pay.sh", "touch begun; sleep 60");
    world.script("skill.json", r#"{"triggers": [{"intent": "pay", "script": "pay.sh"}]}"#);
    let server = world.serve(&[]);
    let task = server.start(ADMIN, json!({ "intent": "pay" }));
    let find = || std::process::Command::new("find").arg(world.path("../home")).output().unwrap();
    eventually(|| String::from_utf8(find().stdout).unwrap().contains("/begun"));
    drop(server);
    world.serve(&[]).ends(ADMIN, &task, "interrupted");
}

#[test]
fn a_script_waits_for_an_admins_answer() {
    let world = World::new();
    let gate = world.with_waiting_step().write("../gate/open", "").shown("../gate");
    let (runner, server) = (
        world.token("default", "run"),
        world.serve(&["--require-approval", "--allow-read", &gate]),
    );
    for (approve, status) in [(true, "succeeded"), (false, "failed")] {
        let task = server.start(&runner, json!({ "intent": "wait" }));
        eventually(|| server.get(&runner, "/approvals")["approvals"] != json!([]));
        let question = server.get(&runner, "/approvals")["approvals"][0].take();
        assert!(
            task.ends_with(question["task"].as_str().unwrap())
                && question["command"] == json!(["wait.sh"])
        );
        let (request, answer) = (
            format!("POST /approvals/{}", question["id"].as_str().unwrap()),
            json!({ "approve": approve }),
        );
        server.expect(403, &runner, &request, &answer);
        server.expect(204, ADMIN, &request, &answer);
        server.ends(&runner, &task, status);
    }
}

#[test]
fn a_stored_token_in_the_servers_environment_keeps_its_role_and_can_be_revoked() {
    let world = World::new();
    let token = world.skill("pots", "Fires pots.").token("default", "read");
    let server = world.serve_as(&token, &[]);
    server.get(&token, "/skills");
    server.expect(403, &token, "GET /audit", &Value::Null);
    drop(server);

    let listed = world.json(&["token", "list"]);
    world.hive(&["token", "revoke", column(&listed["tokens"], "id")[0]]).expect(0, "");
    let server = world.serve_as(&token, &[]);
    server.expect(401, &token, "GET /skills", &Value::Null);

    // The one that a server made for itself may be given back to it.
    let own = server.link.split_once("#token=").unwrap().1.to_owned();
    drop(server);
    world.serve_as(&own, &[]).get(&own, "/audit");
}
