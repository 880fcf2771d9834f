//! The library and the program, used as their users use them.
#![expect(clippy::unwrap_used, reason = "tests")]
#![cfg_attr(target_os = "linux", expect(clippy::print_stdout, reason = "tests"))]
#![cfg_attr(not(target_os = "linux"), allow(unused, reason = "what only the tests for Linux need"))]

mod admission;
mod bindings;
mod bundled;
#[cfg(target_os = "linux")]
mod bundled_scripts;
#[cfg(target_os = "linux")]
mod chat_completions;
#[cfg(target_os = "linux")]
mod cleaning;
#[cfg(all(target_os = "linux", feature = "cluster"))]
mod cluster;
mod commands;
mod config;
#[cfg(target_os = "linux")]
mod confinement;
#[cfg(target_os = "linux")]
mod containers;
mod conversations;
mod dashboard;
mod delegation;
#[cfg(target_os = "linux")]
mod dependencies;
mod discovery;
mod embedders;
mod evaluation;
mod faults;
#[cfg(target_os = "linux")]
mod formats;
mod hook;
mod host_tools;
#[cfg(unix)]
mod install_faults;
#[cfg(unix)]
mod installing;
mod intents;
#[cfg(target_os = "linux")]
mod lasting;
#[cfg(target_os = "linux")]
mod limits;
mod loading;
#[cfg(target_os = "linux")]
mod manual;
#[cfg(target_os = "linux")]
mod matrix;
#[cfg(unix)]
mod mcp_client;
mod media;
mod model_loop;
mod models;
#[cfg(target_os = "linux")]
mod nodes;
#[cfg(target_os = "linux")]
mod obedient;
#[cfg(target_os = "linux")]
mod outside_clients;
#[cfg(target_os = "linux")]
mod overload;
#[cfg(target_os = "linux")]
mod own_grants;
#[cfg(unix)]
mod plan_agents;
#[cfg(unix)]
mod plan_files;
mod plan_journal;
#[cfg(unix)]
mod plan_repairs;
#[cfg(unix)]
mod plan_swaps;
mod plans;
#[cfg(unix)]
mod plugins;
mod pool;
#[cfg(target_os = "linux")]
mod protected;
mod providers;
mod reload;
mod remote_roots;
mod remote_search;
mod requests;
#[cfg(target_os = "linux")]
mod responses;
mod routing;
mod sandbox;
mod scripts;
#[cfg(target_os = "linux")]
mod secrets;
#[cfg(target_os = "linux")]
mod served_registry;
#[cfg(target_os = "linux")]
mod server_upkeep;
mod serving;
mod signing;
#[cfg(target_os = "linux")]
mod skill_tests;
mod snapshots;
mod sources;
mod stored_index;
mod tenants;
#[cfg(target_os = "linux")]
mod tool_rules;
mod vendors;
#[cfg(unix)]
mod whole_installs;
#[cfg(target_os = "linux")]
mod work_tools;
mod workbench;
mod world;
