//! Finds an engine, and an image that it has.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hive_core::text::{one_line, shorten};
use hive_core::{Error, ErrorKind, Result, Setting};
use serde_json::Value;

use crate::{Backend, Command, Level, Limits, Policy};

const PATIENCE: Duration = Duration::from_secs(30);
/// For an engine that nobody has asked for.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);

/// An image that Docker or Podman has on this machine. Clones are cheap.
#[derive(Debug, Clone)]
pub struct Image(pub(super) Arc<Facts>);

#[derive(Debug)]
pub(super) struct Facts {
    pub(super) engine: Engine,
    pub(super) name: String,
    pub(super) id: String,
    /// As the engine names it, such as `amd64`.
    pub(super) architecture: String,
}

#[derive(Debug, Clone)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub(super) struct Engine {
    pub(super) backend: Backend,
    pub(super) program: PathBuf,
    #[cfg_attr(
        not(target_os = "linux"),
        expect(dead_code, reason = "elsewhere no engine can reach the proxy")
    )]
    pub(super) is_docker_desktop: bool,
    /// The user's files are root's in its containers.
    pub(super) is_rootless: bool,
    /// Its containers' users are strangers to the host, unless it is told otherwise.
    pub(super) remaps_users: bool,
    pub(super) limits_memory: bool,
    pub(super) limits_processes: bool,
}

impl Image {
    /// The name that the project's own image is built under.
    pub const DEFAULT: &str = "hive-runtime";

    /// Asks the engine about itself and the image. Nothing is pulled.
    pub async fn open(backend: Backend, name: &str) -> Result<Self> {
        if name.is_empty() || name.starts_with('-') || name.contains(char::is_whitespace) {
            return Err(Error::new(
                ErrorKind::Config,
                format!("`{}` cannot name an image", shorten(name, 80)),
            ));
        }
        let program = find(backend)?;
        let inspection = ["image", "inspect", name];
        let (engine, described) = tokio::join!(
            Engine::ask(backend, &program, PATIENCE),
            ask(&program, &inspection, PATIENCE)
        );
        let engine = engine?;
        let described = described.map_err(|cause| missing(backend, name, &cause))?;
        let field = |name: &str| described[0][name].as_str().unwrap_or_default().to_owned();
        let id = field("Id").replace("sha256:", "");
        if field("Os") != "linux"
            || id.is_empty()
            || !id.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!("the image `{name}` is not one for Linux"),
            ));
        }
        Ok(Self(Arc::new(Facts {
            engine,
            name: name.into(),
            id,
            architecture: field("Architecture"),
        })))
    }

    /// The name that it was opened by.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The hexadecimal digest of its content.
    pub fn id(&self) -> &str {
        &self.0.id
    }
}

impl Engine {
    async fn ask(backend: Backend, program: &std::path::Path, patience: Duration) -> Result<Self> {
        let mut answer = ask(program, &["info", "--format", "{{json .}}"], patience).await;
        // Some versions of Docker's client succeed with no daemon.
        if let Some(cause) = answer.as_ref().ok().and_then(|info| info["ServerErrors"][0].as_str())
        {
            answer = Err(cause.into());
        }
        let hint = match backend {
            Backend::Docker => {
                "start Docker Desktop or its daemon, and check that `docker info` works for you"
            }
            _ => "check that `podman info` works; on macOS and Windows, run `podman machine start`",
        };
        let silent = |cause| {
            Error::new(ErrorKind::Unavailable, format!("{backend} does not answer: {cause}"))
                .with_hint(hint)
        };
        Ok(Self::from_info(backend, program.into(), &answer.map_err(silent)?))
    }

    /// It reads either engine's form, since `docker` may be a name for Podman.
    pub(super) fn from_info(backend: Backend, program: PathBuf, info: &Value) -> Self {
        let has = |list: &Value, word: &str| {
            list.as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .any(|entry| entry.contains(word))
        };
        let (host, options) = (&info["host"], &info["SecurityOptions"]);
        let is_docker_desktop = info["OperatingSystem"] == "Docker Desktop";
        // On Linux it maps users as a rootless engine does, but not under WSL.
        let is_wsl =
            info["KernelVersion"].as_str().is_some_and(|kernel| kernel.contains("microsoft"));
        let maps_user = cfg!(target_os = "linux") && is_docker_desktop && !is_wsl;
        Self {
            is_docker_desktop,
            backend: if host.is_object() { Backend::Podman } else { backend },
            program,
            is_rootless: maps_user
                || host["security"]["rootless"] == true
                || has(options, "name=rootless"),
            remaps_users: has(options, "name=userns"),
            limits_memory: has(&host["cgroupControllers"], "memory") || info["MemoryLimit"] == true,
            limits_processes: has(&host["cgroupControllers"], "pids") || info["PidsLimit"] == true,
        }
    }
}

/// Where a level cannot be enforced and an engine answers, has the error say how to use that.
pub(crate) async fn with_suggestion(error: Error) -> Error {
    for backend in [Backend::Docker, Backend::Podman] {
        if let Ok(program) = find(backend)
            && Engine::ask(backend, &program, SHORT_PATIENCE).await.is_ok()
        {
            let way = format!(
                "{backend} answers here, so {} {} confines scripts in a container",
                Setting::Level("sandbox"),
                Setting::Backend(&backend.to_string())
            );
            let hint =
                error.hint().map_or(way.clone(), |other| format!("{way}; otherwise, {other}"));
            return error.with_hint(hint);
        }
    }
    error
}

fn find(backend: Backend) -> Result<PathBuf> {
    which::which(backend.to_string()).map_err(|_| {
        Error::new(
            ErrorKind::Unavailable,
            format!(
                "the back end `{backend}` needs the program {backend}, which is not on the PATH"
            ),
        )
        .with_hint("install Docker Desktop or Podman (Debian: `apt install podman`)")
    })
}

/// The JSON that the engine prints, or what it said instead.
async fn ask(
    program: &std::path::Path,
    question: &[&str],
    patience: Duration,
) -> Result<Value, String> {
    let command =
        Command::new(program, std::env::temp_dir()).args(question).envs(std::env::vars_os());
    let policy = Policy::new(Level::Basic).limits(Limits {
        timeout: patience,
        max_output: 1 << 22,
        ..Limits::default()
    });
    let output = Box::pin(crate::run(command, policy)).await.map_err(|error| error.to_string())?;
    let answer = serde_json::from_str(&output.stdout).ok().filter(|_| output.succeeded());
    answer.ok_or_else(|| {
        output.reason.unwrap_or_else(|| one_line(&shorten(output.stderr.trim(), 400)))
    })
}

fn missing(backend: Backend, name: &str, cause: &str) -> Error {
    let build = format!("`hive containerfile | {backend} build -t {} -`", Image::DEFAULT);
    // A stranger may have published an image under the default name.
    let hint = if name == Image::DEFAULT {
        format!("build it with {build}, or name one of yours with {}", Setting::Image("NAME"))
    } else {
        format!(
            "Hive never pulls an image; get it with `{backend} pull {name}`, or build the default one with {build}"
        )
    };
    Error::new(ErrorKind::Unavailable, format!("{backend} has no image `{name}`: {cause}"))
        .with_hint(hint)
}
