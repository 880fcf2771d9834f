//! The paths and hosts that matter to the rules.

use crate::pattern;

/// Files that hold keys or passwords for other services than the skill's own.
pub(crate) fn is_credential(text: &str) -> bool {
    let files = pattern!(
        r"(?:^|[/\\ ~])(?:\.ssh(?:$|[/\\](?:$|\*|id_))|id_(?:rsa|dsa|ecdsa|ed25519)$|\.aws(?:$|[/\\](?:$|\*|credentials))|\.netrc|\.git-credentials|\.gnupg",
        r"|\.docker/config\.json|\.kube/config|\.npmrc|\.pypirc|gcloud/(?:credentials|application_default)|gh/hosts\.yml|etc/shadow",
        r"|Login Data|logins\.json|Library/Keychains|wallet\.dat)",
    );
    files.is_match(text) && !crate::rules::has_extension(text, &["pub"])
}

/// Files through which a write outlasts the run, or reaches other programs.
pub(crate) fn is_startup(path: &str) -> bool {
    pattern!(
        r"(?:^|[/\\])(?:\.(?:bashrc|bash_profile|zshrc|zshenv|zprofile|profile|gitconfig)$|authorized_keys|\.ssh/|Launch(?:Agents|Daemons)|\.config/(?:autostart|systemd))",
        r"|^/(?:etc|bin|sbin|boot|lib|usr|var/spool)/",
    )
    .is_match(path)
}

/// An absolute or climbing path that is no scratch space.
pub(super) fn is_outside(path: &str) -> bool {
    pattern!(r"^(?:/(?:home|Users|root|var|opt|srv|Library)/|\.\./\.\./|(?:~|\$HOME|\$\{HOME\})/(?:Documents|Desktop)/)").is_match(path)
        && !path.starts_with("/var/tmp")
}

pub(super) fn is_in_home(path: &str) -> bool {
    ["~/", "$HOME/", "${HOME}/"].iter().any(|home| path.starts_with(home))
}

/// Whether a command's only addresses are the makers' own installers of common developer tools.
pub(super) fn fetches_known_installer(command: &str) -> bool {
    let known = pattern!(
        r"^https://(?:astral\.sh|sh\.rustup\.rs|bun\.(?:sh|com)|deno\.land|get\.docker\.com|get\.pnpm\.io|(?:deb|rpm)\.nodesource\.com|install\.python-poetry\.org",
        r"|ollama\.(?:com|ai)|claude\.ai|mise\.run|pixi\.sh|fly\.io|get\.helm\.sh|get\.k3s\.io|get\.nextflow\.io|tailscale\.com",
        r"|raw\.githubusercontent\.com/(?:Homebrew|nvm-sh|helm))(?:/|$)",
    );
    let mut addresses = pattern!(r#"[a-z]+://[^ \n"')|;]+"#).find_iter(command).peekable();
    addresses.peek().is_some()
        && addresses.all(|it| known.is_match(it.as_str()) && !it.as_str().contains(".."))
}
