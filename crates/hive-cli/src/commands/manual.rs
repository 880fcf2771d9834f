use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use hive_facade::{Error, Result};

use crate::args::Cli;
use crate::console::{self, Verdict};

pub(super) fn completions(shell: Shell) -> Verdict {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hive", &mut script);
    console::text_part(&String::from_utf8_lossy(&script));
    Verdict::Success
}

pub(super) fn containerfile() -> Verdict {
    console::text_part(hive_facade::scripts::CONTAINERFILE);
    Verdict::Success
}

pub(super) fn man(folder: &Path) -> Result<Verdict> {
    let written = std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.map(|()| Verdict::Success).map_err(|cause| Error::io("write in", folder, &cause))
}
