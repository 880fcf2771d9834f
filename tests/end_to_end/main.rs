//! The library and the program, used as their users use them.
#![expect(clippy::unwrap_used, reason = "tests")]

mod bundled;
mod commands;
mod config;
#[cfg(target_os = "linux")]
mod confinement;
mod discovery;
mod intents;
mod loading;
mod model_loop;
mod providers;
mod scripts;
mod world;
