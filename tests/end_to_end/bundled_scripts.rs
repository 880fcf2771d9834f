//! The scripts of the bundled skills, run through the program.

use std::process::Command;

use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use crate::world::{Ran, World, assert_has, column};

/// The arguments that call an intent in the project's folder.
fn call<'a>(intent: &'a str, params: &[&'a str]) -> Vec<&'a str> {
    let mut args = vec!["run", "--intent", intent, "--workdir", "."];
    for &param in params {
        args.extend(["--param", param]);
    }
    args
}

fn with_net(world: &World, intent: &str, params: &[&str]) -> Ran {
    let mut args = call(intent, params);
    args.push("--allow-net");
    world.hive(&args)
}

/// What another program prints, in the project's folder and with none of the user's settings.
fn printed(world: &World, program: &str, args: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(args).current_dir(world.path(".")).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", world.path("../user"));
    let ran = Ran::from(&mut command);
    assert_eq!(ran.code, 0, "{ran:#?}");
    ran.stdout
}

/// As PowerShell saves text, and Notepad and Excel when asked for Unicode.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

async fn answer(server: &MockServer, path: &str, response: ResponseTemplate) {
    Mock::given(matchers::path(path)).respond_with(response).mount(server).await;
}

fn redirect(to: &str) -> ResponseTemplate {
    ResponseTemplate::new(302).insert_header("location", to)
}

#[test]
fn white_space_is_tidied_in_place() {
    let world = World::new();
    world.write("a 文.txt", "one \t\r\n\r\n\t二  \r\n\n\n").write("b.md", "break  \nend ");
    world.write("c.bin", "a \0");
    let tidy = |params: &[&str]| world.hive(&call("tidy_whitespace", params));
    assert_eq!(tidy(&["file=a 文.txt", "check=true"]).json()["changed"], true);
    assert_has(world.read("a 文.txt"), "\r\n");
    let tidied = tidy(&["file=a 文.txt"]).json();
    assert_eq!(tidied["changed"], true);
    assert_eq!(tidied["path"], world.shown("a 文.txt"));
    assert_has(tidied["note"].as_str().unwrap(), "the original is as it was");
    assert_eq!(world.read("a 文.txt"), "one\n\n\t二\n");
    assert_eq!(tidy(&["file=a 文.txt"]).json()["changed"], false);
    tidy(&["file=b.md"]).expect(0, "true");
    assert_eq!(world.read("b.md"), "break  \nend\n");
    tidy(&["file=c.bin"]).expect(1, "binary");
    world.write("d.pdf", "%PDF-1.4 \n");
    tidy(&["file=d.pdf"]).expect(1, "is a PDF");
}

#[test]
#[ignore = "needs uv and the package index"]
fn python_is_formatted_unless_it_is_broken() {
    let world = World::new();
    world.write("a.py", "def f( a,b ):\n  return {'名':a+b}").write("bad.py", "def f(:\n");
    let reformat = |file: &str| world.online(&call("format_python", &[file]));
    assert_eq!(reformat("file=a.py").json()["changed"], true);
    assert_eq!(world.read("a.py"), "def f(a, b):\n    return {\"名\": a + b}\n");
    assert_eq!(reformat("file=a.py").json()["changed"], false);
    reformat("file=bad.py").expect(1, "left as it was");
    assert_eq!(world.read("bad.py"), "def f(:\n");

    world.write("mine.py", "\u{feff}x=1\n");
    let args = ["run", "--intent", "format_python", "--file", "mine.py", "--workdir", "out"];
    assert_eq!(world.online(&args).json()["path"], world.shown("out/mine.py"));
    assert_eq!(world.read("mine.py"), "\u{feff}x=1\n");
    assert_eq!(world.read("out/mine.py"), "\u{feff}x = 1\n");
}

#[test]
fn only_what_is_staged_is_committed() {
    let world = World::new();
    let git = |args: &[&str]| printed(&world, "git", args);
    let commit = |params: &[&str]| world.hive(&call("commit_staged", params));
    let (message, author) = ("message=feat(notes): add 笔记\n\n#1 why", "author=Ann <a@b.test>");
    world.hive(&call("show_staged", &[])).expect(1, "name one as the workdir");
    git(&["init", "--quiet"]);
    commit(&[message, author]).expect(1, "nothing is staged");
    world.write("笔记.txt", "one\ntwo\n").write("loose.txt", "x");
    git(&["add", "笔记.txt"]);
    world.write("笔记.txt", "one\ntwo\nthree\n");

    let staged = world.hive(&call("show_staged", &[])).json();
    assert_eq!(staged["files"], json!([{ "path": "笔记.txt", "added": 2, "removed": 0 }]));
    let question = "is this commit message valid?";
    let asked = world.hive(&["run", question, "--workdir", ".", "--param", message]);
    assert_eq!(asked.json(), json!({ "valid": true }));
    commit(&["message=added notes", author]).expect(1, "type(scope): subject");
    commit(&["message=fix: a\nb", author]).expect(1, "blank line");
    commit(&[message]).expect(1, "author, as 'Name <email>'");
    let done = commit(&[message, author]).json();
    assert_eq!(done["commit"], git(&["rev-parse", "HEAD"]).trim());
    assert_eq!(git(&["log", "--format=%ae %B"]), "a@b.test feat(notes): add 笔记\n\n#1 why\n\n");
    assert_eq!(git(&["show", "HEAD:笔记.txt"]), "one\ntwo\n");
    assert_has(git(&["status", "--porcelain"]), "?? loose.txt");
}

#[tokio::test]
async fn a_request_is_sent_once_and_its_response_checked() {
    let (world, server) = (World::new(), MockServer::builder().start().await);
    let users = json!({ "users": [{ "id": 1 }], "padding": "x".repeat(9000) });
    answer(&server, "/users", ResponseTemplate::new(201).set_body_json(users)).await;
    answer(&server, "/old", redirect("/users")).await;
    let url = format!("url={}/users", server.uri());
    let send = |params: &[&str]| with_net(&world, "send_request", params);
    let report = send(&[
        url.as_str(),
        "method=put",
        r#"headers={"X-Key": "k"}"#,
        r#"json_body={"name": "安"}"#,
        "expect_status=201",
        r#"expect_json={"users[0].id": 1}"#,
    ])
    .json();
    assert_eq!([&report["passed"], &report["truncated"]], [true, true]);
    assert_eq!(report["body"].as_str().unwrap().len(), 4000);
    assert!(report["elapsed_ms"].as_f64().unwrap() > 0.0);
    let requests = server.received_requests().await.unwrap();
    assert_eq!(requests.len(), 1);
    assert_eq!(requests[0].method.as_str(), "PUT");
    assert_eq!(requests[0].headers["x-key"], "k");
    assert_eq!(requests[0].body_json::<Value>().unwrap(), json!({ "name": "安" }));

    send(&[url.as_str(), "expect_status=200", r#"expect_json={"users[0].id": true}"#])
        .expect(1, "the status is 201, not 200")
        .expect(1, "users[0].id is 1, not true");
    let old = format!("url={}/old", server.uri());
    assert_eq!(send(&[old.as_str()]).json()["status"], 302);
}

#[tokio::test]
async fn a_page_is_read_in_its_declared_charset() {
    let (world, server) = (World::new(), MockServer::builder().start().await);
    let html = b"<title>\xd6\xd0\xce\xc4</title><script>no()</script>\
                 <h1>A &amp; B</h1><p>See\n <a href='next'>more</a>.</p>";
    let page = |bytes: Vec<u8>, kind: &str| ResponseTemplate::new(200).set_body_raw(bytes, kind);
    let with_meta = [b"<meta charset=gb2312>".as_slice(), html.as_slice()].concat();
    answer(&server, "/docs/page", page(html.to_vec(), "text/html; charset=gbk")).await;
    answer(&server, "/meta", page(with_meta, "text/html")).await;
    answer(&server, "/old", redirect("/docs/page")).await;
    answer(&server, "/ftp", redirect(&server.uri().replace("http", "ftp"))).await;
    let fetch = |path: &str, param: &str| {
        let url = format!("url={}{path}", server.uri());
        with_net(&world, "fetch_page", &[url.as_str(), param])
    };
    let read = fetch("/old", "start=0").json();
    assert_eq!([&read["title"], &read["text"]], ["中文", "A & B\nSee more."]);
    let next = format!("{}/docs/next", server.uri());
    assert_eq!(read["links"], json!([{ "text": "more", "url": next }]));
    let part = fetch("/meta", "max_characters=5").json();
    assert_eq!([&part["title"], &part["text"]], ["中文", "A & B"]);
    assert_eq!(part["next_start"], 5);
    fetch("/absent", "start=0").expect(1, "404");
    fetch("/ftp", "start=0").expect(1, "only http and https");
    let local = format!("url=file://{}", world.write("a.txt", "x").shown("a.txt"));
    with_net(&world, "fetch_page", &[local.as_str()]).expect(1, "http:// or https://");
}

#[tokio::test]
async fn a_search_goes_to_the_configured_server() {
    let (world, server) = (World::new(), MockServer::builder().start().await);
    let found = json!({
        "results": [
            { "title": "One", "url": "https://one.test/", "content": "第一" },
            { "title": "Two", "url": "https://two.test/" },
        ],
        "unresponsive_engines": [["slow", "timeout"]],
    });
    answer(&server, "/search", ResponseTemplate::new(200).set_body_json(found)).await;
    answer(&server, "/closed/search", ResponseTemplate::new(403)).await;
    let mut args = call("search_web", &["query=a&b 中", "limit=1"]);
    world.hive(&args).expect(1, "HIVE_SEARCH_URL");
    args.extend(["--allow-env", "HIVE_SEARCH_URL", "--allow-net"]);
    let search = |url: String| Ran::from(world.command(&args).env("HIVE_SEARCH_URL", url));
    let reply = search(server.uri()).json();
    let first = json!({ "title": "One", "url": "https://one.test/", "snippet": "第一" });
    assert_eq!(reply["results"], json!([first]));
    assert_eq!(reply["failed_engines"], json!(["slow: timeout"]));
    let requests = server.received_requests().await.unwrap();
    assert_eq!(requests[0].url.query(), Some("q=a%26b+%E4%B8%AD&format=json&pageno=1"));
    search(format!("{}/closed/", server.uri())).expect(1, "search.formats");
}

#[test]
#[ignore = "needs uv and the package index"]
fn an_outline_becomes_a_deck() {
    let world = World::new();
    world.write("talk.md", "# 季度报告\n2025\n\n## Sales\n- Up\n  - 华东\n\n> 先讲结论\n");
    let make = || world.online(&call("make_slides", &["file=talk.md"]));
    assert_eq!(make().json(), json!({ "file": "talk.pptx", "slides": 2, "warnings": [] }));
    printed(&world, "python3", &["-m", "zipfile", "-e", "talk.pptx", "deck"]);
    assert_has(world.read("deck/ppt/slides/slide1.xml"), "<a:t>季度报告</a:t>");
    let second = world.read("deck/ppt/slides/slide2.xml");
    let (outer, inner) = second.split_once("lvl=\"1\"").unwrap();
    assert_has(outer, "<a:t>Up</a:t>");
    assert_has(inner, "<a:t>华东</a:t>");
    assert_has(world.read("deck/ppt/notesSlides/notesSlide1.xml"), "先讲结论");
    make().expect(1, "talk.pptx exists");
}

#[test]
#[ignore = "needs node"]
fn files_are_managed_and_never_silently_replaced() {
    let world = World::new();
    let run = |intent: &str, params: &[&str]| world.hive(&call(intent, params));
    world.write("docs/b.txt", "kept");
    assert_eq!(run("save_file", &["path=docs/a.md", "content=one\nTwo 二"]).json()["bytes"], 11);
    run("save_file", &["path=docs/a.md", "content=x"]).expect(1, "exists");
    run("move_path", &["from=docs/a.md", "to=docs/b.txt"]).expect(1, "exists");
    assert_eq!(world.read("docs/b.txt"), "kept");
    run("move_path", &["from=docs/a.md", "to=docs/old/c.md"]).expect(0, "docs/old/c.md");
    let listing = run("list_folder", &["path=docs", "recursive=true"]).json();
    assert_eq!(column(&listing["entries"], "path"), ["docs/b.txt", "docs/old", "docs/old/c.md"]);
    assert_eq!(run("view_file", &["path=docs/old/c.md"]).json()["content"], "one\nTwo 二");
    assert_eq!(
        run("find_files", &["name=*.md", "contains=two"]).json()["matches"],
        json!([{ "path": "docs/old/c.md", "line": 2, "text": "Two 二" }])
    );
    run("save_file", &["path=docs/b.txt", "content=new", "overwrite=true"]).expect(0, "true");
    assert_eq!(world.read("docs/b.txt"), "new");
    run("save_file", &["path=../out.txt", "content=x"]).expect(1, "outside the work folder");
    world.write("wide.txt", utf16("茶壶")).write("gbk.txt", b"\xb2\xe8\xba\xf8");
    assert_eq!(run("view_file", &["path=wide.txt"]).json()["content"], "茶壶");
    run("view_file", &["path=gbk.txt"]).expect(1, "`encoding`");
    assert_eq!(run("view_file", &["path=gbk.txt", "encoding=gbk"]).json()["content"], "茶壶");
}

#[test]
fn tables_are_converted_with_their_values_as_typed() {
    let world = World::new();
    world
        .write("a.csv", "\u{feff}id;名;price\r\n007;\"a;b\";1.10\r\n8;乙;10\r\n9;c;9\r\n1;d;0\r\n")
        .write("b.json", r#"[{"n": 1.10, "o": {"x": [1e400]}}, {"n": null, "s": "007"}]"#)
        .write("unclear.csv", "a,b;c\n1,2;3\n")
        .write("comma.csv", "id;n\na;10,5\nb;9,5\n");
    let run = |params: &[&str]| world.hive(&call("transform_table", params));
    run(&["file=a.csv", "to=csv", "where=price>1", "sort=-price", "columns=price,id"])
        .expect(0, "a.out.csv");
    assert_eq!(world.read("a.out.csv"), "\u{feff}price,id\r\n10,8\r\n9,9\r\n1.10,007\r\n");
    run(&["file=a.csv", "to=jsonl", "where=id=007", "numbers=price"]).expect(0, "a.jsonl");
    assert_eq!(world.read("a.jsonl"), "{\"id\": \"007\", \"名\": \"a;b\", \"price\": 1.10}\n");
    run(&["file=a.csv", "to=jsonl"]).expect(1, "a.jsonl exists");
    run(&["file=a.csv", "to=json", "numbers=id"]).expect(1, "line 2: `007`");
    run(&["file=b.json", "to=tsv"]).expect(0, "b.tsv");
    assert_eq!(world.read("b.tsv"), "n\to\ts\r\n1.10\t\"{\"\"x\"\": [1e400]}\"\t\r\n\t\t007\r\n");
    world.write("cr.jsonl", "{\"n\": 1}\r{\"n\": 2}\r").write("array.jsonl", "[\n{}\n]");
    assert_eq!(run(&["file=cr.jsonl", "to=csv"]).json()["rows"], 2);
    run(&["file=array.jsonl", "to=csv"]).expect(1, "name the file .json");
    run(&["file=unclear.csv", "to=json"]).expect(1, "give delimiter");
    run(&["file=comma.csv", "to=json", "sort=n"]).expect(1, "give decimal");
    let sorted = run(&["file=comma.csv", "to=json", "sort=n", "decimal=,"]).json();
    assert_eq!(sorted["preview"], json!([["b", "9,5"], ["a", "10,5"]]));
}

#[cfg(unix)]
#[test]
fn the_shared_reader_is_found_wherever_the_skills_lie() {
    let world = World::new();
    world.write("a.txt", utf16("one two")).write("../real-home/hive.yaml", "");
    world.link("../home", "real-home");
    let mut args = call("analyze_text", &["file=a.txt"]);
    assert_eq!(world.hive(&args).json()["words"], 2);
    args.extend(["--skills", concat!(env!("CARGO_MANIFEST_DIR"), "/../skills")]);
    assert_eq!(world.hive(&args).json()["words"], 2);
}

#[test]
fn text_is_decoded_by_its_mark_or_the_named_encoding() {
    let world = World::new();
    world
        .write("wide.csv", utf16("名,n\r\n茶壶,38\r\n"))
        .write("wide.json", utf16("[\"茶壶\"]"))
        .write("wide.txt", utf16("茶壶"))
        .write("gbk.csv", b"\xc3\xfb,n\r\n\xb2\xe8\xba\xf8,38\r\n")
        .write("gbk.json", b"[\"\xb2\xe8\xba\xf8\"]")
        .write("gbk.txt", b"\xb2\xe8\xba\xf8");
    for (intent, suffix, params, expected) in [
        ("transform_table", "csv", vec!["to=jsonl", "overwrite=true"], "茶壶"),
        ("query_json", "json", vec!["path=[0]"], "茶壶"),
        ("analyze_text", "txt", vec![], "\"characters\": 2,"),
    ] {
        let run = |name: &str, more: &[&str]| {
            let file = format!("file={name}.{suffix}");
            let mut args = call(intent, &params);
            args.extend(["--param", file.as_str()]);
            for &param in more {
                args.extend(["--param", param]);
            }
            world.hive(&args)
        };
        run("wide", &[]).expect(0, expected);
        run("wide", &["encoding=gbk"]).expect(0, expected);
        run("gbk", &[]).expect(1, "give `encoding`");
        run("gbk", &["encoding=gbk"]).expect(0, expected);
        run("gbk", &["encoding=chinese-excel"]).expect(1, "not a known encoding");
    }
}

#[test]
fn a_document_is_named_as_what_it_is() {
    let world = World::new();
    world.write("a.docx", b"PK\x03\x04\x14\0").write("a.xlsx", b"PK\x03\x04\x14\0");
    world.write("a.pdf", "%PDF-1.4\nall of it ASCII\n");
    world.hive(&call("analyze_text", &["file=a.docx"])).expect(1, "is a Word document");
    world.hive(&call("analyze_text", &["file=a.pdf"])).expect(1, "is a PDF");
    world.hive(&call("validate_json", &["file=a.pdf"])).expect(1, "is a PDF");
    world.hive(&call("transform_table", &["file=a.xlsx", "to=csv"])).expect(1, "Excel workbook");
}

#[test]
fn tables_are_read_as_people_type_them() {
    let world = World::new();
    let run = |text: &str, more: &[&str]| {
        let mut params = vec!["file=a.csv", "to=jsonl", "overwrite=true"];
        params.extend_from_slice(more);
        world.write("a.csv", text).hive(&call("transform_table", &params))
    };
    for (text, expected) in [
        ("id, name\n1, \"Tea, hot\"\n2, Cup\n", json!([["1", "Tea, hot"], ["2", "Cup"]])),
        ("id,name\n1, \"Tea\"\n2, Cup\n", json!([["1", "Tea"], ["2", " Cup"]])),
        ("名称，价格\n茶壶，38\n", json!([["茶壶", "38"]])),
        ("#TYPE System.IO.FileInfo\r\n\"a\",\"b\"\r\n\"1\",\"2\"\r\n", json!([["1", "2"]])),
        ("评语\n很好，再来\n", json!([["很好，再来"]])),
    ] {
        assert_eq!(run(text, &[]).json()["preview"], expected, "{text}");
    }
    run("1,tea\n2,cup\n", &[]).expect(0, "`1` looks like data");
    assert_eq!(run("1,tea\n2,cup\n", &["names=id,item"]).json()["rows"], 2);
    for (condition, expected) in [
        ("where=n=38", json!([["38.00"], ["38"]])),
        ("where=n!=38", json!([["038"]])),
        ("where=n==38", json!([["38"]])),
        ("where=n!==38", json!([["38.00"], ["038"]])),
    ] {
        assert_eq!(run("n\n38.00\n38\n038\n", &[condition]).json()["preview"], expected);
    }
    run("id;n\na;38,00\n", &["where=n=38"]).expect(1, "give decimal");
    assert_eq!(run("id;n\na;38,00\n", &["where=n=38", "decimal=,"]).json()["rows"], 1);
}

#[test]
fn tables_are_written_for_a_spreadsheet() {
    let world = World::new();
    world.write("a.json", r#"[{"s": "茶", "n": -1}, {"s": "=1+1", "n": "-2.5"}]"#);
    let run = |param: &str| {
        world.hive(&call("transform_table", &["file=a.json", "to=csv", "overwrite=true", param]))
    };
    run("bom=false").expect(0, "record 2 has `=1+1`");
    assert_eq!(world.read("a.csv"), "s,n\r\n茶,-1\r\n=1+1,-2.5\r\n");
    assert_eq!(run("escape_formulas=true").json()["warnings"], Value::Null);
    assert_eq!(world.read("a.csv"), "\u{feff}s,n\r\n茶,-1\r\n'=1+1,-2.5\r\n");
}

#[test]
fn a_large_file_is_not_held_in_memory() {
    let world = World::new();
    world.write("a.csv", format!("id,text\n{}", "7,Some words. More\n".repeat(300_000)));
    let run = |intent: &str, params: &[&str]| {
        let mut args = call(intent, params);
        args.extend(["--memory", "60"]);
        world.hive(&args).json()
    };
    assert_eq!(run("transform_table", &["file=a.csv", "to=json"])["rows"], 300_000);
    let counts = run("analyze_text", &["file=a.csv"]);
    let figures = ["words", "sentences", "lines", "paragraphs"].map(|key| &counts[key]);
    assert_eq!(figures, [900_001, 300_001, 300_001, 1]);
}

#[test]
fn an_abbreviation_ends_no_sentence_and_a_chance_pair_is_no_word() {
    let world = World::new();
    let analyze =
        |text: &str| world.write("a.txt", text).hive(&call("analyze_text", &["file=a.txt"])).json();
    assert_eq!(analyze("Dr. Smith paid $3.50. He left at 5 p.m. today.")["sentences"], 2);
    assert_eq!(analyze("He left at 5 p.m. She stayed.")["sentences"], 2);
    assert_eq!(analyze("1. Boil water.\n2. Pour it.\n")["sentences"], 2);
    assert_eq!(analyze("cafe\u{301} café")["frequent_words"], json!({ "café": 2 }));
    let chinese = analyze(&"蜜蜂把花粉带回蜂巢。蜜蜂把蜂巢保护得很好。".repeat(5000));
    assert_eq!(chinese["frequent_words"], json!({}));
    assert_eq!(
        chinese["frequent_phrases"],
        json!({ "蜜蜂": 10_000, "蜂巢": 10_000, "花粉带回蜂巢": 5000 })
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_commit_has_the_users_identity_and_no_other_setting() {
    let world = World::new();
    let git = |args: &[&str]| printed(&world, "git", args);
    let config = "[user]\nname = 安 O\\\\Neil\nemail = home@b.test\n[github]\ntoken = SECRET\n\
                  [includeIf \"gitdir:project/\"]\npath = work.inc";
    world
        .write("../user/.gitconfig", config)
        .write("../user/work.inc", "[user]\nemail = work@b.test");
    world.script("settings.sh", "git init -q; git config --list");
    let commit = |file: &str| {
        world.write(file, "x");
        git(&["add", file]);
        world.hive(&call("commit_staged", &["message=feat: add"])).json()["author"].take()
    };
    git(&["init", "--quiet"]);
    assert_eq!(commit("a"), "安 O\\Neil <work@b.test>");
    git(&["config", "user.email", "own@b.test"]);
    assert_eq!(commit("b"), "安 O\\Neil <own@b.test>");

    let seen = world.hive(&["exec", "demo", "settings.sh", "--workdir", "."]);
    assert!(!seen.expect(0, "work@b.test").stdout.contains("SECRET"), "{seen:?}");
    let elsewhere = world.hive(&["exec", "demo", "settings.sh"]);
    assert!(!elsewhere.expect(0, "core.bare").stdout.contains("b.test"), "{elsewhere:?}");
}
