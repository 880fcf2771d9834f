//! What the level `sandbox` adds, with each back end.

use std::net::TcpListener;

use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use crate::world::{Ran, World, column};

const BACKENDS: [&str; 2] = ["bubblewrap", "gvisor"];

fn exec(world: &World, backend: &str, args: &[&str]) -> Ran {
    world.hive(&[&["exec", "--level", "sandbox", "--backend", backend, "demo"], args].concat())
}

#[test]
#[ignore = "needs bwrap and runsc"]
fn nothing_but_the_grants_is_visible() {
    let world = World::new();
    world.script("a.py", "import os, sys; print(os.path.exists(sys.argv[1]), os.path.exists('/proc/' + sys.argv[2]))");
    let args =
        ["a.py", &world.write("secret", "").shown("secret"), &std::process::id().to_string()];
    world.hive(&[&["exec", "demo", "--level", "basic"], &args[..]].concat()).expect(0, "True True");
    for backend in BACKENDS {
        let report = exec(&world, backend, &[&args[..], &["--json"]].concat())
            .expect(0, "False False")
            .json();
        assert_eq!(report["protections"][3], backend);
        exec(&world, backend, &[&args[..], &["--allow-read", "secret"]].concat())
            .expect(0, "True False");
    }
    let levels = &world.json(&["doctor"])["levels"];
    assert_eq!(column(levels, "name"), ["basic", "strict", "sandbox", "gvisor"]);
    assert!(levels.as_array().unwrap().iter().all(|level| level["available"] == true), "{levels}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_back_end_is_refused_and_named() {
    let world = World::new();
    let path = world.script("a.sh", "echo ran").path_with(&["bash"]);
    let hive = |args: &[&str]| Ran::from(world.command(args).env("PATH", &path));
    hive(&["exec", "demo", "a.sh", "--level", "sandbox"]).expect(1, "apt install bubblewrap");
    world.link("../bin-bash/runsc", "/bin/false");
    hive(&["exec", "demo", "a.sh", "--level", "sandbox", "--backend", "gvisor"])
        .expect(1, "could not be built");
    std::fs::remove_file(world.path("../bin-bash/runsc")).unwrap();
    hive(&["doctor"]).expect(0, "apt install runsc").expect(0, "apt install ruby");
    hive(&["doctor", "--level", "sandbox"]).expect(1, "FAILED");
    hive(&["exec", "demo", "a.sh", "--backend", "gvisor"]).expect(2, "needs the level `sandbox`");
}

#[test]
#[ignore = "needs bwrap and runsc"]
fn each_resource_has_a_limit() {
    let world = World::new();
    world.write(
        "../home/hive.yaml",
        "scripts: {cpu_time: 3, memory: 400, max_processes: 20, max_file_size: 1}",
    );
    world
        .script("spin.sh", "while :; do :; done")
        .script("big.sh", "exec head -c 2000000 /dev/zero > big");
    world.script("hog.py", "import time; held = b'x' * (600 << 20); time.sleep(60)");
    world.script("crowd.sh", "for n in $(seq 60); do sleep 60 & done; wait");
    world.script("trace.py", "import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)");
    for backend in BACKENDS {
        exec(&world, backend, &["spin.sh"]).expect(1, "CPU time");
        exec(&world, backend, &["hog.py"]).expect(1, "memory limit of 400 MB");
        exec(&world, backend, &["crowd.sh"]).expect(1, "limit of 20 processes");
        exec(&world, backend, &["trace.py"]).expect(1, "forbidden system call");
        exec(&world, backend, &["spin.sh", "--timeout", "0.5"]).expect(1, "timed out");
        exec(&world, backend, &["big.sh", "--workdir", backend]).expect(1, "wrote");
        assert_eq!(world.read(&format!("{backend}/big")).len(), 1 << 20);
    }
    world.script(
        "fill.sh",
        "for n in $(seq 500); do head -c 1000000 /dev/zero > /dev/shm/$n; done; sleep 60",
    );
    exec(&world, "bubblewrap", &["fill.sh"]).expect(1, "memory limit");
}

#[test]
#[ignore = "needs bwrap and runsc"]
fn declared_permissions_deny_what_they_do_not_ask_for() {
    let world = World::new();
    world.script("a.sh", "echo begun; /bin/echo started");
    for backend in BACKENDS {
        world.script("skill.json", r#"{"permissions": {"execute": true}}"#);
        exec(&world, backend, &["a.sh"]).expect(0, "started");
        world.script("skill.json", r#"{"permissions": {}}"#);
        assert_eq!(exec(&world, backend, &["a.sh"]).expect(1, "`execute: true`").stdout, "begun\n");
    }
}

const FETCH: &str = r"
import http.client, os, socket, sys, urllib.request
port, other = map(int, sys.argv[1:])
def tunnel():
    connection = http.client.HTTPConnection(os.environ['https_proxy'].split('//')[1])
    connection.set_tunnel('127.0.0.1', port); connection.request('GET', '/'); return connection.getresponse()
attempts = {
    'listed': lambda: urllib.request.urlopen(f'http://127.0.0.1:{port}/a?b', b'body', 9).read()[0],
    'tunnel': lambda: tunnel().read()[0],
    'unlisted': lambda: urllib.request.urlopen(f'http://127.0.0.1:{other}/', timeout=9),
    'direct': lambda: socket.create_connection(('127.0.0.1', port)),
}
for name, attempt in attempts.items():
    try: attempt(); print(name, end=' ')
    except (OSError, KeyError): pass
";

#[tokio::test]
#[ignore = "needs bwrap and runsc"]
async fn only_listed_hosts_are_reached_and_only_through_the_proxy() {
    let (server, other) =
        (MockServer::builder().start().await, TcpListener::bind("127.0.0.1:0").unwrap());
    Mock::given(matchers::any())
        .respond_with(ResponseTemplate::new(200).set_body_string("hello"))
        .mount(&server)
        .await;
    other.set_nonblocking(true).unwrap();
    let (host, other_host) = (server.address().to_string(), other.local_addr().unwrap());
    let args = ["a.py", &server.address().port().to_string(), &other_host.port().to_string()];
    let world = World::new();
    world.script("a.py", FETCH);
    for backend in BACKENDS {
        let listed = exec(&world, backend, &[&args[..], &["--allow-host", &host]].concat());
        assert_eq!(
            listed.expect(0, &format!("--allow-host {other_host} grants")).stdout,
            "listed tunnel "
        );
        assert_eq!(exec(&world, backend, &args).stdout, "");
    }
    let first = &server.received_requests().await.unwrap()[0];
    assert_eq!(
        (first.url.path(), first.url.query(), first.body.as_slice()),
        ("/a", Some("b"), &b"body"[..])
    );

    world.script("skill.json", &format!(r#"{{"permissions": {{"net": ["{host}"]}}}}"#));
    assert_eq!(
        exec(&world, "bubblewrap", &[&args[..], &["--allow-net"]].concat()).stdout,
        "listed tunnel "
    );
    exec(&world, "bubblewrap", &args).expect(1, &format!("grant it with --allow-host {host}"));
    assert!(other.accept().is_err());

    world.script("skill.json", "{}");
    let control = ["a.py", args[1], args[1], "--allow-net"];
    assert_eq!(exec(&world, "bubblewrap", &control).stdout, "listed unlisted direct ");
}
