//! Follows data through shell scripts.

use super::flow::{Flow, Taint, bare};
use super::syntax::Node;
use crate::Risk;
use crate::finding::RUNS_GIVEN_COMMAND;

pub(super) fn visit<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    statement(flow, node, Taint::NONE, node)
}

/// `stdin` is what is piped in, and `whole` is the pipeline, whose text names any address.
fn statement<'a>(flow: &mut Flow<'a>, node: Node<'a>, stdin: Taint, whole: Node<'a>) -> Taint {
    match node.kind() {
        "pipeline" => node.children().fold(stdin, |piped, part| statement(flow, part, piped, node)),
        "command" => command(flow, node, stdin, whole),
        "redirected_statement" => redirected(flow, node, stdin, whole),
        "variable_assignment" | "for_statement" => {
            let values = node.children().filter(|it| it.role() == "value");
            let value = values.fold(Taint::NONE, |all, it| all | word(flow, it));
            if let Some(name) = node.children().next() {
                flow.assign(name.text(), value);
            }
            if let Some(body) = node.field("body") {
                visit(flow, body);
            }
            Taint::NONE
        }
        "variable_name" | "special_variable_name" => match node.text() {
            "@" | "*" | "1" | "2" | "3" => Taint::INPUT,
            name => flow.variable(name),
        },
        "command_substitution" => all(flow, node) - Taint::PATHS,
        _ => all(flow, node),
    }
}

fn all<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    node.children().fold(Taint::NONE, |taint, child| taint | visit(flow, child))
}

fn word<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    let text = node.text().replace(['"', '\''], "");
    // curl reads a file that is named after `@`.
    visit(flow, node) | flow.literal(text.rsplit('@').next().unwrap_or_default())
}

fn unquoted(node: Node<'_>) -> &str {
    bare(node.text())
}

fn redirected<'a>(flow: &mut Flow<'a>, node: Node<'a>, mut stdin: Taint, whole: Node<'a>) -> Taint {
    let mut outputs = Vec::new();
    for redirect in node.children().filter(|it| it.role() != "body") {
        match redirect.field("destination") {
            Some(target) if !redirect.text().starts_with('<') => outputs.push(target),
            Some(source) => stdin |= word(flow, source) - Taint::PATHS,
            None => stdin |= all(flow, redirect),
        }
    }
    let output = node.field("body").map(|it| statement(flow, it, stdin, whole)).unwrap_or_default();
    for target in outputs {
        if unquoted(target).starts_with("/dev/tcp/") {
            flow.sends(node, output);
            if node.text().contains("sh -i") {
                flow.dangerous(node, Risk::High, "gives a shell to another machine", None);
            }
        }
        let path = word(flow, target);
        flow.writes(node, path);
        if output.has(Taint::DOWNLOAD) {
            flow.downloads(target.text());
        }
    }
    output
}

