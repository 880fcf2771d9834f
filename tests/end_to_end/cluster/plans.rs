use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::servers::{Running, Server, patiently, tool};
use crate::nodes::Shared;
use crate::plans::{EXAMPLES, id};
use crate::serving::{ADMIN, Served};
use crate::world::{Ran, World, assert_has, column};

/// The submitter is in `world`, and has no skills. The workers have those of `skills`.
struct Cluster {
    temporal: Server,
    _s3: Option<Server>,
    variables: Shared,
    world: World,
    skills: World,
}

impl Cluster {
    fn new(is_on_s3: bool) -> Self {
        let (world, skills) = (World::new(), World::new());
        let (temporal, s3) = (Server::temporal(&world), is_on_s3.then(|| Server::s3(&world)));
        let mut variables = s3
            .as_ref()
            .map_or_else(|| vec![("HIVE_STORE", world.shown("../store"))], Server::variables);
        variables.push(("HIVE_TEMPORAL", temporal.address.clone()));
        skills.write("../calls/.keep", "");
        Self { temporal, _s3: s3, variables, world, skills }
    }

    fn worker(&self, name: &str, flags: &[&str]) -> Running {
        let mut command =
            self.skills.command(&["worker", "--allow-write", &self.skills.shown("../calls")]);
        command
            .args(flags)
            .args(["--allow-env", "WORKER", "--allow-env", "API_KEY"])
            .envs(self.variables.clone());
        command
            .env("HIVE_HOME", self.skills.path(&format!("../{name}")))
            .env("WORKER", name)
            .env("API_KEY", "key-of-a-worker");
        let (mut worker, mut line) =
            (Running(command.stdout(Stdio::piped()).spawn().unwrap()), String::new());
        BufReader::new(worker.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
        assert_has(line, "ready");
        worker
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(&[&["flow"], args, &["--json"]].concat());
        command.envs(self.variables.clone());
        command
    }

    fn flow(&self, args: &[&str]) -> Ran {
        Ran::from(&mut self.command(args))
    }

    fn run(&self, plan: &Value) -> Command {
        self.world.write("plan.json", plan.to_string());
        self.command(&["run", "plan.json", "--workdir", "../work"])
    }

    fn gateway(&self) -> Served {
        Served::from(self.world.serve_command(ADMIN, &[]).envs(self.variables.clone()))
    }

    /// That of a run's first workflow.
    fn history(&self, run: &str) -> String {
        let temporal = |line: String| {
            Ran::from(&mut tool(
                &self.world,
                &format!("temporal workflow {line} -o json --address {}", self.temporal.address),
            ))
        };
        let mut name = None;
        patiently(|| {
            let all = temporal("list --limit 200".into()).json();
            let mut names = all
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["execution"]["workflowId"].as_str().unwrap());
            name = names.find(|it| it.starts_with(run) && it.ends_with("-0")).map(str::to_owned);
            name.is_some()
        });
        let mut command = self.world.command(&["worker", "--history", &name.unwrap()]);
        Ran::from(command.envs(self.variables.clone())).stdout
    }

    /// A step that ends once `../calls/open` exists.
    fn waiting_step(&self, name: &str, effect: &str) -> &World {
        let gate = self.skills.shown("../calls/open");
        let body = format!(
            "while not os.path.exists({gate:?}): time.sleep(0.2)\nreturn {{'by': os.environ['WORKER']}}"
        );
        self.skills.step(name, &json!({ "effect": effect }), &body)
    }
}

/// A history has its payloads in Base64.
fn payloads(history: &Value) -> String {
    match history {
        Value::Array(items) => items.iter().map(payloads).collect(),
        Value::Object(fields) => fields.values().map(payloads).collect(),
        Value::String(text) => {
            String::from_utf8_lossy(&BASE64_STANDARD.decode(text).unwrap_or_default()).into()
        }
        _ => String::new(),
    }
}

