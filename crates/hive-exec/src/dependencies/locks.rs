//! The versions that a lock file pins. Its addresses are not read, so it cannot name another index.

use std::collections::BTreeMap;

use serde_json::Value;

use super::mentions::python_name;
use crate::pattern::pattern;

/// Each package's version.
pub(super) type Pins = BTreeMap<String, String>;

pub(super) const PYTHON_FILES: [&str; 4] = ["uv.lock", "pylock.toml", "poetry.lock", "pdm.lock"];
pub(super) const NPM_FILES: [&str; 5] =
    ["npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"];

pub(super) fn python(text: &str) -> Result<Pins, String> {
    let lock: Value = toml::from_str::<toml::Table>(text)
        .map(|table| serde_json::json!(table))
        .map_err(|fault| fault.message().to_owned())?;
    let packages = ["package", "packages"].iter().filter_map(|key| lock[key].as_array()).flatten();
    Ok(only_version(packages.filter_map(|package| {
        Some((python_name(package["name"].as_str()?), package["version"].as_str()?.to_owned()))
    })))
}

/// The versions at the top of the tree, and those of the packages that the tree has only once.
pub(super) fn npm(name: &str, text: &str) -> Result<(Pins, Pins), String> {
    let entry = match name {
        "pnpm-lock.yaml" => pattern!(r"(?m)^  '?/?(@?[^@\s']+)@(\d[^:('\s]*)"),
        "yarn.lock" => pattern!(r#"(?m)^"?(@?[^@\s"]+)@.*:\s+version:? "?([^"\s]+)"#),
        "bun.lock" => pattern!(r#": \["(@?[^@"]+)@(\d[^"]*)""#),
        _ => return package_lock(text),
    };
    let pins = only_version(
        entry.captures_iter(text).map(|found| (found[1].to_owned(), found[2].to_owned())),
    );
    Ok((pins.clone(), pins))
}

fn package_lock(text: &str) -> Result<(Pins, Pins), String> {
    let lock: Value = serde_json::from_str(text).map_err(|fault| fault.to_string())?;
    // The first version of the format has only `dependencies`.
    let entries =
        lock["packages"].as_object().or(lock["dependencies"].as_object()).into_iter().flatten();
    // One with a `name` is an alias of another package.
    let versions: Vec<(&str, &str)> = entries
        .filter(|(_, entry)| entry["name"].is_null() && entry["dev"] != true)
        .filter_map(|(path, entry)| {
            Some((path.trim_start_matches("node_modules/"), entry["version"].as_str()?))
        })
        .collect();
    let named = |(path, version): &(&str, &str)| {
        (path.rsplit("/node_modules/").next().unwrap_or(path).to_owned(), (*version).to_owned())
    };
    let top = versions.iter().filter(|(path, _)| !path.contains("/node_modules/")).map(named);
    Ok((only_version(top), only_version(versions.iter().map(named))))
}

/// Leaves out a package that has several versions, and whatever is not a plain name and version.
fn only_version(versions: impl Iterator<Item = (String, String)>) -> Pins {
    let mut found: BTreeMap<String, Option<String>> = BTreeMap::new();
    for (name, version) in versions {
        found
            .entry(name)
            .or_insert_with(|| Some(version.clone()))
            .take_if(|known| *known != version);
    }
    let is_plain = |(name, version): &(String, String)| {
        pattern!(r"^(@[\w.-]+/)?\w[\w.-]*$").is_match(name)
            && pattern!(r"^\d[\w.+!-]*$").is_match(version)
            && super::declared::is_from_index(version)
    };
    found
        .into_iter()
        .filter_map(|(name, version)| Some((name, version?)))
        .filter(is_plain)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shown(pins: &Pins) -> String {
        pins.iter().map(|(name, version)| format!("{name}={version}")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_format_gives_its_versions() {
        let twice = "[[package]]\nname='c'\nversion='1'\n[[package]]\nname='c'\nversion='2'";
        assert_eq!(
            shown(&python(&format!("[[package]]\nname='A_b'\nversion='1.0'\n{twice}")).unwrap()),
            "a-b=1.0"
        );
        for (name, text) in [
            ("pnpm-lock.yaml", "packages:\n\n  '@s/a@1.2.3':\n    resolution: {}\n  b@2.0.0:\n"),
            (
                "yarn.lock",
                "\"@s/a@^1\", \"@s/a@^1.1\":\r\n  version \"1.2.3\"\r\n\r\nb@npm:2:\r\n  version: 2.0.0\r\n",
            ),
            ("bun.lock", r#"{"packages": {"@s/a": ["@s/a@1.2.3", ""], "b": ["b@2.0.0", ""],}}"#),
            (
                "package-lock.json",
                r#"{"dependencies": {"@s/a": {"version": "1.2.3"}, "b": {"version": "2.0.0"}}}"#,
            ),
        ] {
            assert_eq!(shown(&npm(name, text).unwrap().1), "@s/a=1.2.3 b=2.0.0", "{name}");
        }
        let nested = r#"{"packages": {"": {"name": "x", "version": "0.1.0"}, "node_modules/a": {"version": "1.0.0"},
            "node_modules/b": {"version": "3.0.0"}, "node_modules/b/node_modules/a": {"version": "2.0.0"}}}"#;
        let (top, once) = npm("package-lock.json", nested).unwrap();
        assert_eq!([shown(&top), shown(&once)], ["a=1.0.0 b=3.0.0", "b=3.0.0"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_pin_is_an_option_or_a_place(name in "[a@/. \n-]{0,6}", version in "([1a.:/ \n-]|.tgz){0,6}") {
            for (name, version) in only_version([(name, version)].into_iter()) {
                prop_assert!(!name.starts_with(['-', '.', '/']) && !name.contains(char::is_whitespace));
                prop_assert!(!version.contains([':', '/', ' ', '\n']) && !version.contains(".tgz"));
            }
        }
    }
}
