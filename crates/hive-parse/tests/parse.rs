//! Skills as people write them.
#![expect(clippy::unwrap_used, reason = "tests")]

use hive_core::{Diagnostic, Effect, Manifest, Parsed, Parser, SkillFiles};
use hive_parse::{StandardParser, skill_json_schema, validate};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn files(front: &str) -> SkillFiles {
    SkillFiles::new("root/demo").with("SKILL.md", format!("---\n{front}\n---\nThe body."))
}

fn with_json(json: &Value) -> SkillFiles {
    files("description: d").with("skill.json", format!("{json:#}"))
}

fn parse(files: &SkillFiles) -> (Option<Parsed>, Vec<Diagnostic>) {
    StandardParser.parse(files)
}

fn manifest(files: &SkillFiles) -> Manifest {
    let (parsed, diagnostics) = parse(files);
    assert!(parsed.is_some(), "{diagnostics:?}");
    parsed.unwrap().manifest
}

/// Checks one field of the manifest, by its JSON pointer, and the number of warnings.
#[track_caller]
fn check(front: &str, field: &str, expected: impl Into<Value>, warnings: usize) {
    let files = files(
        &format!("description: d\n{front}").replace("description: d\ndescription", "description"),
    );
    assert_eq!(json!(manifest(&files)).pointer(field), Some(&expected.into()), "{front}");
    assert_eq!(parse(&files).1.len(), warnings, "{:?}", parse(&files).1);
}

#[track_caller]
fn check_refused(files: &SkillFiles, line: usize, message: &str) {
    let (parsed, diagnostics) = parse(files);
    let error = diagnostics.iter().find(|it| it.is_error()).unwrap();
    assert!(parsed.is_none() && error.message.contains(message), "{error}");
    assert_eq!(error.line, Some(line), "{error}");
}

#[test]
fn valid_yaml_loads_with_no_warning() {
    check("name: My Skill", "/name", "My Skill", 0);
    check("name: 007", "/name", "007", 0);
    check("", "/name", "demo", 0);
    check("description: >-\n  two\n  lines", "/description", "two lines", 0);
    check("description: |\n  a\n  ---\n  b", "/description", "a\n---\nb", 0);
    check("description: a --- b", "/description", "a --- b", 0);
    check("version: 1.10", "/version", "1.10", 0);
    check("metadata:\n  version: 2.50", "/version", "2.50", 0);
    check("metadata: {a: {b: [1]}}", "/metadata/a/b/0", 1, 0);
    check("origin: !odd [x]", "/extra/origin", ["x"], 0);
    check("license: {odd: true}", "/extra/license/odd", true, 0);
    check("base: &b {x: 1}\nmore: {<<: *b}", "/extra/more/x", 1, 0);
    check(
        "tags: a, b，翻译\nkeywords: [b, c]\nmetadata: {tags: [d]}",
        "/tags",
        ["a", "b", "翻译", "c", "d"],
        0,
    );
}

#[test]
fn invalid_yaml_is_read_as_text() {
    check("description: Use when: asked", "/description", "Use when: asked", 1);
    check("description: @Observable state", "/description", "@Observable state", 1);
    check("description: [WIP]", "/description", "[WIP]", 1);
    check("description: \"say \"hi\" now\"", "/description", "say \"hi\" now", 1);
    check("description: wrapped with\nno indent", "/description", "wrapped with no indent", 1);
    check("description：翻译文本", "/description", "翻译文本", 1);
    check("name:tight", "/name", "tight", 1);
    check("argument-hint: [a] [b]\nversion: 1.10", "/extra/argument-hint", "[a] [b]", 1);
    check("argument-hint: [a] [b]\nversion: 1.10", "/version", "1.10", 1);
    check("metadata:\n  note: a: b\n  tags: [x]", "/tags", ["x"], 1);
    check("metadata:\n\ttags: x", "/tags", ["x"], 1);
    check("examples:\n  - @a\n  - b", "/cues", ["@a", "b"], 1);
    check("version: 1\nversion: 2", "/version", "2", 1);
}

