use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use hive_core::OutputStream;

use crate::Mask;

pub(crate) type Listener = Arc<dyn Fn(OutputStream, String) + Send + Sync>;

/// A program to run. Its arguments pass through no shell.
#[derive(Clone)]
#[must_use]
pub struct Command {
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    pub(crate) folder: PathBuf,
    pub(crate) env: BTreeMap<OsString, OsString>,
    pub(crate) stdin: Vec<u8>,
    pub(crate) mask: Mask,
    pub(crate) listener: Option<Listener>,
}

impl Command {
    /// The program at this path, run in this folder with no variables and an empty stdin.
    pub fn new(program: impl Into<PathBuf>, folder: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            folder: folder.into(),
            env: BTreeMap::new(),
            stdin: Vec::new(),
            mask: Mask::default(),
            listener: None,
        }
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl Into<OsString>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets variables.
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Gives the program these bytes to read.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// Masks these values in all that the program prints.
    pub fn mask(self, mask: Mask) -> Self {
        Self { mask, ..self }
    }

    /// Hands over the first 256 KiB of each stream as they are printed. `listener` must not block.
    pub fn on_output(
        self,
        listener: impl Fn(OutputStream, String) + Send + Sync + 'static,
    ) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// Puts a program that will start this one, and its arguments, in front.
    pub(crate) fn wrap(&mut self, program: PathBuf, args: Vec<OsString>) {
        let inner = std::mem::replace(&mut self.program, program);
        self.args.splice(..0, args.into_iter().chain([inner.into()]));
    }
}
