use clap::{Args, Subcommand, ValueEnum};

#[derive(Subcommand)]
pub(crate) enum Hook {
    /// Add the hook to the clients' settings, with this command's --skills, --config, --workspace and --follow
    Install(ClientFlag),
    /// Take the hook out of the clients' settings
    Uninstall(ClientFlag),
}

#[derive(Args)]
pub(crate) struct ClientFlag {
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