fn command<'a>(flow: &mut Flow<'a>, node: Node<'a>, stdin: Taint, whole: Node<'a>) -> Taint {
    let (mut words, mut stdin) = (Vec::new(), stdin);
    for part in node.children() {
        match part.role() {
            "name" | "argument" => words.push((part, word(flow, part))),
            _ => stdin |= visit(flow, part),
        }
    }
    if matches!(words.as_slice(), [(only, _)] if ["env", "printenv", "set"].contains(&only.text()))
    {
        return Taint::ENVIRONMENT;
    }
    let is_wrapping = |it: &(Node<'_>, Taint)| {
        let text = it.0.text();
        ["sudo", "env", "exec", "nohup", "time"].contains(&text)
            || text.starts_with('-')
            || text.contains('=')
    };
    let start = words.iter().position(|it| !is_wrapping(it)).unwrap_or(words.len());
    let Some(((name, name_taint), arguments)) = words[start..].split_first() else {
        return Taint::NONE;
    };
    let program = unquoted(*name).rsplit('/').next().unwrap_or_default();
    let given = arguments.iter().fold(Taint::NONE, |all, it| all | it.1);
    let has = |flags: &[&str]| arguments.iter().any(|it| flags.contains(&it.0.text()));
    let after = |flags: &'static [&str]| {
        arguments.windows(2).filter(move |it| flags.contains(&it[0].0.text())).map(|it| it[1])
    };
    let mut operands = arguments.iter().filter(|it| !it.0.text().starts_with('-'));

    if flow.is_download(name.text()) || name.text().starts_with("$(") {
        flow.runs(
            whole,
            if name.text().starts_with("$(") { *name_taint } else { Taint::DOWNLOAD },
            None,
        );
    }
    match program {
        _ if is_network(program) => {
            // A key that only opens the connection is not sent.
            let opening = after(&["-i", "--key", "--cert", "--netrc-file"])
                .fold(Taint::NONE, |all, it| all | it.1);
            flow.sends(node, (given - opening) | stdin);
            if program.starts_with('n') && has(&["-e"]) {
                flow.dangerous(node, Risk::High, "gives a shell to another machine", None);
            }
            for (target, path) in after(&["-o", "-O", "--output", "-qO", "-Lo", "-sLo", "-fsSLo"]) {
                flow.downloads(target.text());
                flow.writes(node, path);
            }
            // wget, and curl with `-O`, name the file after the address.
            let is_flag =
                |it: &str| it.starts_with('-') && !it.starts_with("--") && it.contains('O');
            let saves = (program == "wget") != arguments.iter().any(|it| is_flag(it.0.text()));
            for address in
                operands.map(|it| unquoted(it.0)).filter(|it| saves && it.contains("://"))
            {
                flow.downloads(address.rsplit('/').next().unwrap_or(address));
            }
            return Taint::DOWNLOAD;
        }
        "eval" => {
            for (argument, _) in arguments {
                flow.quoted_command(*argument, unquoted(*argument));
            }
            if !flow.runs(whole, given, None)
                && matches!(arguments, [(only, _)] if ["$1", "$@", "$*"].contains(&unquoted(*only)))
            {
                flow.dangerous(node, Risk::Medium, RUNS_GIVEN_COMMAND, None);
            }
        }
        _ if is_interpreter(program) || program == "source" || name.text() == "." => {
            let code = match operands.next() {
                _ if has(&["-s", "-"]) && !node.text().contains("<<") => stdin,
                Some((code, taint)) if has(&["-c", "-e"]) => {
                    if program.ends_with("sh") {
                        flow.quoted_command(*code, unquoted(*code));
                    }
                    if unquoted(*code).starts_with('$') { *taint } else { Taint::NONE }
                }
                Some((file, taint)) if file.kind() == "process_substitution" => *taint,
                Some((file, _)) if flow.is_download(file.text()) => Taint::DOWNLOAD,
                None if !node.text().contains(" -") || has(&["-x", "-e"]) => stdin,
                _ => Taint::NONE,
            };
            flow.runs(whole, code, None);
        }
        "base64" | "xxd" | "openssl" if has(&["-d", "-D", "--decode", "-r"]) => {
            return stdin | Taint::DECODED;
        }
        "tee" | "rm" => {
            let is_everything = |it: &(Node<'_>, Taint)| {
                ["/", "/*", "~", "~/", "~/*", "$HOME", "$HOME/"].contains(&unquoted(it.0))
            };
            flow.writes(
                node,
                if operands.any(is_everything) { Taint::STARTUP_PATH } else { given },
            );
        }
        "cp" | "mv" | "install" | "ln" => {
            flow.writes(node, operands.next_back().map(|it| it.1).unwrap_or_default());
        }
        "crontab" if !has(&["-l"]) => flow.writes(node, Taint::STARTUP_PATH),
        "cat" if operands.any(|it| unquoted(it.0).rsplit('/').next() == Some(".env")) => {
            return Taint::ENVIRONMENT;
        }
        "cat" | "tar" | "zip" | "base64" => flow.reads(node, given),
        // What these pick from the environment is no longer the whole.
        "grep" if !has(&["-i", "-iE", "-E", "-Ei", "-v"]) => return stdin - Taint::ENVIRONMENT,
        _ => {}
    }
    (stdin | given) - Taint::PATHS
}

pub(super) fn is_interpreter(program: &str) -> bool {
    let program = program.rsplit('/').next().unwrap_or_default();
    ["sh", "bash", "zsh", "dash", "python", "python3", "node", "perl", "ruby", "php"]
        .contains(&program)
}

pub(super) fn is_network(program: &str) -> bool {
    ["curl", "wget", "nc", "ncat", "netcat", "socat", "scp"].contains(&program)
}
