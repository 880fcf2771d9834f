//! The value of `allowed-tools`.

use hive_core::Manifest;

pub(crate) fn check(text: &str) {
    let Some(manifest) = read(text) else { return };
    let entries = &manifest.allowed_tools;
    let letters = |it: &str| it.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    assert_eq!(letters(&entries.concat()), letters(text), "a part is lost or made up");
    for script in &manifest.allowed_scripts {
        assert!(
            text.replace(['"', '\''], "").replace('\\', "/").contains(script),
            "{script:?} is not named"
        );
    }
    let again = read(&entries.join(" ")).map(|it| it.allowed_tools.len());
    assert_eq!(again, Some(entries.len()), "{entries:?} is not read back");
}

fn read(tools: &str) -> Option<Manifest> {
    let tools = serde_json::json!(tools);
    let text = format!("---\nname: a\ndescription: b\nallowed-tools: {tools}\n---\n");
    // YAML has no place for some characters, and folds others.
    hive_parse::frontmatter(text.as_bytes()).filter(|it| it["allowed-tools"] == tools)?;
    crate::frontmatter::parse(&text).0.map(|it| it.manifest)
}
