//! What an image has, as a container of it reports.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};
use hive_io::blocking;
use hive_sandbox::{Backend, Command, Image, Level, Limits, Policy};

use super::{Interpreter, probe};

const SURVEY: &str = include_str!("../shims/survey_image.sh");

pub(crate) struct Contents {
    pub(crate) image: Image,
    /// The folders of its PATH.
    pub(crate) path: Vec<PathBuf>,
    programs: HashMap<String, PathBuf>,
    versions: HashMap<String, String>,
    /// Those of its `python3`, by their names as the index compares them.
    python_packages: Arc<HashSet<String>>,
    tsx_loader: Option<String>,
}

impl Contents {
    /// An image never changes, so what it has is kept in the cache.
    pub(super) async fn read(backend: Backend, name: &str, cache: &Path) -> Result<Self> {
        let image = Image::open(backend, name).await?;
        let survey = BuildHasherDefault::<DefaultHasher>::new().hash_one(SURVEY);
        let file = cache.join("images").join(format!("{}-{survey:x}", image.id()));
        let stored = file.clone();
        if let Ok(report) = blocking(|| std::fs::read_to_string(stored)).await {
            return Ok(Self::parse(image, &report));
        }
        let mut limits = Limits::default();
        limits.max_output = 1 << 22;
        let policy =
            Policy::new(Level::Sandbox).backend(backend).image(Some(image.clone())).limits(limits);
        let output =
            hive_sandbox::run(Command::new("sh", "/").args(["-c", SURVEY]), policy).await?;
        if !output.succeeded() || !output.stderr.is_empty() {
            let cause = output.reason.unwrap_or(output.stderr);
            return Err(Error::new(ErrorKind::Unavailable, format!("a shell fails in the image `{name}`: {}", cause.trim()))
                .with_hint("it needs sh, cat, grep, sleep and timeout, as every Debian, Ubuntu or Alpine has them"));
        }
        let contents = Self::parse(image, &output.stdout);
        let store = move || {
            std::fs::create_dir_all(file.with_file_name(""))
                .and_then(|()| hive_io::replace_file(&file, output.stdout.as_bytes()))
        };
        blocking(store).await.ok();
        Ok(contents)
    }

    fn parse(image: Image, report: &str) -> Self {
        let entries = |kind: &'static str| {
            report.lines().filter_map(move |line| line.strip_prefix(kind)?.strip_prefix(' '))
        };
        let named =
            |path: &str| (path.rsplit('/').next().unwrap_or(path).to_owned(), PathBuf::from(path));
        let versions = entries("version").filter_map(|entry| entry.split_once(' '));
        Self {
            image,
            path: entries("path").flat_map(|path| path.split(':')).map(PathBuf::from).collect(),
            // In reverse, so that the first on the PATH stays.
            programs: entries("program").rev().map(named).collect(),
            versions: versions
                .filter(|(_, version)| !version.is_empty())
                .map(|(name, version)| (name.into(), version.into()))
                .collect(),
            python_packages: Arc::new(
                entries("package")
                    .map(|name| name.to_lowercase().replace(['_', '.'], "-"))
                    .collect(),
            ),
            tsx_loader: entries("loader").next().map(str::to_owned),
        }
    }

    pub(crate) fn program(&self, name: &str) -> Option<&Path> {
        self.programs.get(name).map(AsRef::as_ref)
    }

    pub(super) fn interpreter(&self, name: &'static str) -> Option<Interpreter> {
        let (program, args) = match (name, &self.tsx_loader) {
            ("tsx", loader) => {
                ("node", vec!["--import".into(), format!("file://{}", loader.as_ref()?).into()])
            }
            _ => (name, probe::script_flags(name).iter().map(Into::into).collect()),
        };
        let packages =
            if name == "python3" { Arc::clone(&self.python_packages) } else { Arc::default() };
        Some(Interpreter {
            name: if name.starts_with("python") { "python3" } else { name },
            program: self.program(program)?.into(),
            version: self.versions.get(program)?.clone(),
            args,
            reads: Vec::new(),
            packages: Some(packages),
        })
    }
}
