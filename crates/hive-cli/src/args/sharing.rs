use std::path::PathBuf;

use clap::{Args, Subcommand};
use hive_facade::admission::Digest;

#[derive(Subcommand)]
pub(crate) enum Installing {
    /// Install skills into .agents/skills, and pin them in hive.lock
    Add {
        /// A folder, an archive, owner/repo[#ref][@skill], a git or web URL, mcp:NAME, or name@range
        source: String,
        /// Only this skill, as NAME or NAME@RANGE; repeatable
        #[arg(long = "skill", value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        flags: InstallFlags,
    },
    /// Remove installed skills
    Remove {
        /// NAME, or NAME@VERSION
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        flags: InstallFlags,
    },
    /// Fetch the newest content of installed skills
    Update {
        /// [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        flags: InstallFlags,
    },
    /// Install exactly what hive.lock lists
    Sync(InstallFlags),
    /// Lift the verdict on a skill, for the content that it has now
    Approve {
        name: String,
        /// Only if that content has this digest, as `hive scan` showed it
        #[arg(long)]
        digest: Option<Digest>,
        #[command(flatten)]
        flags: InstallFlags,
    },
}

#[derive(Args)]
pub(crate) struct InstallFlags {
    /// Work in ~/.agents/skills, for every project
    #[arg(short, long)]
    pub(crate) global: bool,
    /// Replace or remove even a folder that was edited, made by you, or is from another source
    #[arg(long)]
    pub(crate) force: bool,
    /// Accept an update's new permissions without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
}

#[derive(Subcommand)]
pub(crate) enum Sharing {
    /// Accept this project's skills and hive.yaml as your own
    Trust {
        /// Take that back
        #[arg(long)]
        revoke: bool,
    },
    /// Judge skills as ones from outside, and show the findings
    Scan {
        /// A skill, a folder of skills, or an archive
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Print SARIF 2.1.0
        #[arg(long)]
        sarif: bool,
    },
    /// Pack a skill, always to the same bytes
    Pack {
        skill: PathBuf,
        /// A .tar.gz, .zip or .skill file [default: NAME-VERSION.tar.gz]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Make a private key in FILE, and its public key in FILE.pub
    Keygen { file: PathBuf },
    /// Sign a skill's folder, as `model_signing` does
    Sign {
        skill: PathBuf,
        /// The private key, in PEM
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
    },
    /// Check that a trusted key signed exactly a skill's files
    Verify {
        /// A skill's folder or archive
        skill: PathBuf,
        /// Trust this public key or root certificate, in place of the configured ones; repeatable
        #[arg(long = "key", value_name = "FILE")]
        keys: Vec<PathBuf>,
    },
    /// Add skills to a static well-known index, or to the registry of a `hive serve`
    Publish {
        /// A skill, a folder of skills, or an archive
        #[arg(required = true, value_name = "PATH")]
        skills: Vec<PathBuf>,
        /// The site's folder, for any web server to serve, or the server's URL, with `HIVE_TOKEN` set
        #[arg(long, value_name = "DIR|URL")]
        to: PathBuf,
        /// As a server's admin, publish them whatever their verdict
        #[arg(long)]
        approve: bool,
    },
    /// Withdraw a version from a server's registry and its nodes; lock files still get it
    Yank {
        #[arg(value_name = "NAME@VERSION")]
        release: String,
        /// The server's URL, with `HIVE_TOKEN` set
        #[arg(long, value_name = "URL")]
        from: String,
        /// Take that back
        #[arg(long)]
        undo: bool,
    },
}

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Beyond this machine")]
pub(crate) struct Discovery {
    /// Ask the configured registries and GitHub too, which are sent the query
    #[arg(long, conflicts_with = "named")]
    pub(crate) remote: bool,
    /// Only skills with this in their name
    #[arg(long, requires = "remote", value_name = "TEXT")]
    pub(crate) name: Option<String>,
    /// Only skills with this tag; repeatable
    #[arg(long = "tag", requires = "remote", value_name = "TAG")]
    pub(crate) tags: Vec<String>,
    /// Only skills that offer this intent
    #[arg(long, requires = "remote", value_name = "NAME")]
    pub(crate) intent: Option<String>,
}
