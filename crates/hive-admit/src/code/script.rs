//! Follows data through Python, JavaScript and TypeScript, whose trees are alike enough.

use super::flow::{Flow, Slot, Taint};
use super::syntax::Node;
use super::vocabulary::{self, Action};
use crate::Risk;
use crate::finding::RUNS_GIVEN_COMMAND;

/// No library's function has a longer name.
const MAX_NAME_PARTS: usize = 5;

struct Call<'a> {
    node: Node<'a>,
    arguments: Vec<(Node<'a>, Taint)>,
    receiver: Taint,
}

pub(super) fn visit<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    match node.kind() {
        "identifier" | "shorthand_property_identifier" => {
            let imported = flow.imports.get(node.text()).map(|it| vocabulary::value(it));
            flow.variable(node.text()) | imported.unwrap_or_default()
        }
        "string_content" | "string_fragment" => flow.literal(node.text()),
        "attribute" | "member_expression" => member(flow, node),
        "subscript" | "subscript_expression" => {
            let value = node.children().map(|it| visit(flow, it)).reduce(|whole, _index| whole);
            value.unwrap_or_default() - Taint::ENVIRONMENT
        }
        "call" | "call_expression" | "new_expression" => call(flow, node),
        "assignment"
        | "augmented_assignment"
        | "assignment_expression"
        | "augmented_assignment_expression"
        | "variable_declarator"
        | "named_expression"
        | "for_statement"
        | "for_in_statement"
        | "for_in_clause"
        | "as_pattern" => bind(flow, node),
        "function_definition" | "function_declaration" | "method_definition" => {
            define(flow, node, node.field("name"))
        }
        "return_statement" => {
            let value = all(flow, node);
            flow.add(Slot::Result { function: flow.function }, value);
            Taint::NONE
        }
        "import_statement" | "import_from_statement" => import(flow, node),
        // A child's environment is not its output.
        "keyword_argument" if node.children().next().is_some_and(|it| it.text() == "env") => {
            all(flow, node) - Taint::ENVIRONMENT
        }
        "keyword_argument" => node.field("value").map(|it| visit(flow, it)).unwrap_or_default(),
        "comparison_operator" | "not_operator" | "statement_block" | "block" => {
            all(flow, node);
            Taint::NONE
        }
        _ => all(flow, node),
    }
}

fn all<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    node.children().fold(Taint::NONE, |taint, child| taint | visit(flow, child))
}

fn member<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    let object = node.field("object").map(|it| visit(flow, it)).unwrap_or_default();
    let name = node.children().last().map(Node::text).unwrap_or_default();
    let own = match name {
        "environ" | "environb" | "env" | "argv" | "stdin" | "args" => {
            vocabulary::value(&full_name(flow, node, MAX_NAME_PARTS))
        }
        _ => Taint::NONE,
    };
    let stored = flow.get(Slot::Variable { function: "", name: node.text() });
    own | stored | if vocabulary::keeps_whole(name) { object } else { object - Taint::ENVIRONMENT }
}

/// As in `urllib.request.urlopen`, whatever the file imports it as. `?` stands for any other value.
fn full_name(flow: &Flow<'_>, node: Node<'_>, parts: usize) -> String {
    let inner = |node| full_name(flow, node, parts - 1);
    match (node.kind(), node.children().next(), node.children().last()) {
        _ if parts == 0 => "?".into(),
        ("identifier", ..) => {
            flow.imports.get(node.text()).map_or(node.text(), String::as_str).into()
        }
        ("attribute" | "member_expression", Some(object), Some(member)) => {
            format!("{}.{}", inner(object), member.text())
        }
        ("await_expression" | "parenthesized_expression", Some(value), _) => inner(value),
        ("call" | "call_expression", Some(callee), Some(arguments)) => {
            match (callee.text(), arguments.children().next()) {
                ("require" | "import" | "__import__" | "importlib.import_module", Some(module)) => {
                    module_name(module)
                }
                ("getattr", Some(object)) => format!(
                    "{}.{}",
                    inner(object),
                    arguments.children().nth(1).map(module_name).unwrap_or_default()
                ),
                _ => "?".into(),
            }
        }
        _ => "?".into(),
    }
}

fn module_name(string: Node<'_>) -> String {
    string.text().trim_matches(['"', '\'', '`']).trim_start_matches("node:").replace('/', ".")
}

