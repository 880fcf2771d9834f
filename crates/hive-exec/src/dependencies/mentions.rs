//! The packages that a text or some code imports, or tells its reader to install.

use std::collections::BTreeSet;

use regex_lite::Regex;

use super::declared;
use crate::pattern::pattern;

/// The top-level modules, also in the one line of `python -c`, and that of `python -m`.
pub(super) fn python_imports(code: &str) -> BTreeSet<&str> {
    let statement = pattern!(
        r#"(?:^|[;"']|try:)\s*(?:from\s+(\w+)[\w.]*\s+import\s|import\s+([\w., ]+))|python3?\s+-m\s+(\w+)"#
    );
    let mut modules = BTreeSet::new();
    for line in code.lines().filter(|line| line.contains("import") || line.contains("-m")) {
        for found in statement.captures_iter(line) {
            let list = found.iter().skip(1).flatten().next().map_or("", |list| list.as_str());
            modules.extend(list.split(',').filter_map(|item| item.trim().split(['.', ' ']).next()));
        }
    }
    modules.remove("");
    modules
}

/// The packages, without the paths within them.
pub(super) fn npm_imports(code: &str) -> BTreeSet<&str> {
    let statement = pattern!(
        r#"(?:\brequire\s*\(|\bimport\s*\(?|\bfrom)\s*\\?["']((?:@[\w.-]+/)?\w[\w.-]*)\\?["'/]"#
    );
    let lines = code
        .lines()
        .filter(|line| ["require", "import", "from"].iter().any(|word| line.contains(word)));
    lines
        .flat_map(|line| statement.captures_iter(line))
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect()
}

/// The requirements after each `pip install` and its like, and those that `uvx` or `uv run --with` would fetch.
pub(super) fn pip_installs(text: &str) -> Vec<&str> {
    let requirement = pattern!(r"^[A-Za-z0-9][\w.-]*(?:\[[\w,-]+\])?(?:[<>=!~]=?[\w.*]+,?)*$");
    let mut all = installs(
        text,
        pattern!(r"\b(?:pip[3x]? install|uv add|uv tool install)( [^`|&;#\n]*)"),
        requirement,
    );
    all.extend(installs(
        text,
        pattern!(r"(?:(?:^|[`|&;(])\s*uvx|\buvx --from|\buv run --with)( [^\s`]+)"),
        requirement,
    ));
    all
}

/// The packages after each `npm install` and its like, each perhaps with a range.
pub(super) fn npm_installs(text: &str) -> Vec<&str> {
    let package = pattern!(r"^(?:@[\w.-]+/)?\w[\w.-]*(?:@[\w.^~*]+)?$");
    let mut all = installs(
        text,
        pattern!(r"\b(?:npm (?:install|i)|(?:pnpm|yarn|bun) add)( [^`|&;#\n]*)"),
        package,
    );
    // Without the option, the word may be the command of a package with another name.
    all.extend(installs(text, pattern!(r"\bnpx (?:-y|--yes)( [^\s`]+)"), package));
    all
}

fn installs<'a>(text: &'a str, command: &Regex, package: &Regex) -> Vec<&'a str> {
    const HARMLESS: &[&str] = &[
        "-g",
        "--global",
        "-q",
        "--quiet",
        "-U",
        "--upgrade",
        "--user",
        "--system",
        "-D",
        "--save",
        "--save-dev",
        "--break-system-packages",
    ];
    let mut packages = Vec::new();
    let lines = text.lines().filter(|line| {
        [" install ", " add ", " i ", "uv", "npx "].iter().any(|word| line.contains(word))
    });
    for arguments in
        lines.flat_map(|line| command.captures_iter(line)).filter_map(|found| found.get(1))
    {
        let words =
            arguments.as_str().split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let words: Vec<&str> = words.filter(|word| !HARMLESS.contains(word)).collect();
        // Another option may name another index, in which case the usual one has a stranger's package.
        if !words.iter().any(|word| word.starts_with('-')) {
            let is_package = |word: &&str| {
                let (name, range) = declared::npm_package(word);
                package.is_match(word)
                    && declared::is_from_index(&range)
                    && (name.starts_with('@') || declared::is_from_index(&name))
            };
            packages.extend(words.into_iter().take_while(is_package));
        }
    }
    packages
}

/// A requirement's name, spelt as the index compares names.
pub(super) fn python_name(requirement: &str) -> String {
    let name = requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_lowercase().replace(['_', '.'], "-")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn imports_are_found_in_scripts_and_in_lines() {
        let code = "import os, PIL.Image as I\n    from a.b import c\nfrom . import d\n# import e\npython -c 'import f; import g' | python3 -m h";
        assert_eq!(Vec::from_iter(python_imports(code)), ["PIL", "a", "f", "g", "h", "os"]);
        let code = "require('a/b'); import c from \"@d/e/f\"; import('./g'); require('node:fs'); import 'h'";
        assert_eq!(Vec::from_iter(npm_imports(code)), ["@d/e", "a", "h"]);
    }

    #[test]
    fn only_plain_packages_from_the_usual_index_are_told() {
        let text = "`pip install \"a[b]\" c>=1.2` - why\nuv pip install -U d && pip install -r e.txt\n\
                    pip install f --index-url https://h.test\npip install ./g\npip install h.whl\nnpm install -g i @j/k@2 2>x";
        assert_eq!(pip_installs(text), ["a[b]", "c>=1.2", "d"]);
        assert_eq!(npm_installs(text), ["i", "@j/k@2"]);
        let text = "uv tool install 'a[b]'\nuvx c d\nuv run --with e f.py\nAs uvx runs tools, says prose\nnpx -y g h; npx tsc";
        assert_eq!(pip_installs(text), ["a[b]", "c", "e"]);
        assert_eq!(npm_installs(text), ["g"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn nothing_that_is_told_is_an_option_or_a_place(words in "([a-c/:.@=\" -]|汉|.whl){0,16}") {
            for requirement in pip_installs(&format!("pip install {words}")) {
                prop_assert!(declared::is_from_index(requirement) && !declared::has_option(requirement));
            }
            for package in npm_installs(&format!("npm install {words}")) {
                prop_assert!(declared::is_from_index(&declared::npm_package(package).1) && !package.starts_with(['-', '.', '/']));
            }
        }
    }
}
