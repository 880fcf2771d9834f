//! `.gitmodules`, and where a repository may send Hive for a submodule.

use std::collections::BTreeMap;

use hive_core::text::decode_lossy;
use hive_registry::plugin;
use url::Url;

pub(super) const FILE: &str = ".gitmodules";

/// Each submodule's URL as it is written, by its path.
pub(super) fn urls(file: &[u8]) -> BTreeMap<String, String> {
    let text = format!("\n{}", decode_lossy(file).0);
    let value = |section: &str, key: &str| {
        let pairs = section.lines().filter_map(|line| line.split_once('='));
        let (_, value) = pairs.rev().find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
        Some(value.trim().trim_matches('"').trim_end_matches('/').to_owned())
    };
    let sections = text.split("\n[");
    sections.filter_map(|section| value(section, "path").zip(value(section, "url"))).collect()
}

/// Ends the sentence that a submodule's path starts.
pub(super) fn describe(url: &str, state: &str) -> String {
    let url = super::shown(url);
    format!("is a submodule, {}, that {state}", plugin::shown(&url))
}

/// The URL to fetch, or `None` where the repository at `parent` may not point.
///
/// A repository on a server names only its own host or one with HTTPS, so it reads nothing of this
/// machine and spends the user's SSH keys nowhere else.
pub(super) fn locate(parent: &str, url: &str) -> Option<String> {
    let is_local = parent.starts_with("file://");
    let url = match url {
        _ if url.contains(char::is_control) => return None,
        _ if url.starts_with("./") || url.starts_with("../") => beside(parent, url)?,
        _ if url.starts_with('/') => Url::from_file_path(url).ok()?.into(),
        _ => url.to_owned(),
    };
    let is_allowed = match host(&url) {
        Some(own) => is_local || url.starts_with("https://") || host(parent) == Some(own),
        None => is_local && url.starts_with("file:///"),
    };
    is_allowed.then_some(url)
}

/// As git does it, but never above the host.
fn beside(parent: &str, relative: &str) -> Option<String> {
    let start = match parent.split_once("://") {
        Some((scheme, rest)) => scheme.len() + 3 + rest.find('/')? + 1,
        None => parent.find(':')? + 1,
    };
    let mut names: Vec<_> = parent[start..].trim_end_matches('/').split('/').collect();
    for name in relative.split('/') {
        match name {
            "" | "." => {}
            ".." => names.pop().map(drop)?,
            name => names.push(name),
        }
    }
    Some(format!("{}{}", &parent[..start], names.join("/")))
}

/// `None` unless git would reach it over the network, and take no part of it for an option.
fn host(url: &str) -> Option<String> {
    let authority = match url.split_once("://") {
        Some(("https" | "http" | "ssh" | "git", rest)) => rest.split('/').next()?,
        Some(_) => return None,
        None => url.split_once(':').filter(|(user, _)| user.contains('@'))?.0,
    };
    // Parsers disagree on where the host starts once there is any other character.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:@%~+[]".contains(c);
    let host = authority.rsplit('@').next()?;
    let is_sound = authority.chars().all(is_plain)
        && !url.contains("::")
        && [authority, host].iter().all(|it| it.starts_with(|c: char| c.is_ascii_alphanumeric()));
    is_sound.then(|| host.split(':').next().unwrap_or_default().to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_file_gives_each_path_its_url() {
        let file = "[submodule \"a\"]\r\n\turl = ../a\r\n\tpath = x/a\r\n[submodule \"b\"]\r\n\
                    path = \"b c\"\r\nURL=git@h:b\r\n[submodule \"c\"]\r\npath = c\r\n";
        let expected = [("b c", "git@h:b"), ("x/a", "../a")];
        assert_eq!(urls(file.as_bytes()), expected.map(|(a, b)| (a.into(), b.into())).into());
    }

    #[test]
    fn a_url_is_followed_only_where_its_repository_may_point() {
        let (web, ssh, local) = ("https://h.test/o/r.git", "git@h.test:o/r.git", "file:///o/r");
        for (parent, url, expected) in [
            (web, "../s.git", Some("https://h.test/o/s.git")),
            (ssh, "../../p/s", Some("git@h.test:p/s")),
            (web, "https://other.test/s", Some("https://other.test/s")),
            (web, "git@h.test:o/s", Some("git@h.test:o/s")),
            (local, "../s", Some("file:///o/s")),
            (web, "../../../other.test/s", None),
            (web, "git@other.test:s", None),
            (web, "http://other.test/s", None),
            (web, "file:///o/s", None),
            (web, "file://h.test/o/s", None),
            (web, "/o/s", None),
            (web, "a/b@h.test:s", None),
            (local, "ext::sh -c x", None),
            (local, "ssh://-oProxyCommand=x/s", None),
            (local, "-u@h.test:s", None),
        ] {
            assert_eq!(locate(parent, url).as_deref(), expected, "{url}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_server_sends_git_to_no_file_and_no_other_ssh_host(url in "(file://|ssh://|git@|\\.\\./|/)?(h|x|[-@:/.\\\\ ]){0,10}") {
            if let Some(url) = locate("https://h/o/r", &url) {
                prop_assert_eq!(host(&url), Some("h".into()));
            }
        }
    }
}
