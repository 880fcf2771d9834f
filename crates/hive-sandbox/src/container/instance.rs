//! One running container, and the pipe that it lives by.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::Image;
use super::flags::{self, CONTROL};
use super::layout::{Layout, Mount};
use super::proxy::{Prepared, Proxy};
use crate::disk::Quota;
use crate::sandbox::Shared;
use crate::{Host, Policy, Secret};

/// An engine in a virtual machine may first have to wake that.
const START_PATIENCE: Duration = Duration::from_mins(1);
const PATIENCE: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(50);

pub(super) struct Container {
    pub(super) image: Image,
    pub(super) layout: Layout,
    name: String,
    shape: Shape,
    /// Where its Perl is, if it has one that Hive's helper can use.
    perl: Option<String>,
    pub(super) proxy: Option<Proxy>,
    pub(super) quota: Quota,
    /// The keeper's stdin. The container ends when this is closed, as it is when the host dies.
    lifeline: Mutex<Option<ChildStdin>>,
    /// The keeper's lines. They end when the engine has removed the container.
    answers: Mutex<Receiver<String>>,
    /// The limit that it was ended for.
    reason: Mutex<Option<String>>,
    pub(super) commands: AtomicUsize,
    has_processes: AtomicBool,
    folder: TempDir,
}

/// What cannot change after its start, besides its mounts.
#[derive(PartialEq)]
struct Shape {
    image: String,
    network: bool,
    hosts: Vec<Host>,
    secrets: Vec<Secret>,
    memory_mb: u64,
    processes: usize,
}

impl Shape {
    fn of(policy: &Policy) -> Self {
        Self {
            image: policy.image.as_ref().map(|image| image.id().into()).unwrap_or_default(),
            network: policy.network,
            hosts: policy.hosts.clone(),
            secrets: policy.secrets.clone(),
            memory_mb: policy.limits.memory_mb,
            processes: policy.limits.processes,
        }
    }
}

impl Container {
    pub(super) fn start(image: &Image, policy: &Policy, sandbox: &Shared) -> Result<Arc<Self>> {
        let failed = |cause| Error::io("write in", &sandbox.folder, &cause);
        let folder = fs::create_dir_all(&sandbox.folder)
            .and_then(|()| TempDir::with_prefix_in("", &sandbox.folder));
        let folder = folder.map_err(failed)?;
        let quota = Quota::new(policy)?;
        let (shape, mut policy) = (Shape::of(policy), policy.clone());
        let proxy = policy.uses_proxy().then(|| Prepared::new(&mut policy)).transpose()?;
        let layout = Layout::new(&policy, sandbox, folder.path())?;
        let own = write_own_files(image, folder.path()).map_err(failed)?;
        let mounts: Vec<&Mount> = layout.mounts().into_iter().chain(&own).collect();
        let name = format!(
            "hive-{}-{}",
            std::process::id(),
            folder.path().file_name().unwrap_or_default().display()
        );
        let log = folder.path().join("log");
        let (lifeline, answers) =
            spawn(image, &flags::run(&image.0, &name, &policy, &mounts), &log)
                .map_err(|cause| Error::io("run", &image.0.engine.program, &cause))?;
        let ready = answers.recv_timeout(START_PATIENCE).ok();
        let perl = ready
            .as_deref()
            .and_then(|line| line.strip_prefix("ready "))
            .ok_or_else(|| not_started(image, &log))?;
        let has_helper = !perl.is_empty() && ["amd64", "arm64"].contains(&&*image.0.architecture);
        let mut container = Self {
            image: image.clone(),
            layout,
            name,
            shape,
            perl: has_helper.then(|| perl.into()),
            proxy: None,
            quota,
            lifeline: Mutex::new(lifeline),
            answers: Mutex::new(answers),
            reason: Mutex::default(),
            commands: AtomicUsize::new(0),
            has_processes: AtomicBool::new(false),
            folder,
        };
        container.proxy = proxy.map(|proxy| proxy.start(&container)).transpose()?;
        let container = Arc::new(container);
        container.watch_disk().map_err(|cause| crate::run::cannot_start(&cause))?;
        Ok(container)
    }

    /// The host's folder that is [`CONTROL`] inside.
    pub(super) fn control_folder(&self) -> PathBuf {
        self.folder.path().join("control")
    }

    /// The engine's arguments that start a program in it.
    pub(super) fn exec_flags(&self, options: &[&str], program: &[&str]) -> Vec<String> {
        flags::exec(&self.image.0.engine, &self.name, options, program)
    }

    /// Runs a short program of Hive's own in it, and gives its complaint if it fails.
    pub(super) fn exec(&self, program: &[&str]) -> Result<(), String> {
        call(&self.image, &self.exec_flags(&[], program))
    }

