//! Secrets that a script uses and never holds, with other people's clients and a real TLS server.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::containers::PODMAN;
use crate::lasting::{open, prints};
use crate::world::{Mode, Ran, World, assert_has};

const KEY: &str = "dummy/key+1234";

/// It ends when it is dropped, since its stdin closes.
struct Vault {
    plain: String,
    secure: String,
    _server: Child,
}

fn vault(world: &World) -> Vault {
    let certificates =
        "set -e; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        $new -subj /CN=authority -keyout ca.key -out ca.pem
        $new -subj /CN=localhost -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    Ran::from(Command::new("sh").args(["-c", certificates]).current_dir(world.path("")))
        .expect(0, "");
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("attempts/vault.py")]).current_dir(world.path(""));
    let mut server =
        python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let ports = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (plain, secure) = ports.split_once(' ').unwrap();
    Vault {
        plain: format!("http://localhost:{plain}"),
        secure: format!("https://localhost:{secure}"),
        _server: server,
    }
}

fn run(world: &World, mode: Mode, line: &str, flags: &[&str]) -> Ran {
    world.script("a.sh", line);
    let mut command = world.command_in(mode, &[&["exec", "demo", "a.sh"], flags].concat());
    Ran::from(command.env("API_KEY", KEY).env("SSL_CERT_FILE", world.path("ca.pem")))
}

#[test]
#[ignore = "needs bwrap, curl, node, openssl, and Python's requests and openai"]
fn unchanged_clients_use_a_secret_over_http_and_https() {
    let world = World::new();
    let vault = vault(&world);
    // The Python that has the outside clients is the one beside `ruff`.
    let ruff = std::fs::read_link(format!("{}/ruff", world.path_with(&["ruff"]))).unwrap();
    let (python, environment) =
        (ruff.with_file_name("python3"), ruff.parent().unwrap().parent().unwrap());
    let clients = [
        r#"curl -fsS -H "Authorization: Bearer $API_KEY" $URL"#,
        r#"curl -fsS "$URL/?key=$API_KEY""#,
        r"git ls-remote ${URL/localhost/me:$API_KEY@localhost}/a.git refs/heads/*",
        r#"$PYTHON -c 'import os, requests; s = requests.Session(); s.auth = ("me", os.environ["API_KEY"]); s.get(os.environ["URL"]); print(s.get(os.environ["URL"]).text)'"#,
        r#"$PYTHON -c 'import os, openai; print(openai.OpenAI(base_url=os.environ["URL"], api_key=os.environ["API_KEY"]).models.list().data[0].id)'"#,
        r"node -e 'fetch(process.env.URL, {headers: {authorization: `Bearer ${process.env.API_KEY}`}}).then(r => r.text()).then(console.log)'",
        r#"node -e 'require(process.env.URL.split(":")[0]).get(process.env.URL, {auth: `me:${process.env.API_KEY}`}, r => r.pipe(process.stdout))'"#,
    ];
    let mut line = format!(
        "export PYTHON={} URL; for URL in {} {}; do\n",
        python.display(),
        vault.plain,
        vault.secure
    );
    line += &clients.join("\necho\n");
    line += "\ndone";
    let shared = ["--secret", "API_KEY@localhost", "--allow-read", environment.to_str().unwrap()];
    for (mode, flags) in [
        (Mode::Namespaces, &[][..]),
        (Mode::LandlockAlone, &[]),
        (Mode::Namespaces, &["--allow-net"]),
        (Mode::Namespaces, &["--level", "sandbox"]),
    ] {
        let ran = run(&world, mode, &line, &[&shared, flags].concat());
        assert_eq!(
            ran.stdout.matches("accepted").count(),
            2 * clients.len(),
            "{mode:?} {flags:?} {ran:#?}"
        );
    }
}

