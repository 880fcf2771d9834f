//! One confined step that comes before a script. It sees no work folder and no granted variable.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hive_core::text::abridge;
use hive_core::{Error, ErrorKind, Result};
use hive_sandbox::{Command, Limits, Mask, Policy};

use crate::environment;
use crate::executor::Machine;
use crate::grants::Grants;

/// How the host reaches its package index.
const INDEX_VARIABLES: &str = "\
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR \
    PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_NO_INDEX PIP_CERT PIP_TRUSTED_HOST REQUESTS_CA_BUNDLE \
    UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_NATIVE_TLS UV_OFFLINE \
    NPM_CONFIG_REGISTRY npm_config_registry NODE_EXTRA_CA_CERTS";
/// The same in files. The user's own `.npmrc` is not among them, because it holds tokens to publish.
const INDEX_FILES: &[&str] = &["/etc/pip.conf", "/etc/uv/uv.toml"];

pub(super) struct Step {
    pub(super) name: &'static str,
    program: PathBuf,
    args: Vec<OsString>,
    pub(super) reads: Vec<PathBuf>,
    pub(super) writes: Vec<PathBuf>,
    pub(super) variables: environment::Variables,
    pub(super) is_online: bool,
}

impl Step {
    pub(super) fn new(
        name: &'static str,
        program: &Path,
        reads: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        Self {
            name,
            program: program.into(),
            args: Vec::new(),
            reads: reads.into_iter().collect(),
            writes: Vec::new(),
            variables: Vec::new(),
            is_online: true,
        }
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Runs in `folder`, with `home` as its home.
    pub(super) async fn run(self, machine: &Machine, folder: &Path, home: &Path) -> Result<()> {
        let scripts = &machine.scripts;
        let names = if self.is_online { INDEX_VARIABLES } else { "" }.split_whitespace();
        let values: Vec<String> = names.clone().filter_map(|name| env::var(name).ok()).collect();
        let named_files = values.iter().map(Path::new).chain(INDEX_FILES.iter().map(Path::new));
        let named_files =
            named_files.filter(|it| it.is_absolute() && it.exists()).map(Path::to_owned);
        // An index's address can hold a password.
        let secrets =
            values.iter().filter_map(|it| Some(url::Url::parse(it).ok()?.password()?.to_owned()));

        let mut limits = Limits::default();
        limits.timeout = scripts.install_timeout;
        if scripts.backend.is_container() {
            // Packages are no part of a workbench.
            limits.disk_mb = u64::MAX;
        }
        let mut policy = Policy::new(scripts.level)
            .limits(limits)
            .network(self.is_online)
            .backend(scripts.backend)
            .image(machine.toolchain.known_image().map(|contents| contents.image.clone()))
            .write(home);
        for path in self.reads.into_iter().chain(named_files) {
            policy = policy.read(path);
        }
        for path in self.writes {
            policy = policy.write(path);
        }
        let own = self.program.parent().map(Path::to_owned).into_iter().collect();
        let command = Command::new(&self.program, folder)
            .args(self.args)
            .envs(environment::base(scripts.level, home, names))
            .envs([("PATH", environment::path(machine, &Grants::default(), own, &[]))])
            .envs(self.variables)
            .mask(Mask::new(secrets));
        let output = hive_sandbox::run(command, policy).await?;
        if output.succeeded() {
            return Ok(());
        }
        let cause = output
            .reason
            .unwrap_or_else(|| format!("failed:\n{}", abridge(output.stderr.trim(), 2000)));
        Err(Error::new(ErrorKind::Unavailable, format!("{} {cause}", self.name)))
    }
}
