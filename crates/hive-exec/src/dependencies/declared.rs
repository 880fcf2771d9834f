//! The formats in which a skill declares packages.

use std::collections::BTreeMap;

use serde::Deserialize;

/// A PEP 723 block, or the `[project]` table of a pyproject.toml.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct Python {
    pub(super) dependencies: Vec<String>,
    pub(super) requires_python: Option<String>,
}

/// The `script` block of PEP 723. It ends at the last `# ///` of its run of comments, and one that
/// never ends is no block.
pub(super) fn inline(script: &str) -> Result<Option<Python>, String> {
    let (mut lines, mut found) = (script.lines().map(str::trim_end), None);
    while lines.any(|line| line == "# /// script") {
        let comments =
            lines.by_ref().map_while(|it| it.strip_prefix("# ").or((it == "#").then_some("")));
        let content: Vec<&str> = comments.collect();
        let Some(end) = content.iter().rposition(|line| *line == "///") else { continue };
        if found.replace(content[..end].join("\n")).is_some() {
            return Err("there are two such blocks; keep one".into());
        }
    }
    found.map(|it| toml::from_str(&it).map_err(|fault| fault.message().to_owned())).transpose()
}

pub(super) fn pyproject(text: &str) -> Result<Python, String> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default)]
        project: Python,
    }
    toml::from_str(text).map(|file: File| file.project).map_err(|fault| fault.message().to_owned())
}

/// The logical lines of a requirements.txt, without comments and hashes.
pub(super) fn requirement_lines(text: &str) -> Vec<String> {
    let joined = text.replace("\\\n", " ");
    let lines = joined.lines().map(|line| {
        let words = line
            .split_whitespace()
            .take_while(|it| !it.starts_with('#') && !it.starts_with("--hash"));
        words.collect::<Vec<_>>().join(" ")
    });
    lines.filter(|line| !line.is_empty()).collect()
}

pub(super) fn package_json(text: &str) -> Result<BTreeMap<String, String>, String> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default)]
        dependencies: BTreeMap<String, String>,
    }
    serde_json::from_str(text)
        .map(|file: File| file.dependencies)
        .map_err(|fault| fault.to_string())
}

/// An entry of skill.json as a Python requirement. Its range may be written in npm's way.
pub(super) fn requirement(name: &str, range: &str) -> String {
    let major = |version: &str| version.split('.').next().unwrap_or_default().to_owned();
    match range.trim() {
        "" | "*" | "latest" => name.to_owned(),
        range if range.starts_with('^') => {
            format!("{name}>={0},=={1}.*", &range[1..], major(&range[1..]))
        }
        range if range.starts_with('~') && !range.starts_with("~=") => {
            format!("{name}~={}", &range[1..])
        }
        range if range.starts_with(|c: char| c.is_ascii_digit()) => format!("{name}=={range}"),
        range => format!("{name}{range}"),
    }
}

/// `lodash@4` or `@scope/name` as a name and a range.
pub(super) fn npm_package(spec: &str) -> (String, String) {
    let (name, range) = spec.rsplit_once('@').filter(|it| !it.0.is_empty()).unwrap_or((spec, "*"));
    (name.to_owned(), range.to_owned())
}

/// Whether a requirement holds an installer's option. One could name another index, which is the
/// host's choice alone.
pub(super) fn has_option(text: &str) -> bool {
    let breaks_line = |c: char| c.is_control() || "\\\u{2028}\u{2029}".contains(c);
    text.contains(breaks_line) || text.split_whitespace().any(|word| word.starts_with('-'))
}

/// Whether a Python requirement or an npm range can only mean something in the package index. A URL,
/// a path or an archive would be built, which runs its code.
pub(super) fn is_from_index(text: &str) -> bool {
    let text = text.split(';').next().unwrap_or_default().trim().to_lowercase();
    let is_archive =
        [".gz", ".tgz", ".tar", ".zip", ".whl", ".bz2", ".xz"].iter().any(|it| text.contains(it));
    !is_archive && !text.starts_with('.') && !text.contains(['@', '/', '\\', ':'])
}

/// Whether a package comes from a URL or a repository, and not from a path on this machine.
pub(super) fn is_remote(package: &str) -> bool {
    (package.contains("://") || package.contains("github:")) && !package.contains("file:")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn requirements_are_read_as_pip_reads_them() {
        let text = "# note\nrich>=13  # why\n\nsix==1.16.0 \\\n  --hash=sha256:ab\n-r more.txt";
        assert_eq!(requirement_lines(text), ["rich>=13", "six==1.16.0", "-r more.txt"]);
        let ranges = ["^2.1", "~1.4.2", "1.0", ">=3", "*"].map(|range| requirement("a", range));
        assert!(
            ["-e .", "a; os_name>'a'\n--index-url x", "a --pre"].into_iter().all(has_option)
                && !has_option("a-b>=1")
        );
        assert_eq!(ranges, ["a>=2.1,==2.*", "a~=1.4.2", "a==1.0", "a>=3", "a"]);
        assert!(["a[b]>=1; python_version<'4'", "^4.17"].into_iter().all(is_from_index));
        assert!(
            !["a @ https://x/a", "./a", "a.tar.gz", "github:u/r", "u/r"]
                .into_iter()
                .any(is_from_index)
        );
    }

    #[test]
    fn an_unclosed_block_is_none_and_a_broken_one_an_error() {
        assert_eq!(inline("# /// script\n# dependencies = ['a']\nprint()\n# ///"), Ok(None));
        assert!(inline("# /// script\n# dependencies = [\n# ///").is_err());
        let block = "# /// script\n# dependencies = ['a']\n# ///\n";
        let later = inline(&format!("# /// script\nprint()\n{block}"));
        assert_eq!(later.unwrap().unwrap().dependencies, ["a"]);
        assert!(inline(&format!("{block}\n{block}")).unwrap_err().contains("two"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_block_is_found_among_any_code(
            dependencies in prop::collection::vec("[a-z#/>= 汉]{1,12}", 0..4),
            before in "([a-z#/ ]{0,9}\n){0,4}",
            after in "([a-z#/ ]{0,9}\n){0,4}",
        ) {
            let script = format!("{before}# /// script\n#\n# dependencies = {}\n# ///\n\n{after}", serde_json::json!(dependencies));
            prop_assert_eq!(inline(&script), Ok(Some(Python { dependencies, requires_python: None })));
        }
    }
}
