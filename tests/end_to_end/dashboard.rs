//! The dashboard in a browser. The tests in `clients/dashboard` start their own servers.

use std::process::Command;

use crate::world::{Ran, World};

#[test]
#[ignore = "needs chromium, playwright and pytest"]
fn chromium_drives_the_dashboard() {
    let world = World::new();
    let paths = std::env::var_os("PATH").unwrap();
    let folder = std::env::split_paths(&paths).find(|it| it.join("playwright").exists()).unwrap();
    let mut command = Command::new(folder.join("python"));
    command.args(["-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]);
    command.arg("--basetemp").arg(world.path("../servers"));
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/end_to_end/clients/dashboard"));
    command.current_dir(world.path("")).env_clear().env("PATH", paths);
    command.env("HOME", world.path("../user")).env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    command.env("HIVE_PROGRAM", env!("CARGO_BIN_EXE_hive-under-test"));
    command.envs(std::env::vars().filter(|(name, _)| name == "HIVE_SCREENSHOTS"));
    Ran::from(&mut command).expect(0, "passed");
}
