use clap::{Args, Subcommand, ValueEnum};

#[derive(Subcommand)]
pub(crate) enum Hook {
    /// Add the hook to the clients' settings, with this command's --skills, --config and --workspace
    Install(Clients),
    /// Take the hook out of the clients' settings
    Uninstall(Clients),
}

#[derive(Args)]
pub(crate) struct Clients {
    /// Only for this client [default: each that has a folder of settings, or else both]
    #[arg(long)]
    pub(crate) client: Option<Client>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Client {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
}