#[test]
fn other_clients_fields_are_honoured() {
    check("when_to_use: w\ntriggers: [t]\nexamples: [{input: e}]", "/cues", ["w", "t", "e"], 0);
    check("disable-model-invocation: true", "/model_invocable", false, 0);
    check("disable-model-invocation: maybe", "/model_invocable", false, 1);
    check("disable_model_invocation: true", "/model_invocable", true, 1);
    check("user-invocable: 'False'", "/user_invocable", false, 0);
    check("metadata: {disable-model-invocation: 'true'}", "/model_invocable", false, 0);
    check("metadata: {user-invocable: false}", "/user_invocable", false, 0);
    check("context: fork", "/settings/agent", true, 0);
    check(
        "metadata: {openclaw: {requires: {anyBins: [a, b]}}}",
        "/requires/any_program",
        ["a", "b"],
        0,
    );
    check("metadata: {openclaw: '{\"os\": [\"darwin\"]}'}", "/requires/os", ["darwin"], 0);
    let openai = |text| manifest(&files("description: d").with("agents/openai.yaml", text));
    assert!(!openai("policy:\n  allow_implicit_invocation: false").model_invocable);
    assert!(!openai("name: a: b\npolicy: {allow_implicit_invocation: false}").model_invocable);
    assert!(openai("interface: {}").model_invocable);
}

#[test]
fn allowed_tools_restrict_only_by_naming_scripts() {
    for tools in ["Read, Bash(git add *)", "Read Bash(git add *)", "[Read, Bash(git add *)]"] {
        check(&format!("allowed-tools: {tools}"), "/allowed_tools", ["Read", "Bash(git add *)"], 0);
        check(&format!("allowed-tools: {tools}"), "/allowed_scripts", json!([]), 0);
    }
    let tools =
        "allowed-tools: Bash(scripts/a.py) Bash(python3 ${CLAUDE_SKILL_DIR}/b.py:*) Read(c.py)";
    check(tools, "/allowed_scripts", ["scripts/a.py", "b.py"], 0);
    for line in ["python3.12 a.py:*", "python3 a.py --rules x,y", "python3 a.py 2>&1"] {
        check(&format!("allowed-tools: Bash({line})"), "/allowed_scripts", ["a.py"], 0);
    }
    for command in ["Bash", "Bash(git *)", "Bash(pytest a.py)", "Bash(python a.py | jq *)"] {
        check(&format!("allowed-tools: Bash(a.py) {command}"), "/allowed_scripts", json!([]), 0);
    }
}

#[test]
fn disallowed_tools_are_read_whole_or_the_skill_is_refused() {
    for field in [
        "disallowed-tools: Write, Bash(rm *)",
        "disallowed-tools:\n  - Write\n  - Bash(rm *)",
        "metadata: {disallowed-tools: 'Write Bash(rm *)'}",
    ] {
        check(field, "/disallowed_tools", ["Write", "Bash(rm *)"], 0);
    }
    check_refused(&files("description: d\ndisallowed-tools: {Bash: true}"), 3, "cannot be read");
    check_refused(
        &files("description: a\n  disallowed-tools: Bash"),
        2,
        "would lose `disallowed-tools`",
    );
}

#[test]
fn a_repair_never_drops_a_restriction() {
    check_refused(
        &files("description: d\nx-hive:\n  scripts:\n    aproval: true"),
        5,
        "did you mean `approval`?",
    );
    check("description: a: b\nallowed-tools: Bash(x.py: *)", "/allowed_scripts", ["x.py"], 2);
    check("description: a: b\nx-hive:\n  scripts: {approval: true}", "/settings/approval", true, 1);
    check_refused(
        &files("description: a\n  allowed-tools: Bash(x.py)"),
        2,
        "would lose `allowed-tools`",
    );
    check_refused(&files("description: 用。disable-model-invocation: true"), 2, "would lose");
    check_refused(
        &files("description: d\nx-hive: {scripts: {approval: true}"),
        3,
        "cannot be read",
    );
    check_refused(
        &files("description: d\nx-hive:\n  scripts:\n    timeout: soon"),
        5,
        "cannot be read",
    );
    check_refused(
        &files("description: d\nallowed-tools: Bash(x.py)\nallowed-tools: Read"),
        4,
        "twice",
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "---\nname: demo\ndescription: |\n  翻译\n  text\n---\n\nOne.\nTwo.\n";
    let read = |name, bytes: Vec<u8>| parse(&SkillFiles::new("demo").with(name, bytes));
    let expected = read("SKILL.md", clean.into());
    assert_eq!(expected.0.as_ref().unwrap().body, "One.\nTwo.");
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("\n{clean}"),
        clean.replace("---", "--- "),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read("skill.md", bytes), expected);
    }
}

#[test]
fn with_no_frontmatter_the_folder_and_first_paragraph_stand_in() {
    let files =
        SkillFiles::new("root/demo").with("SKILL.md", "# Title\n\nFirst\nparagraph.\n\nSecond.");
    let manifest = manifest(&files);
    assert_eq!(
        (manifest.name.as_str(), manifest.description.as_str()),
        ("demo", "First paragraph.")
    );
    assert_eq!(parse(&files).1.len(), 1);
}