#[test]
#[ignore = "needs temporal, weed and node"]
fn the_examples_give_on_two_workers_what_they_give_here() {
    let (cluster, here) = (Cluster::new(true), World::new());
    let _workers = ["one", "two"].map(|it| cluster.worker(it, &["--concurrency", "1"]));
    for (example, file) in [("prices.yaml", "dearest.txt"), ("repair.json", "settings.json")] {
        let args = ["run", &format!("{EXAMPLES}/{example}"), "--workdir", "out"];
        let remote = cluster.flow(&args).expect(0, "succeeded").json();
        let local = here.hive(&[&["flow"], &args[..], &["--json"]].concat()).json();
        for field in ["status", "outputs", "repairs", "root_causes", "steps"] {
            assert_eq!(remote[field], local[field], "{field}");
        }
        assert_eq!(cluster.world.read(&format!("out/{file}")), here.read(&format!("out/{file}")));
        let texts = |events: Ran| {
            let mut texts: Vec<_> = events.json()["events"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| format!("{} {}", it["node"], it["text"]))
                .collect();
            texts.sort();
            texts
        };
        assert_eq!(
            texts(cluster.flow(&["events", id(&remote)])),
            texts(here.hive(&["flow", "events", id(&local), "--json"]))
        );
    }
    Ran::from(&mut cluster.run(&json!({ "nodes": [{ "id": "a", "intent": "save_fil" }] })))
        .expect(2, "did you mean `save_file`");
}

#[test]
#[ignore = "needs temporal and weed"]
fn data_goes_through_the_store_and_the_history_replays_without_it() {
    let cluster = Cluster::new(true);
    (cluster.skills)
        .step("make", &json!({}), "open('big.bin', 'wb').write(open('in.txt', 'rb').read() * 3000000)\nreturn {'text': '茶' * 1000000, 'ratio': 0.1 + 0.2}")
        .step("size", &json!({}), "if n == 1: sys.exit(p['token'] + os.environ['API_KEY'])\nreturn [len(p['text']), os.path.getsize('big.bin'), p['ratio']]");
    cluster.world.write("in.txt", "12345");
    let _workers = ["one", "two"].map(|it| cluster.worker(it, &["--skills", "skills"]));
    let plan = json!({ "nodes": [
        { "id": "make", "intent": "make", "checks": [{ "subject": "text", "check": "regex_match", "pattern": "^茶|key-in-a-check" }] },
        { "id": "size", "intent": "size", "params": { "text": "$make.text", "ratio": "$make.ratio", "token": "key-in-a-plan" } },
    ] });
    let report =
        Ran::from(cluster.run(&plan).args(["--file", "in.txt"])).expect(0, "key-in-a-plan").json();
    assert_eq!(report["outputs"]["size"], json!([1_000_000, 15_000_000, 0.1 + 0.2]));
    assert_eq!(cluster.world.read("../work/big.bin").len(), 15_000_000);

    let history = cluster.history(id(&report));
    cluster.world.write("history.json", &history);
    let payloads = payloads(&history.parse().unwrap());
    assert_has(&payloads, "size");
    assert!(
        payloads.len() < 20_000
            && !format!("{history}{payloads}").contains("key-")
            && !payloads.contains("dummy"),
        "{payloads}"
    );
    cluster.world.hive(&["worker", "--replay", "history.json"]).expect(0, "replays");
    cluster.world.write("other.json", history.replacen("hive-attempt", "hive-begin", 1));
    cluster.world.hive(&["worker", "--replay", "other.json"]).expect(1, "cannot replay");
}

