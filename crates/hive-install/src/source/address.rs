use std::fmt;
use std::path::{Path, PathBuf};

use hive_admit::Bundle;
use hive_core::text::shorten;
use hive_core::{Error, ErrorKind, Result};
use hive_registry::root::names_archive;
use url::Url;

/// A source of skills, as `hive add` takes it.
#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    pub(crate) place: Place,
    /// A branch, a tag or a commit.
    pub(crate) reference: Option<String>,
    /// The folder in a repository.
    pub(crate) path: Option<String>,
    /// One skill's name, perhaps with a range.
    pub(crate) skill: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Place {
    Local(PathBuf),
    Git(String),
    Web(Url),
    /// An MCP server, by its name in the configuration.
    Server(String),
    /// A source of the host's own, by the name that the host gave it.
    Host(String),
    /// Whichever registry has the skill.
    Registry,
}

impl Address {
    /// The source that a [`Fetcher`](crate::Fetcher) was given under this name.
    pub fn of_host(name: &str) -> Self {
        Self::of(Place::Host(name.into()))
    }

    /// Reads a source. A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        let wrong = |fault: &str| {
            Error::new(
                ErrorKind::InvalidInput,
                format!("the source `{}` {fault}", shorten(&shown(text), 200)),
            )
        };
        if text.is_empty() || text.contains(char::is_control) {
            return Err(wrong("is empty, or holds a control character"));
        }
        if text.starts_with('-') {
            return Err(
                wrong("begins with `-`").with_hint("write ./ in front of a folder of such a name")
            );
        }
        if base.join(text).exists() && !is_bare_repository(&base.join(text)) {
            return Ok(Self::of(Place::Local(base.join(text))));
        }
        if !text.contains(['/', ':', '#', '\\'])
            && !names_archive(text)
            && !text.starts_with('.')
            && !base.join(text).exists()
        {
            return Ok(Self { skill: Some(text.into()), ..Self::of(Place::Registry) });
        }
        // The `@` of `git@host:` and of `https://user@host/` has more of the address after it.
        let last_part = text.rfind(['/', ':']).map_or(0, |it| it + 1);
        let at = text[last_part..]
            .find('@')
            .map(|it| it + last_part)
            .filter(|_| !text[..last_part].ends_with("//"));
        let (rest, skill) = at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
        let (rest, reference) = rest.split_once('#').map_or((rest, None), |it| (it.0, Some(it.1)));

        let mut address = Self::locate(rest, reference.is_some(), base).ok_or_else(|| {
            wrong("is not a folder, an archive, a repository or a URL")
                .with_hint("write it like ./folder, owner/repo or https://example.com")
        })?;
        address.reference = reference.map(Into::into).or(address.reference);
        address.skill = skill.map(Into::into);
        address
            .checked()
            .map_err(|it| it.context(format_args!("the source `{}`", shorten(&shown(text), 200))))
    }

    /// The place alone, in a form that [`Address::parse`] reads back, and without a password.
    pub(crate) fn source(&self) -> String {
        match &self.place {
            Place::Local(path) => path.display().to_string(),
            Place::Git(url) => without_password(url),
            Place::Web(url) => without_password(url.as_str()),
            Place::Server(name) => format!("mcp:{name}"),
            Place::Host(name) => name.clone(),
            Place::Registry => self.skill.clone().unwrap_or_default(),
        }
    }

    pub(crate) fn checked(self) -> Result<Self> {
        // These come decoded from a URL, or from a lock file.
        if self.reference.iter().chain(&self.path).any(|it| it.contains(char::is_control)) {
            let fault = "its branch or folder holds a control character";
            return Err(Error::new(ErrorKind::InvalidInput, fault));
        }
        let is_wrong = |it: &String| {
            it.is_empty() || it.starts_with(['-', '+']) || it.contains([':', '*', ' '])
        };
        if let Some(reference) = self.reference.as_ref().filter(|it| is_wrong(it)) {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("`{reference}` is no branch, tag or commit"),
            ));
        }
        if let Some(path) = &self.path {
            Bundle::check_path(path)?;
        }
        Ok(self)
    }

    fn of(place: Place) -> Self {
        Self { place, reference: None, path: None, skill: None }
    }

    fn locate(text: &str, has_reference: bool, base: &Path) -> Option<Self> {
        let git = |url: &str| Some(Self::of(Place::Git(url.into())));
        let local = base.join(text);
        if Path::new(text).is_absolute()
            || text.starts_with('.')
            || local.exists()
            || names_archive(text) && !text.contains(':')
        {
            let is_repository = has_reference || is_bare_repository(&local);
            return if is_repository {
                git(Url::from_file_path(std::path::absolute(local).ok()?).ok()?.as_str())
            } else {
                Some(Self::of(Place::Local(local)))
            };
        }
        match text.split_once(':') {
            None => Self::hosted("https://github.com", text),
            Some(("github", path)) => Self::hosted("https://github.com", path),
            Some(("gitlab", path)) => {
                Self::page(&Url::parse(&format!("https://gitlab.com/{path}")).ok()?, true)
            }
            Some(("mcp", name)) => Some(Self::of(Place::Server(name.into()))),
            Some(("http" | "https", _)) => Self::page(&Url::parse(text).ok()?, has_reference),
            Some(("ssh" | "git" | "file", path))
                if path.starts_with("//") && !path.starts_with("//-") =>
            {
                git(text)
            }
            Some((host, path))
                if host.contains('@') && !host.contains('/') && !path.starts_with(':') =>
            {
                git(text)
            }
            Some(_) => None,
        }
    }

    /// `owner/repo`, and perhaps a folder in it.
    fn hosted(site: &str, path: &str) -> Option<Self> {
        let mut parts = path.trim_matches('/').splitn(3, '/');
        let is_name = |it: &&str| {
            !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (owner, repository) = (parts.next().filter(is_name)?, parts.next().filter(is_name)?);
        let url = format!("{site}/{owner}/{}.git", repository.trim_end_matches(".git"));
        Some(Self { path: parts.next().map(Into::into), ..Self::of(Place::Git(url)) })
    }

    fn page(url: &Url, is_git: bool) -> Option<Self> {
        let names: Vec<&str> = url.path_segments()?.filter(|it| !it.is_empty()).collect();
        let is_forge = matches!(url.host_str(), Some("github.com" | "gitlab.com"));
        let (repository, inside) = match names.iter().position(|it| *it == "-") {
            Some(dash) => (&names[..dash], &names[dash + 1..]),
            None if url.host_str() == Some("gitlab.com") => (&names[..], &[][..]),
            None => names.split_at(names.len().min(2)),
        };
        let (repository, reference, path) = match inside {
            [kind, reference, path @ ..] if *kind == "tree" || *kind == "blob" && is_forge => {
                (repository, Some(*reference), path)
            }
            _ if is_git
                || is_forge && inside.is_empty()
                || Path::new(url.path()).extension().is_some_and(|it| it == "git") =>
            {
                (&names[..], None, &[][..])
            }
            _ => return Some(Self::of(Place::Web(url.clone()))),
        };
        let mut url = url.clone();
        url.set_query(None);
        url.set_path(&format!("{}.git", repository.join("/").trim_end_matches(".git")));
        let decode = |text: &str| {
            percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
        };
        let path = Some(decode(&path.strip_suffix(&["SKILL.md"]).unwrap_or(path).join("/")))
            .filter(|it| !it.is_empty());
        Some(Self { reference: reference.map(decode), path, ..Self::of(Place::Git(url.into())) })
    }
}

