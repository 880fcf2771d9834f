//! The `hive` program.

/// It takes a seventh off the time to read a large catalog.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    hive_cli::main(&std::env::args_os().collect::<Vec<_>>()).into()
}