fn import<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    if let Some(source) = node.field("source").map(module_name) {
        for part in node.descendants() {
            match part.kind() {
                "import_specifier" => alias(flow, part, &format!("{source}.")),
                "import_clause" | "namespace_import" => {
                    flow.imports.extend(
                        part.children()
                            .filter(|it| it.kind() == "identifier")
                            .map(|it| (it.text(), source.clone())),
                    );
                }
                _ => {}
            }
        }
        return Taint::NONE;
    }
    let prefix = node.field("module_name").map(|it| format!("{}.", it.text())).unwrap_or_default();
    node.children().filter(|it| it.role() == "name").for_each(|it| alias(flow, it, &prefix));
    Taint::NONE
}

/// For `name`, `name as other` and `name: other`.
fn alias<'a>(flow: &mut Flow<'a>, node: Node<'a>, prefix: &str) {
    let (own, local) = match (node.kind(), node.children().next(), node.children().last()) {
        ("aliased_import" | "import_specifier" | "pair_pattern", Some(own), Some(local)) => {
            (own, local)
        }
        _ => (node, node),
    };
    flow.imports.insert(local.text(), format!("{prefix}{}", own.text()));
}

fn bind<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    let target = node.children().find(|it| matches!(it.role(), "left" | "name" | "alias"));
    let source = node
        .children()
        .find(|it| matches!(it.role(), "right" | "value"))
        .or(node.children().next());
    let (Some(target), Some(source)) = (target, source) else { return all(flow, node) };
    if matches!(source.kind(), "arrow_function" | "function_expression") {
        return define(flow, source, Some(target));
    }
    let value = visit(flow, source);
    let name = full_name(flow, source, MAX_NAME_PARTS);
    let is_module =
        ["require(", "await import(", "__import__("].iter().any(|it| source.text().starts_with(it));
    match target.kind() {
        "object_pattern" if is_module => {
            target.children().for_each(|it| alias(flow, it, &format!("{name}.")));
        }
        "identifier"
            if is_module
                || matches!(
                    vocabulary::action(&name),
                    Some(Action::Evaluates(_) | Action::Shell)
                ) =>
        {
            flow.imports.insert(target.text(), name);
        }
        "attribute" | "member_expression" => {
            flow.add(Slot::Variable { function: "", name: target.text() }, value);
        }
        "subscript" | "subscript_expression" => {
            if let Some(object) = target.children().next() {
                flow.assign(object.text(), value - Taint::PATHS);
            }
        }
        kind => {
            let value = if kind == "object_pattern" { value - Taint::ENVIRONMENT } else { value };
            names_in(target).for_each(|name| flow.assign(name, value));
        }
    }
    for other in
        node.children().filter(|it| it.start() != source.start() && it.start() != target.start())
    {
        visit(flow, other);
    }
    value
}

fn names_in(pattern: Node<'_>) -> impl Iterator<Item = &str> {
    pattern
        .descendants()
        .filter(|it| matches!(it.kind(), "identifier" | "shorthand_property_identifier_pattern"))
        .map(Node::text)
}

fn define<'a>(flow: &mut Flow<'a>, node: Node<'a>, name: Option<Node<'a>>) -> Taint {
    let function = name.map_or("?", Node::text);
    // A file's own `exec` or `fetch` is not the library's.
    if node.kind() != "method_definition"
        && flow.function.is_empty()
        && !node.text().contains("(self")
    {
        flow.imports.entry(function).or_insert_with(|| format!("?.{function}"));
    }
    let outer = std::mem::replace(&mut flow.function, function);
    let parameters = node
        .field("parameters")
        .into_iter()
        .flat_map(Node::children)
        .chain(node.field("parameter"));
    for (position, name) in
        parameters.filter_map(|it| names_in(it).next()).filter(|it| *it != "self").enumerate()
    {
        flow.assign(name, flow.get(Slot::Parameter { function, position }));
    }
    let value = node.children().map(|it| visit(flow, it)).last().unwrap_or_default();
    flow.add(Slot::Result { function }, value);
    flow.function = outer;
    Taint::NONE
}

