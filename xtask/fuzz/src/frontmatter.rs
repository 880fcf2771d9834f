//! A SKILL.md, with the repair of its frontmatter.

use hive_core::{Diagnostic, Parsed, Parser, SkillFiles};
use hive_parse::StandardParser;

pub(crate) fn check(text: &str) {
    let (parsed, diagnostics) = parse(text);
    let faults = hive_parse::validate(&files(text));
    let lines = text.split(['\n', '\r']).count();
    for diagnostic in diagnostics.iter().chain(&faults) {
        assert!(diagnostic.line.is_none_or(|it| (1..=lines).contains(&it)), "{diagnostic}");
    }
    let Some(parsed) = parsed else {
        assert!(diagnostics.iter().any(Diagnostic::is_error), "left out with no reason");
        assert!(faults.iter().any(Diagnostic::is_error), "valid, and yet it does not load");
        return;
    };
    if !text.contains('\r') {
        assert_eq!(parse(&text.replace('\n', "\r\n")).0.as_ref(), Some(&parsed), "with CRLF");
    }
    // Neither the quick reader nor a repair may change what a YAML reader sees.
    let seen = hive_parse::frontmatter(text.as_bytes()).unwrap_or_default();
    if let Some(description) = seen["description"].as_str().filter(|it| !it.trim().is_empty()) {
        assert!(words(&parsed.manifest.description).eq(words(description)), "{description:?}");
    }
    assert!(seen["disable-model-invocation"] != true || !parsed.manifest.model_invocable);
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|it| !it.is_empty())
}

pub(crate) fn parse(text: &str) -> (Option<Parsed>, Vec<Diagnostic>) {
    StandardParser.parse(&files(text))
}

fn files(text: &str) -> SkillFiles {
    SkillFiles::new("a").with("SKILL.md", text)
}
