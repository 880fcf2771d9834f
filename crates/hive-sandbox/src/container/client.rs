//! Runs the engine's own program.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};

use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind};

use super::Image;

/// Starts the engine's client, and gives its stdin and its lines.
pub(super) fn spawn(
    image: &Image,
    flags: &[String],
    log: &Path,
) -> io::Result<(Option<ChildStdin>, Receiver<String>)> {
    let mut client = std::process::Command::new(&image.0.engine.program);
    client.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(fs::File::create(log)?);
    // A Ctrl-C is for the host, which may want to go on with its container.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut client, 0);
    let mut client = client.spawn()?;
    let (lifeline, (sender, answers)) = (client.stdin.take(), channel());
    let read = move || {
        for line in client
            .stdout
            .take()
            .into_iter()
            .flat_map(|out| BufReader::new(out).lines().map_while(Result::ok))
        {
            sender.send(line).ok();
        }
        client.wait().ok();
    };
    std::thread::Builder::new().name("hive-container".into()).spawn(read)?;
    Ok((lifeline, answers))
}

/// Runs it to its end, and gives its complaint if it fails.
pub(super) fn call(image: &Image, flags: &[String]) -> Result<(), String> {
    let client =
        duct::cmd(&image.0.engine.program, flags).stdin_null().stdout_null().stderr_capture();
    let output = client.unchecked().run().map_err(|cause| cause.to_string())?;
    if output.status.success() {
        Ok(())
    } else {
        Err(one_line(String::from_utf8_lossy(&output.stderr).trim()))
    }
}

pub(super) fn not_started(image: &Image, log: &Path) -> Error {
    let said = one_line(&shorten(fs::read_to_string(log).unwrap_or_default().trim(), 1000));
    let (backend, name) = (image.0.engine.backend, image.name());
    let hint = if said.contains("executable file") {
        "the image needs `sh` and the usual tools, as every Debian, Ubuntu or Alpine has them"
            .to_owned()
    } else {
        format!(
            "check that `{backend} run --rm {name} true` works, and that the engine shares your folders and the temporary one"
        )
    };
    Error::new(
        ErrorKind::Unavailable,
        format!("{backend} cannot start a container of `{name}`: {said}"),
    )
    .with_hint(hint)
}