fn call<'a>(flow: &mut Flow<'a>, node: Node<'a>) -> Taint {
    let Some(callee) = node.children().next() else { return Taint::NONE };
    let receiver = visit(flow, callee);
    let list: Vec<Node<'a>> = match node.field("arguments") {
        Some(list) if matches!(list.kind(), "argument_list" | "arguments") => {
            list.children().filter(|it| it.kind() != "comment").collect()
        }
        lone => lone.into_iter().collect(),
    };
    let is_callback =
        |it: &Node<'_>| matches!(it.kind(), "arrow_function" | "function_expression" | "lambda");
    let mut arguments: Vec<_> =
        list.iter().filter(|it| !is_callback(it)).map(|it| (*it, visit(flow, *it))).collect();
    let name = full_name(flow, callee, MAX_NAME_PARTS);
    let action = vocabulary::action(&name);
    for callback in list.iter().copied().filter(is_callback) {
        let given = if action == Some(Action::Network) { Taint::DOWNLOAD } else { receiver };
        callback
            .children()
            .take(1)
            .filter(|it| it.role() != "body")
            .flat_map(names_in)
            .for_each(|it| flow.assign(it, given));
        arguments.push((callback, visit(flow, callback)));
    }

    let call = Call { node, arguments, receiver };
    if let Some(action) = action {
        return call.act(flow, action, &name);
    }
    let member = if callee.kind() == "identifier" {
        callee
    } else {
        callee.children().last().unwrap_or(callee)
    };
    let function = member.text();
    for (position, (_, taint)) in call.arguments.iter().enumerate() {
        flow.add(Slot::Parameter { function, position }, *taint);
    }
    let (given, object) = (call.given(), callee.field("object"));
    if receiver.has(Taint::DOWNLOAD) && vocabulary::is_sending(function) {
        flow.sends(node, given);
    } else if function == "write" && given.has(Taint::DOWNLOAD) {
        flow.last_opened.inspect(|file| flow.downloads(file));
    } else if function == "then" && list.first().is_some_and(|it| it.text() == "eval") {
        flow.runs(node, receiver, None);
    } else if let Some(list) =
        object.filter(|_| ["append", "push", "update", "extend"].contains(&function))
    {
        flow.assign(list.text(), given - Taint::PATHS);
    }
    let is_decoding = name == "Buffer.from" && call.has_option(&["base64", "hex"]);
    let own = if is_decoding { Taint::DECODED } else { flow.get(Slot::Result { function }) };
    // A function of the file's own says what it returns.
    let is_own = flow.imports.get(function).is_some_and(|it| it.starts_with("?."));
    if is_own { own } else { own | ((receiver | given) - Taint::PATHS) }
}

impl<'a> Call<'a> {
    fn act(&self, flow: &mut Flow<'a>, action: Action, name: &str) -> Taint {
        let (node, first) = (self.node, self.argument(0));
        match action {
            Action::Evaluates(bandit) => {
                self.evaluate(flow, Some(bandit).filter(|it| !it.is_empty()));
            }
            Action::Deserialises(_)
                if name == "yaml.load"
                    && (node.text().contains("Safe") || node.kind() != "call") => {}
            Action::Deserialises(bandit) => {
                let (risk, message) = match first {
                    _ if first.has(Taint::DOWNLOAD | Taint::DECODED) => {
                        (Risk::High, "deserialises a download or a payload, which can run code")
                    }
                    _ => (Risk::Medium, "deserialises data in a way that can run code"),
                };
                flow.dangerous(node, risk, message, Some(bandit).filter(|it| !it.is_empty()));
            }
            Action::Shell | Action::Spawns => {
                match action {
                    Action::Shell => self.shell(flow, "B605"),
                    _ if self.has_option(&["shell=True", "shell: true", "shell:true"]) => {
                        self.shell(flow, "B602");
                    }
                    _ => self.spawn(flow),
                }
                let options = self.arguments.iter().skip(1).fold(Taint::NONE, |all, it| all | it.1);
                return (first | (options - Taint::ENVIRONMENT)) - Taint::PATHS;
            }
            Action::Network | Action::Retrieves => {
                flow.sends(node, self.given());
                if let (Action::Retrieves, Some((file, _))) = (action, self.arguments.get(1)) {
                    flow.downloads(file.text());
                }
                return Taint::DOWNLOAD;
            }
            Action::Gives(taint) => return taint | (self.given() - Taint::PATHS),
            Action::Opens if self.has_writing_mode() => {
                flow.writes(node, first);
                flow.last_opened = self.arguments.first().map(|it| it.0.text());
            }
            Action::Opens | Action::Reads => flow.reads(node, first),
            Action::ReadsReceiver => flow.reads(node, self.receiver),
            Action::Writes(position) => {
                flow.writes(node, self.argument(position));
                if let [(file, _), (_, data), ..] = self.arguments[..]
                    && data.has(Taint::DOWNLOAD)
                {
                    flow.downloads(file.text());
                }
            }
            Action::WritesReceiver => flow.writes(node, self.receiver),
            Action::Path => return self.receiver | self.given(),
        }
        let reads_stdin =
            action == Action::Reads && self.arguments.first().is_some_and(|it| it.0.text() == "0");
        if reads_stdin { Taint::INPUT } else { (self.receiver | self.given()) - Taint::PATHS }
    }

