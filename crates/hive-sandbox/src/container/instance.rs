//! One running container, and the pipe that it lives by.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ChildStdin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::Image;
use super::client::{call, not_started, spawn};
use super::flags::{self, CONTROL};
use super::layout::{Layout, Mount};
use super::proxy::{Prepared, Proxy};
use crate::disk::Quota;
use crate::sandbox::Shared;
use crate::{Host, Policy, Secret};

/// An engine in a virtual machine may first have to wake that.
const START_PATIENCE: Duration = Duration::from_mins(1);
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Container {
    pub(super) image: Image,
    pub(super) layout: Layout,
    name: String,
    shape: Shape,
    /// Where its Perl is, if it has one that Hive's helper can use.
    perl: Option<String>,
    pub(super) proxy: Option<Proxy>,
    /// That of its latest command.
    quota: Mutex<Quota>,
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
    pub(super) fn start(image: &Image, policy: &Policy, sandbox: &Shared) -> Result<Self> {
        let failed = |cause| Error::io("write in", &sandbox.folder, &cause);
        let folder = fs::create_dir_all(&sandbox.folder)
            .and_then(|()| TempDir::with_prefix_in("", &sandbox.folder));
        let folder = folder.map_err(failed)?;
        let quota = Quota::new(policy)?;
        let (shape, mut policy) = (Shape::of(policy), policy.clone());
        let proxy = policy.uses_proxy().then(|| Prepared::new(image, &mut policy)).transpose()?;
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
            quota: Mutex::new(quota),
            lifeline: Mutex::new(lifeline),
            answers: Mutex::new(answers),
            reason: Mutex::default(),
            commands: AtomicUsize::new(0),
            has_processes: AtomicBool::new(false),
            folder,
        };
        container.proxy = proxy.map(|proxy| proxy.start(&container)).transpose()?;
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

    /// It fails with why the container can serve no more commands.
    pub(super) fn check_current(&self) -> Result<(), String> {
        self.check_limits()?;
        self.layout.replaced(|_| true).map_or(Ok(()), Err)
    }

    /// Copies in the paths of this policy that it lacks, or gives false if it cannot serve the policy.
    pub(super) fn take_in(&self, policy: &Policy) -> Result<bool> {
        Ok(self.shape == Shape::of(policy) && self.layout.take_in(policy)?)
    }

    /// Whether a command is running, or had left a process behind at the last look.
    pub(super) fn is_busy(&self) -> bool {
        self.commands.load(Ordering::Relaxed) > 0 || self.has_processes.load(Ordering::Relaxed)
    }

    /// Has the keeper check the processes now. If the container has ended or must end, it fails with why.
    pub(super) fn check_limits(&self) -> Result<(), String> {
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

    pub(super) fn quota(&self) -> Quota {
        self.quota.lock().clone()
    }

    pub(super) fn renew_quota(&self, policy: &Policy) -> Result<Quota> {
        let quota = Quota::new(policy)?;
        self.quota.lock().clone_from(&quota);
        Ok(quota)
    }
}

fn write_own_files(image: &Image, folder: &Path) -> io::Result<[Mount; 2]> {
    let (control, users) = (folder.join("control"), folder.join("passwd"));
    fs::create_dir(&control)?;
    fs::write(control.join("keeper.sh"), include_str!("keeper.sh"))?;
    // The keeper is another user, whatever the host's umask.
    #[cfg(unix)]
    for path in [&control, &control.join("keeper.sh")] {
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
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
