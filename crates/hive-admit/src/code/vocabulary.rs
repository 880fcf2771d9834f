//! What the functions of Python's and Node's libraries do, as far as the rules care.

use super::flow::Taint;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    /// Runs its first argument as code. It has Bandit's number.
    Evaluates(&'static str),
    Deserialises(&'static str),
    /// Gives its first argument to a shell.
    Shell,
    /// Starts a program, through a shell only if an option asks.
    Spawns,
    Network,
    /// Saves a download under its second argument.
    Retrieves,
    Gives(Taint),
    /// Reads its first argument or, with such a mode as its second, writes it.
    Opens,
    Reads,
    /// Writes or removes the argument at this position.
    Writes(usize),
    ReadsReceiver,
    WritesReceiver,
    /// Makes one path of another.
    Path,
}

/// `name` is the full one, such as `urllib.request.urlopen`.
pub(super) fn action(name: &str) -> Option<Action> {
    let name = ["builtins.", "__builtins__.", "globalThis.", "window.", "global."]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    let (owner, member) = name.rsplit_once('.').unwrap_or(("", name));
    let library = owner.split('.').next().unwrap_or_default();
    Some(match (library, member) {
        ("", "eval") => Action::Evaluates("B307"),
        ("", "exec") => Action::Evaluates("B102"),
        ("", "Function")
        | ("vm", "runInThisContext" | "runInNewContext" | "runInContext" | "Script") => {
            Action::Evaluates("")
        }
        (
            "pickle" | "cPickle" | "_pickle" | "dill" | "cloudpickle",
            "load" | "loads" | "Unpickler",
        )
        | ("jsonpickle", "decode") => Action::Deserialises("B301"),
        ("marshal", "load" | "loads") => Action::Deserialises("B302"),
        ("yaml", "load" | "unsafe_load") => Action::Deserialises("B506"),
        ("node-serialize", "unserialize") => Action::Deserialises(""),
        ("os", "system" | "popen")
        | ("subprocess", "getoutput" | "getstatusoutput")
        | ("child_process", "exec" | "execSync")
        | ("asyncio", "create_subprocess_shell") => Action::Shell,
        ("subprocess", "run" | "call" | "check_call" | "check_output" | "Popen")
        | ("os", "execv" | "execl" | "execvp" | "startfile")
        | ("runpy", "run_path")
        | ("child_process", "spawn" | "spawnSync" | "execFile" | "execFileSync" | "fork") => {
            Action::Spawns
        }
        ("urllib", "urlretrieve") => Action::Retrieves,
        (
            "requests" | "httpx" | "aiohttp" | "axios" | "got" | "urllib3" | "socket" | "smtplib"
            | "ftplib" | "websocket" | "undici",
            _,
        )
        | ("urllib", "urlopen" | "Request")
        | (
            "http" | "https" | "net" | "tls",
            "get" | "request" | "connect" | "createConnection" | "HTTPConnection"
            | "HTTPSConnection",
        )
        | ("", "fetch" | "node-fetch" | "axios" | "WebSocket" | "XMLHttpRequest") => {
            Action::Network
        }
        ("base64", _) if member.contains("decode") => Action::Gives(Taint::DECODED),
        ("binascii", "unhexlify" | "a2b_base64")
        | ("codecs", "decode")
        | ("zlib" | "gzip" | "lzma", "decompress")
        | ("bytes" | "bytearray", "fromhex")
        | ("", "atob")
        | ("String", "fromCharCode") => Action::Gives(Taint::DECODED),
        ("", "input") | (_, "parse_args") => Action::Gives(Taint::INPUT),
        ("pathlib", "home") | ("os", "homedir") => Action::Gives(Taint::HOME_PATH),
        ("" | "io" | "codecs", "open") | ("fs", "open" | "openSync") => Action::Opens,
        ("fs", "readFile" | "readFileSync" | "createReadStream")
        | ("Deno", "readTextFile")
        | ("Bun", "file") => Action::Reads,
        (
            "fs",
            "writeFile" | "writeFileSync" | "appendFile" | "appendFileSync" | "createWriteStream"
            | "rm" | "rmSync" | "unlink" | "unlinkSync",
        )
        | ("os", "remove" | "unlink")
        | ("shutil", "rmtree")
        | ("Deno", "writeTextFile")
        | ("Bun", "write") => Action::Writes(0),
        ("shutil", "copy" | "copy2" | "copyfile" | "copytree" | "move")
        | ("os", "rename" | "replace" | "symlink")
        | ("fs", "copyFile" | "copyFileSync" | "cpSync" | "renameSync" | "symlinkSync") => {
            Action::Writes(1)
        }
        (_, "read_text" | "read_bytes") => Action::ReadsReceiver,
        (_, "write_text" | "write_bytes") => Action::WritesReceiver,
        (
            _,
            "Path" | "join" | "joinpath" | "resolve" | "expanduser" | "expandvars" | "abspath"
            | "str",
        ) => Action::Path,
        _ => return None,
    })
}

/// What a name that is not called stands for.
pub(super) fn value(name: &str) -> Taint {
    match name {
        "os.environ" | "os.environb" | "process.env" | "Bun.env" | "Deno.env" => Taint::ENVIRONMENT,
        "sys.argv" | "sys.stdin" | "process.argv" | "process.stdin" | "Deno.args" => Taint::INPUT,
        _ => Taint::NONE,
    }
}

/// Whether this member of the whole environment is still all of it, and not one variable.
pub(super) fn keeps_whole(member: &str) -> bool {
    ["items", "values", "copy", "encode", "decode", "toObject", "toString", "map", "filter", "join"]
        .contains(&member)
}

/// Whether a method sends its arguments, if it is one of a connection's.
pub(super) fn is_sending(member: &str) -> bool {
    ["post", "put", "request", "send", "sendall", "sendto", "sendmail", "write", "end"]
        .contains(&member)
}
