//! The systems on which only `basic` can be enforced.

use std::io;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result};

use crate::group::Group;
use crate::{Policy, Protection};

pub(crate) enum Confinement {}

impl Confinement {
    pub(crate) fn new(policy: &Policy) -> Result<Self> {
        let message = format!("`{}` cannot be enforced on {}", policy.level, std::env::consts::OS);
        Err(Error::new(ErrorKind::Unavailable, message)
            .with_hint("`--level basic` runs scripts that you trust without confinement"))
    }

    pub(crate) fn apply(&self, _: &duct::Expression) -> duct::Expression {
        match *self {}
    }

    pub(crate) fn watch(self, _: u32, _: &Arc<Group>) -> io::Result<Vec<Protection>> {
        match self {}
    }
}