#[test]
fn a_broken_skill_gets_its_line() {
    let raw = |bytes: &[u8]| SkillFiles::new("demo").with("SKILL.md", bytes);
    check_refused(&raw(b"---\nname: x\n"), 1, "never closed");
    check_refused(&raw(b"---\nname: x\ndescription: caf\xe9\n---\n"), 3, "not UTF-8");
    check_refused(&raw(b""), 1, "no `description`");
    check_refused(&files("- a list"), 2, "key: value");
    check_refused(&files("description: d\nname: \"a\\eb\""), 3, "one line");
    check_refused(
        &files("description: d").with("skill.json", "{\n\"a\": 1,\n}"),
        3,
        "trailing comma",
    );
    check_refused(&with_json(&json!({ "apiVersion": 2 })), 2, "this Hive reads 1");
}

#[test]
fn aliases_and_nesting_are_bounded() {
    let twice: Vec<String> = (0..4000).map(|n| format!("k{}: {n}", n / 2)).collect();
    check(&twice.join("\n"), "/extra/k0", 1, 10);
    let flat = format!("a: &a [{}]\nb: [{}]", "x,".repeat(3000), "*a,".repeat(3000));
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(50_000), "*a,".repeat(3000));
    for bomb in [flat, long, "a: ".to_owned() + &"[".repeat(100_000), "a: b\n".repeat(100_000)] {
        let (parsed, diagnostics) = parse(&files(&format!("description: d\n{bomb}")));
        assert!(parsed.is_none() && diagnostics[0].message.contains("the YAML"), "{diagnostics:?}");
    }
}

#[test]
fn both_spellings_of_the_settings_make_one_manifest() {
    let settings = json!({
        "agent": true, "maxSteps": 15, "workspace": "backend",
        "models": { "preferred": "reasoning", "fallback": "default" },
        "scripts": { "approval": true, "timeout": 120_000, "runtimes": ["bash", "python"] },
    });
    let expected = manifest(&files(&format!("description: d\nx-hive: {settings}")));
    assert_eq!(
        (expected.settings.max_steps, expected.settings.timeout_ms),
        (Some(15), Some(120_000))
    );
    assert_eq!(manifest(&with_json(&json!({ "x-hive": settings }))), expected);
    assert_eq!(manifest(&with_json(&settings)), expected);

    let both = files("description: d\nx-hive: {scripts: {timeout: 9, runtimes: [python, node]}}");
    let merged = manifest(&both.with("skill.json", settings.to_string())).settings;
    assert_eq!((merged.timeout_ms, merged.runtimes), (Some(9), Some(vec!["python".into()])));
}

#[test]
fn skill_json_stands_alone_and_declares_intents() {
    let json = json!({
        "name": "files", "version": "1.2.0", "description": "Files", "entry": "index.js",
        "permissions": { "read": ["/data/**"], "execute": false },
        "triggers": [
            { "intent": "read", "params": { "path": "File ", "type": "string?" }, "effect": "pure", "note": 1 },
            { "intent": "own", "script": "a.py", "params": { "type": "object", "required": ["n"] } },
            { "intent": "odd", "params": { "n": "numbr" } },
            "a phrase",
        ],
    });
    let files = SkillFiles::new("demo").with("skill.json", json.to_string());
    let manifest = manifest(&files);
    let [read, own] = manifest.intents.as_slice() else { panic!("{:?}", manifest.intents) };
    assert_eq!((read.effect, own.effect), (Effect::Pure, Effect::Effectful));
    assert_eq!(
        read.file_parameters().chain(read.required_parameters()).collect::<Vec<_>>(),
        ["path"; 2]
    );
    assert_eq!(own.params, json["triggers"][1]["params"]);
    assert_eq!(
        (manifest.cues, manifest.permissions.unwrap().read),
        (vec!["a phrase".into()], vec!["/data/**".into()])
    );
    assert!(parse(&files).1[0].message.contains("did you mean `number`?"));
}

#[test]
fn a_guessed_key_for_triggers_is_named() {
    for key in ["intents", "examples"] {
        let diagnostics = parse(&with_json(&json!({ key: ["total"] }))).1;
        assert!(diagnostics[0].message.contains("stand in `triggers`"), "{diagnostics:?}");
    }
}

#[test]
fn permissions_that_cannot_be_read_ask_for_nothing() {
    let permissions = manifest(&with_json(&json!({ "permissions": ["network"] }))).permissions;
    assert_eq!(permissions, Some(hive_core::Permissions::default()));
}