#[test]
#[ignore = "needs podman, curl and openssl"]
fn the_value_reaches_its_own_host_and_nothing_else() {
    let world = World::new();
    let Vault { plain, secure, _server } = vault(&world);
    let (own, other) = (&secure["https://".len()..], &plain["http://".len()..]);
    let (secret, bearer) = (format!("API_KEY@{own}"), r#"-H "Authorization: Bearer $API_KEY""#);
    let ways: [(Mode, &[&str]); 3] =
        [(Mode::Namespaces, &[]), (Mode::LandlockAlone, &[]), (Mode::Namespaces, PODMAN)];
    for (mode, level) in ways {
        let run = |world, mode, line: &str, flags: &[&str]| {
            run(world, mode, line, &[flags, level].concat())
        };
        // Reversed, so that the mask on a script's output cannot hide what the script saw.
        let line = format!(
            "(env; curl -si {bearer} -H 'Host: elsewhere' -d \"body=$API_KEY\" {secure}; curl -si -u me:$API_KEY {secure}) | rev"
        );
        let ran = run(&world, mode, &line, &["--secret", &secret, "--allow-env", "API_KEY"]);
        let seen: String = ran.stdout.chars().rev().collect();
        for part in [
            "API_KEY=hive-secret-API_KEY-placeholder",
            "x-echo: Basic ***",
            r#""echo": "Bearer ***""#,
        ] {
            assert_has(&seen, part);
        }
        assert!(!seen.contains(KEY));
        assert_has(
            world.read("requests.log"),
            &format!("{own} / Bearer {KEY} body=hive-secret-API_KEY-placeholder"),
        );

        let line = format!("curl -fsS {bearer} {plain}");
        run(&world, mode, &line, &["--secret", &secret])
            .expect(1, &format!("--allow-host {other}"));
        run(&world, mode, &line, &["--secret", &secret, "--allow-host", other]).expect(1, "401");
        assert!(!world.read("requests.log").contains(&format!("{other} / Bearer {KEY}")));
        run(&world, mode, &format!("curl -sS --noproxy '*' {plain}"), &["--allow-host", other])
            .expect(1, "honour HTTP_PROXY");
    }

    // A server that the host does not trust is sent nothing.
    std::fs::remove_file(world.path("requests.log")).unwrap();
    world.write("ca.pem", "");
    run(&world, Mode::Namespaces, &format!("curl -s {bearer} {secure}"), &["--secret", &secret])
        .expect(0, "certificate");
    assert!(!world.path("requests.log").exists());
}

#[tokio::test]
async fn one_skills_proxy_refuses_anothers_script() {
    use hive_facade::scripts::{Grant, Scripts};

    let server = wiremock::MockServer::start().await;
    let world = World::new();
    let get = format!(
        "python3 -c 'import urllib.request as r; r.urlopen(\"{}\")' 2>&1 | tail -1",
        server.uri()
    );
    world
        .skill("crm", "d")
        .write("skills/crm/own.sh", format!("{get}; echo ${{http_proxy#*@}} > proxy; sleep 60 &"));
    world
        .skill("other", "d")
        .write("skills/other/theirs.sh", format!("export http_proxy=$(cat proxy); {get}"));
    let scripts = Scripts::on().grant("crm", Grant::Host(server.address().to_string()));
    let hive = world.builder().scripts(scripts).build().await.unwrap();
    let bench = open(&hive, &["crm", "other"]).await;
    assert_has(prints(&bench, "sh own.sh").await, "404");
    assert_has(prints(&bench, "sh theirs.sh").await, "407");
}

#[test]
fn a_secret_that_cannot_work_says_why_and_is_not_repeated() {
    let world = World::new();
    for (flags, code, message) in [
        (&["--secret", "sk-dummy-value"][..], 2, "--secret API_KEY@api.example.com"),
        (&["--secret", "API_KEY=sk-dummy-value@a.test"], 2, "by its name alone"),
        (&["--secret", "API_KEY@https://a.test"], 2, "is not a host"),
        (&["--secret", "API_KEY@a.test", "--level", "basic"], 2, "needs the level `strict`"),
        (&["--secret", "UNSET@a.test"], 0, "that variable is not set"),
    ] {
        let ran = run(&world, Mode::Namespaces, "true", flags);
        assert!(!ran.expect(code, message).stderr.contains("sk-dummy"));
    }
}