fn is_bare_repository(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir()
}

/// Over HTTP the user's name is often a token too, and so is a part of the query.
pub(crate) fn without_password(text: &str) -> String {
    const SECRETS: [&str; 8] =
        ["token", "key", "secret", "sig", "pass", "auth", "credential", "jwt"];
    let Ok(mut url) = Url::parse(text) else { return text.into() };
    if !url.scheme().starts_with("http") {
        let is_changed = url.password().is_some() && url.set_password(None).is_ok();
        return if is_changed { url.into() } else { text.into() };
    }
    let is_public = |pair: &&str| {
        let name = pair.split('=').next().unwrap_or_default().to_lowercase();
        !SECRETS.iter().any(|it| name.contains(it))
    };
    let query = url.query().map(|it| it.split('&').filter(is_public).collect::<Vec<_>>().join("&"));
    url.set_query(query.as_deref().filter(|it| !it.is_empty()));
    url.set_password(None)
        .and_then(|()| url.set_username(""))
        .map_or_else(|()| text.into(), |()| url.into())
}

/// For a message, which must hold no key from the query either, and no password of a mistyped URL.
pub(crate) fn shown(text: &str) -> String {
    let mut text = without_password(text);
    if let Some(start) = text.find("://").map(|it| it + 3)
        && let Some(at) = text.rfind('@').filter(|it| *it > start)
        && Url::parse(&text).ok().is_none_or(|it| it.password().is_some())
    {
        text.replace_range(start..=at, "");
    }
    text.split('?').next().unwrap_or_default().into()
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.source()))?;
        if let Some(reference) = &self.reference {
            write!(f, "#{reference}")?;
        }
        if let Some(path) = &self.path {
            write!(f, " ({path})")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> Result<String> {
        let address = Address::parse(text, Path::new("/nowhere"))?;
        let kind = match address.place {
            Place::Local(_) => "local",
            Place::Git(_) => "git",
            Place::Web(_) => "web",
            Place::Server(_) | Place::Host(_) => "mcp",
            Place::Registry => "registry",
        };
        Ok(format!("{kind} {address} {}", address.skill.as_deref().unwrap_or("*")))
    }

    #[test]
    fn a_stored_url_keeps_no_secret() {
        let stored =
            without_password("https://me:pw@h/a.zip?dl=1&private_token=t&X-Amz-Signature=s");
        assert_eq!(stored, "https://h/a.zip?dl=1");
        assert_eq!(without_password("ssh://me:pw@h/r"), "ssh://me@h/r");
        assert_eq!(without_password("https://h/a.zip?token=t"), "https://h/a.zip");
    }

    #[test]
    fn no_message_has_the_password_of_a_mistyped_url() {
        for text in ["https://me:pw@h:port/a", "https://me:pw/1?@h", "ftp://me:pw@h", "http://pw@"]
        {
            let said = read(text).unwrap_err().to_string();
            assert!(!said.contains("pw"), "{said}");
        }
        assert_eq!(read("ssh://me:pw@h/r").unwrap(), "git ssh://me@h/r *");
        assert_eq!(read("ssh://git@h/r").unwrap(), "git ssh://git@h/r *");
    }

    #[test]
    fn an_encoded_control_character_is_refused() {
        for inside in ["main/%1B[2J/SKILL.md", "ma%0Ain/a", "main/%C2%9B"] {
            let error = read(&format!("https://github.com/a/b/tree/{inside}")).unwrap_err();
            assert!(error.to_string().contains("holds a control character"), "{error}");
        }
    }

    #[test]
    fn each_form_is_read() {
        for (text, expected) in [
            ("a/b", "git https://github.com/a/b.git *"),
            ("github:a/b/c/d#v1@pdf", "git https://github.com/a/b.git#v1 (c/d) pdf"),
            ("a/b#fix/x@pdf@^1", "git https://github.com/a/b.git#fix/x pdf@^1"),
            ("gitlab:g/sub/r", "git https://gitlab.com/g/sub/r.git *"),
            (
                "https://github.com/a/b/blob/main/s/%E6%96%87/SKILL.md",
                "git https://github.com/a/b.git#main (s/文) *",
            ),
            ("https://h.test/g/s/r/-/tree/dev/x", "git https://h.test/g/s/r.git#dev (x) *"),
            ("https://token@h.test/r.git@pdf", "git https://h.test/r.git pdf"),
            ("git@h.test:a/b.git#v2", "git git@h.test:a/b.git#v2 *"),
            (
                "https://github.com/a/b/archive/main.zip",
                "web https://github.com/a/b/archive/main.zip *",
            ),
            ("https://user@h.test", "web https://h.test/ *"),
            ("pdf@^1.2", "registry pdf@^1.2 pdf@^1.2"),
            ("x.skill", "local /nowhere/x.skill *"),
            ("mcp:docs@pdf", "mcp mcp:docs pdf"),
        ] {
            assert_eq!(read(text).unwrap(), expected);
        }
        for text in [
            "",
            "--upload-pack=x",
            "a/b#--x",
            "ext::sh -c x",
            "ssh://-oProxyCommand=x/r",
            "a/b/../c",
        ] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_reaches_git_as_an_option(text in "(https://|git@|ssh://|github:|file://)?[-a文@#:/. ]{0,12}") {
            if let Ok(Address { place: Place::Git(url), reference, .. }) = Address::parse(&text, Path::new("/nowhere")) {
                prop_assert!(!url.starts_with('-') && !reference.is_some_and(|it| it.starts_with('-')));
            }
        }
    }
}