    /// How a line starts that has the helper do this job. `setting` is what needs it.
    pub(super) fn helper(&self, job: &str, setting: &str) -> Result<[String; 4]> {
        let perl = self.perl.clone().ok_or_else(|| {
            let message =
                format!("{setting} cannot be enforced in the image `{}`", self.image.name());
            Error::new(ErrorKind::Unavailable, message).with_hint(
                "it needs perl in the image, for amd64 or arm64 (Alpine: `apk add perl`)",
            )
        })?;
        Ok([perl, format!("{CONTROL}/helper.pl"), job.into(), self.image.0.architecture.clone()])
    }

    pub(super) fn is_current(&self) -> bool {
        self.look().is_ok() && self.layout.is_current()
    }

    pub(super) fn make_room_for(&self, policy: &Policy) -> Result<bool> {
        Ok(self.shape == Shape::of(policy) && self.layout.make_room_for(policy)?)
    }

    /// Whether a command is running, or had left a process behind at the last look.
    pub(super) fn is_busy(&self) -> bool {
        self.commands.load(Ordering::Relaxed) > 0 || self.has_processes.load(Ordering::Relaxed)
    }

    /// Has the keeper look at the processes now. It fails with why the container has ended.
    pub(super) fn look(&self) -> Result<(), String> {
        let answers = self.answers.lock();
        if let Some(lifeline) = &mut *self.lifeline.lock() {
            lifeline.write_all(b"\n").ok();
        }
        let reason =
            match answers.recv_timeout(PATIENCE).as_deref().map(|line| line.split_once(' ')) {
                Ok(Some(("count", count))) => {
                    self.has_processes.store(count != "0", Ordering::Relaxed);
                    return Ok(());
                }
                Ok(Some(("over", "memory"))) => {
                    format!("passed its memory limit of {} MB", self.shape.memory_mb)
                }
                Ok(Some(("over", _))) => {
                    format!("passed its limit of {} processes", self.shape.processes)
                }
                _ => "was ended with its container".into(),
            };
        Err(self.stop(Some(reason)).unwrap_or_default())
    }

    /// Has it end, and gives the first reason that there was for that.
    pub(super) fn stop(&self, reason: Option<String>) -> Option<String> {
        let mut first = self.reason.lock();
        *first = first.take().or(reason);
        self.lifeline.lock().take();
        first.clone()
    }

    pub(super) fn wait(&self) {
        let answers = self.answers.lock();
        loop {
            match answers.recv_timeout(PATIENCE) {
                Ok(_) => {}
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    return drop(call(&self.image, &["kill".into(), self.name.clone()]));
                }
            }
        }
    }

    fn watch_disk(self: &Arc<Self>) -> io::Result<()> {
        let weak = Arc::downgrade(self);
        let look = move || {
            let container =
                weak.upgrade().filter(|container| container.lifeline.lock().is_some())?;
            if !container.is_busy() {
                container.quota.skip_growth();
            } else if let Some(reason) = container.quota.excess() {
                container.stop(Some(reason));
            }
            Some(())
        };
        let watch = move || {
            while look().is_some() {
                std::thread::sleep(LOOK_EVERY);
            }
        };
        std::thread::Builder::new().name("hive-watchdog".into()).spawn(watch).map(drop)
    }
}

fn write_own_files(image: &Image, folder: &Path) -> io::Result<[Mount; 2]> {
    let (control, users) = (folder.join("control"), folder.join("passwd"));
    fs::create_dir(&control)?;
    fs::write(control.join("relay.sh"), include_str!("relay.sh"))?;
    fs::write(control.join("helper.pl"), include_str!("helper.pl"))?;
    // LibreOffice and git stop if the user has no entry.
    let (user, group) = flags::user(&image.0.engine);
    fs::write(
        &users,
        format!("hive:x:{user}:{group}::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"),
    )?;
    Ok([(control, CONTROL), (users, "/etc/passwd")].map(|(source, target)| Mount {
        source,
        target: target.into(),
        is_writable: false,
    }))
}

/// Starts the engine's client, and gives its stdin and its lines.
fn spawn(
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

fn call(image: &Image, flags: &[String]) -> Result<(), String> {
    let client =
        duct::cmd(&image.0.engine.program, flags).stdin_null().stdout_null().stderr_capture();
    let output = client.unchecked().run().map_err(|cause| cause.to_string())?;
    if output.status.success() {
        Ok(())
    } else {
        Err(one_line(String::from_utf8_lossy(&output.stderr).trim()))
    }
}

fn not_started(image: &Image, log: &Path) -> Error {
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