    fn evaluate(&self, flow: &mut Flow<'a>, bandit: Option<&str>) {
        let is_function = self.node.text().contains("Function(");
        let Some((code, taint)) =
            (if is_function { self.arguments.last() } else { self.arguments.first() })
        else {
            return;
        };
        if flow.runs(self.node, *taint, bandit) || is_fixed(*code) {
            return;
        }
        let (risk, message) = if taint.has(Taint::INPUT) {
            (Risk::High, "evaluates its input as code")
        } else {
            (Risk::Medium, "evaluates a value as code")
        };
        flow.dangerous(self.node, risk, message, bandit);
    }

    fn shell(&self, flow: &mut Flow<'a>, bandit: &str) {
        let Some(&(command, taint)) = self.arguments.first() else { return };
        let bandit = (self.node.kind() == "call").then_some(bandit);
        strings_in(command).for_each(|it| flow.quoted_command(it, it.text()));
        // After the name of an ordinary program, data is meant as its arguments.
        let start = strings_in(command).next().filter(|it| it.start() <= command.start() + 2);
        let mut words = start.into_iter().flat_map(|it| it.text().split(' '));
        let program = words.next();
        let file = program.filter(|it| !super::shell::is_interpreter(it)).or_else(|| words.next());
        if file.is_some_and(|it| flow.is_download(it)) {
            flow.runs(self.node, Taint::DOWNLOAD, bandit);
        } else if program.is_some_and(|it| !super::shell::is_interpreter(it)) {
            if taint.has(Taint::INPUT | Taint::DOWNLOAD) {
                flow.dangerous(
                    self.node,
                    Risk::Low,
                    "puts outside data into a shell command",
                    bandit,
                );
            }
        } else if !flow.runs(self.node, taint, bandit) && taint.has(Taint::INPUT) {
            flow.dangerous(self.node, Risk::Medium, RUNS_GIVEN_COMMAND, bandit);
        }
    }

    fn spawn(&self, flow: &mut Flow<'a>) {
        let listed = |it: &(Node<'a>, Taint)| {
            if matches!(it.0.kind(), "list" | "array") {
                it.0.children().collect()
            } else {
                vec![it.0]
            }
        };
        let words: Vec<Node<'a>> = self.arguments.iter().take(2).flat_map(listed).collect();
        let unquoted = |position: usize| {
            words.get(position).map_or("", |it| it.text().trim_matches(['"', '\'']))
        };
        let is_interpreter =
            super::shell::is_interpreter(unquoted(0)) || unquoted(0) == "sys.executable";
        if is_interpreter && ["-c", "-e"].contains(&unquoted(1)) {
            words
                .iter()
                .skip(2)
                .take(1)
                .flat_map(|it| strings_in(*it))
                .for_each(|it| flow.quoted_command(it, it.text()));
            flow.runs(self.node, self.given(), None);
        } else if words
            .get(usize::from(is_interpreter))
            .is_some_and(|it| flow.is_download(it.text()))
        {
            flow.runs(self.node, Taint::DOWNLOAD, None);
        } else if super::shell::is_network(unquoted(0)) {
            flow.sends(self.node, self.given());
        }
    }

    fn argument(&self, position: usize) -> Taint {
        self.arguments.get(position).map(|it| it.1).unwrap_or_default()
    }

    fn given(&self) -> Taint {
        self.arguments.iter().fold(Taint::NONE, |all, it| all | it.1)
    }

    fn has_option(&self, options: &[&str]) -> bool {
        self.arguments
            .iter()
            .skip(1)
            .any(|it| options.iter().any(|option| it.0.text().contains(option)))
    }

    fn has_writing_mode(&self) -> bool {
        let is_mode = |(position, it): &(usize, &(Node<'_>, Taint))| {
            *position == 1 && it.0.kind() == "string" || it.0.text().starts_with("mode")
        };
        let mut modes =
            self.arguments.iter().enumerate().filter(is_mode).flat_map(|it| strings_in(it.1.0));
        modes.any(|it| it.text().contains(['w', 'a', 'x', '+']))
    }
}

fn strings_in(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.descendants().filter(|it| matches!(it.kind(), "string_content" | "string_fragment"))
}

/// Whether it is a string that a reader can read as it stands.
fn is_fixed(code: Node<'_>) -> bool {
    let is_plain = |it: Node<'_>| !matches!(it.kind(), "interpolation" | "template_substitution");
    matches!(code.kind(), "string" | "template_string")
        && code.descendants().all(is_plain)
        && !code.text().contains("\\x")
}