#[test]
#[ignore = "needs temporal and weed"]
fn a_killed_worker_and_a_restart_of_temporal_lose_none_of_100_runs() {
    let mut cluster = Cluster::new(true);
    cluster.waiting_step("wait", "pure").step("echo", &json!({}), "return p");
    let ([one, _two], gateway) = (
        ["one", "two"].map(|it| cluster.worker(it, &["--skills", "skills", "--concurrency", "4"])),
        cluster.gateway(),
    );
    let plan = |number| json!({ "plan": { "nodes": [{ "id": "a", "intent": "wait" }, { "id": "b", "intent": "echo", "params": { "by": "$a.by", "number": number } }] } });
    let tasks: Vec<String> = (0..100).map(|it| gateway.start(ADMIN, plan(it))).collect();
    // Each worker is then in the middle of four steps.
    patiently(|| cluster.skills.calls("wait") >= 8);
    drop(one);
    cluster.skills.write("../calls/open", "");
    patiently(|| cluster.skills.calls("wait") >= 20);
    cluster.temporal.kill();
    assert!(cluster.skills.calls("echo") < 100);
    cluster.temporal.start();
    for (task, number) in tasks.iter().zip(0..) {
        patiently(|| gateway.get(ADMIN, task)["status"] != "running");
        let task = gateway.get(ADMIN, task);
        assert_eq!(
            task["result"]["outputs"]["b"],
            json!({ "by": "two", "number": number }),
            "{task}"
        );
    }
    assert!(cluster.skills.calls("wait") >= 104);
    cluster.world.write("history.json", cluster.history(tasks[0].trim_start_matches("/tasks/")));
    cluster.world.hive(&["worker", "--replay", "history.json"]).expect(0, "replays");
}

#[test]
#[ignore = "needs temporal"]
fn a_resume_on_workers_runs_every_step_again_on_an_input_that_has_changed() {
    let cluster = Cluster::new(false);
    cluster.skills.step("size", &json!({}), "return len(open('in').read())");
    let _worker = cluster.worker("one", &["--skills", "skills"]);
    cluster.world.write("../work/in", "123");
    let plan = json!({ "nodes": [
        { "id": "done", "intent": "size" },
        { "id": "stuck", "intent": "size", "checks": [{ "check": "in_range", "low": 4 }] },
    ] });
    let report = Ran::from(&mut cluster.run(&plan)).expect(1, "escalated").json();
    cluster.world.write("../work/in", "1234");
    let resumed = cluster.flow(&["resume", id(&report)]).json();
    assert_eq!(resumed["outputs"], json!({ "done": 4, "stuck": 4 }));
}

#[test]
#[ignore = "needs temporal"]
fn an_effectful_step_whose_worker_died_escalates_until_it_is_approved() {
    let cluster = Cluster::new(false);
    cluster.waiting_step("pay", "effectful").step(
        "note",
        &json!({}),
        "open('note.txt', 'w').write('due')\nreturn 1",
    );
    let one = cluster.worker("one", &["--skills", "skills"]);
    let plan = json!({ "nodes": [{ "id": "note", "intent": "note" }, { "id": "pay", "intent": "pay", "params": { "due": "$note" } }] });
    let submitter = Running(cluster.run(&plan).stderr(Stdio::null()).spawn().unwrap());
    patiently(|| cluster.skills.calls("pay") == 1);
    drop((one, submitter));
    let _two = cluster.worker("two", &["--skills", "skills"]);
    cluster.skills.write("../calls/open", "");

    let runs = cluster.flow(&["list"]).json();
    let run = id(&runs["runs"][0]);
    cluster.world.hive(&["flow", "resume", run]).expect(2, "is on Temporal");
    let report = cluster.flow(&["resume", run]).expect(1, "--approve=pay").json();
    assert_eq!((&report["status"], cluster.skills.calls("pay")), (&json!("escalated"), 1));
    cluster.flow(&["resume", run]).expect(1, "escalated");
    // The submitter has all that was made, so the store may have lost it.
    cluster.world.shell(
        "../store",
        "rm -r runs/default/*/files runs/default/*/values runs/default/*/layers",
    );
    assert_eq!(
        cluster.flow(&["resume", run, "--approve", "pay"]).json()["outputs"]["pay"]["by"],
        "two"
    );
    assert_eq!([cluster.skills.calls("note"), cluster.skills.calls("pay")], [1, 2]);
}

