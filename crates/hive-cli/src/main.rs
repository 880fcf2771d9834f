//! The `hive` program.

fn main() -> std::process::ExitCode {
    hive_cli::main()
}