#[test]
fn the_parser_reads_every_key_of_the_published_schema() {
    for key in skill_json_schema()["properties"].as_object().unwrap().keys() {
        let value =
            if ["x-hive", "scripts"].contains(&key.as_str()) { json!({}) } else { json!("1") };
        assert_eq!(manifest(&with_json(&json!({ key: value }))).extra, serde_json::Map::new());
    }
}

#[test]
fn validation_enforces_the_specification() {
    let faults = |front: &str| {
        validate(&files(front)).iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    };
    let described = |length| format!("name: demo\ndescription: {}", "译".repeat(length));
    assert_eq!(faults(&described(1024)), "");
    for (front, expected) in [
        (described(1025), ":3: `description` has 1025 characters"),
        (described(1) + "\ncompatibility: " + &"x".repeat(501), ":4: `compatibility` has 501"),
        (described(1) + "\nx-hive: {}", ":4: `x-hive` is not in the specification"),
        (described(1) + ": b", ":3: `description` is not valid YAML"),
        (described(1) + "\nmetadata: text", "must map strings"),
        ("description: d".into(), "`name` is missing"),
        ("name: Demo".into(), "lower case"),
        ("name: de--mo".into(), "single hyphens"),
        ("name: de_mo".into(), "only letters"),
        ("name: other".into(), "must equal the folder's"),
    ] {
        assert!(faults(&front).contains(expected), "{front}: {}", faults(&front));
    }
    assert_eq!(hive_parse::check_name("翻译-2"), Ok(()));
    assert!(hive_parse::check_name(&"a".repeat(65)).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_frontmatter_gives_a_skill_or_says_why_not(
        front in "((name|description|x-hive|metadata|tags|allowed-tools|a)[:：] ?|[ \t\n]|[\\[\\]{}()&*!|>'\"@#,-]|译|b){0,40}",
    ) {
        let (parsed, diagnostics) = parse(&files(&front));
        prop_assert_eq!(parsed.is_none(), diagnostics.iter().any(Diagnostic::is_error));
        prop_assert!(parsed.is_some() || !validate(&files(&front)).is_empty());
    }

    #[test]
    fn a_restriction_survives_whatever_stands_before_it(noise in "[a-c:@\\[\\]{} \t#&*!|>译-]{0,30}") {
        let front = format!("description: {noise}\ndisable-model-invocation: true");
        prop_assert!(parse(&files(&front)).0.is_none_or(|it| !it.manifest.model_invocable));
    }

    #[test]
    fn a_quoted_description_comes_back_as_it_was(text in "[a-z译][ -~译\n]{0,60}[a-z]") {
        prop_assert_eq!(manifest(&files(&format!("description: {}", json!(text)))).description, text);
    }
}

#[test]
fn nothing_above_the_frontmatter_drops_a_restriction() {
    let front = "---\ndescription: Empties.\ndisable-model-invocation: true\n---\nThe body.";
    let with =
        |above: &str| SkillFiles::new("root/demo").with("SKILL.md", format!("{above}{front}"));
    for (above, warnings) in [
        ("\u{feff}\u{feff}", 0),
        ("\u{200b}", 0),
        ("\n\u{200b}\n", 0),
        ("<!-- Built from\n---\na template. -->\n", 1),
        ("<!-- Built. -->", 1),
        ("# Kiln\n\n", 1),
        ("```markdown\n", 1),
    ] {
        let manifest = manifest(&with(above));
        assert_eq!(
            (&*manifest.description, manifest.model_invocable),
            ("Empties.", false),
            "{above}"
        );
        assert_eq!(parse(&with(above)).1.len(), warnings, "{above}");
    }
    check_refused(&with("Here is your skill:\n"), 2, "has text above it");
    check_refused(&with("<!-- never closed\n"), 2, "has text above it");
    assert!(manifest(&with("Write a skill so:\n\n```yaml\n")).model_invocable);
}

#[test]
fn a_hash_does_not_cut_a_description_in_silence() {
    check(
        "description: Posts to the #studio channel",
        "/description",
        "Posts to the #studio channel",
        1,
    );
    check("description: Posts to\n  issue #12 now", "/description", "Posts to issue #12 now", 1);
    check("description: Posts  # reword this", "/description", "Posts", 1);
    check("description: \"Posts to #studio\" # fine", "/description", "Posts to #studio", 0);
    check("description: >\n  Posts to #studio", "/description", "Posts to #studio", 0);
    check("description: Writes C# code\nlicense: MIT # or so", "/description", "Writes C# code", 0);
}
