//! Playwright downloads a browser of its own, which a confined script cannot. This shows it the system's.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::executor::Machine;

/// The list of its browsers, within a folder of Python or npm packages.
const LISTS: [&str; 2] =
    ["playwright/driver/package/browsers.json", "node_modules/playwright-core/browsers.json"];
const SYSTEM_BROWSERS: [&str; 2] = ["chromium", "chromium-browser"];
/// Where its releases have looked for the program, within a browser's folder.
const PROGRAMS: [&str; 6] = [
    "chrome-linux/chrome",
    "chrome-linux64/chrome",
    "chrome-linux/headless_shell",
    "chrome-headless-shell-linux64/chrome-headless-shell",
    "chrome-linux-arm64/chrome",
    "chrome-headless-shell-linux-arm64/chrome-headless-shell",
];

/// The folder to name in `PLAYWRIGHT_BROWSERS_PATH`, if Playwright is among these packages. It blocks.
pub(super) fn browsers(packages: &[PathBuf], machine: &Machine) -> Option<PathBuf> {
    let lists = packages.iter().flat_map(|folder| LISTS.map(|list| folder.join(list)));
    let mut lists = lists
        .filter_map(|file| serde_json::from_slice::<Value>(&fs::read(file).ok()?).ok())
        .peekable();
    lists.peek()?;
    let browser = SYSTEM_BROWSERS.iter().find_map(|name| machine.toolchain.system_program(name))?;
    let is_in_image = machine.toolchain.is_image();
    let folder = if is_in_image { machine.packages_folder() } else { machine.cache.clone() }
        .join("browsers");
    for list in lists {
        for entry in list["browsers"].as_array()?.iter().filter(|entry| entry["name"] == "chromium")
        {
            let revision: u32 = entry["revision"].as_str()?.parse().ok()?;
            for (name, program) in ["chromium", "chromium_headless_shell"]
                .iter()
                .flat_map(|name| PROGRAMS.map(|program| (name, program)))
            {
                link(&browser, &folder.join(format!("{name}-{revision}")).join(program));
            }
        }
    }
    Some(folder).filter(|folder| folder.is_dir())
}

/// Without it, Playwright itself says that it has no browser.
fn link(browser: &Path, path: &Path) {
    if path.symlink_metadata().is_err() && fs::create_dir_all(path.with_file_name("")).is_ok() {
        #[cfg(unix)]
        std::os::unix::fs::symlink(browser, path).ok();
        #[cfg(windows)]
        std::os::windows::fs::symlink_file(browser, path).ok();
    }
}
