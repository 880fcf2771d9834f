//! The `hive` program, for the end-to-end tests to run.

fn main() -> std::process::ExitCode {
    hive_cli::main(&std::env::args_os().collect::<Vec<_>>()).into()
}