#[test]
#[ignore = "needs temporal"]
fn a_task_outlives_its_gateway_can_be_cancelled_and_refuses_a_corrupt_object() {
    let cluster = Cluster::new(false);
    cluster.waiting_step("wait", "pure");
    let (_worker, gateway) = (cluster.worker("one", &["--skills", "skills"]), cluster.gateway());
    let plan = json!({ "plan": { "nodes": [{ "id": "a", "intent": "wait" }] } });
    let [cancelled, kept] = [(); 2].map(|()| gateway.start(ADMIN, plan.clone()));
    let scripts = || cluster.skills.processes_in("../one");
    patiently(|| cluster.skills.calls("wait") == 2);
    let both = scripts();
    gateway.send(ADMIN, &format!("POST {cancelled}/cancel"), "", b"");
    patiently(|| scripts() < both);
    drop(gateway);
    let gateway = cluster.gateway();
    cluster.skills.write("../calls/open", "");
    assert_eq!(gateway.ends(ADMIN, &kept, "succeeded")["result"]["outputs"]["a"]["by"], "one");
    gateway.ends(ADMIN, &cancelled, "cancelled");
    assert_eq!(cluster.skills.calls("wait"), 2);

    cluster.world.write("in.txt", "sound");
    let mut submitter = cluster.run(&plan["plan"]);
    let submitter = submitter
        .args(["--file", "in.txt", "--task-queue", "late"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    patiently(|| {
        Command::new("sh")
            .args([
                "-c",
                "for it in runs/default/*/files/*; do grep -q sound $it && echo x > $it; done",
            ])
            .current_dir(cluster.world.path("../store"))
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    });
    let _late = cluster.worker("late", &["--skills", "skills", "--task-queue", "late"]);
    let report: Value =
        serde_json::from_slice(&submitter.wait_with_output().unwrap().stdout).unwrap();
    assert_has(report["error"].as_str().unwrap(), "is corrupt");
    cluster.flow(&["resume", id(&report)]).expect(0, "succeeded");
    assert_eq!(column(&cluster.flow(&["list"]).json()["runs"], "status"), ["succeeded"]);
}

#[test]
#[ignore = "needs temporal"]
fn a_run_whose_history_is_gone_repeats_no_effect_unasked() {
    let mut cluster = Cluster::new(false);
    cluster.waiting_step("wait", "pure").step("pay", &json!({ "effect": "effectful" }), "return n");
    let worker = cluster.worker("one", &["--skills", "skills"]);
    let nodes = json!([{ "id": "wait", "intent": "wait" }, { "id": "pay", "intent": "pay", "params": { "after": "$wait" } }]);
    let submitter =
        Running(cluster.run(&json!({ "nodes": nodes })).stderr(Stdio::null()).spawn().unwrap());
    patiently(|| cluster.skills.calls("wait") == 1);
    drop(submitter);
    let runs = cluster.world.hive(&["flow", "list", "--json"]).json();
    let run = id(&runs["runs"][0]);
    cluster.skills.write("../calls/open", "");
    patiently(|| cluster.skills.calls("pay") == 1);
    cluster.flow(&["resume", run, "--store", "../other"]).expect(1, "give the --store");

    drop(worker);
    cluster.temporal.kill();
    cluster.flow(&["list"]).expect(0, "as last seen");
    cluster.world.shell("..", "rm -r servers/temporal.db* store");
    cluster.temporal.start();
    Ran::from(cluster.command(&["list"]).env("TEMPORAL_NAMESPACE", "nope")).expect(2, "nope");
    let _worker = cluster.worker("two", &["--skills", "skills"]);
    cluster.flow(&["resume", run]).expect(1, "history is lost").expect(1, "--approve=pay");
    assert_eq!(cluster.skills.calls("pay"), 1);
    assert_eq!(cluster.flow(&["resume", run, "--approve", "pay"]).json()["outputs"]["pay"], 2);
}
