use std::path::{Path, PathBuf};

use hive_facade::Result;
use serde_json::json;

use crate::args::Common;
use crate::console::{self, Verdict};

pub(super) fn new(common: &Common, name: &str) -> Result<Verdict> {
    let root = common.skills.first().map_or(Path::new("skills"), PathBuf::as_path);
    let path = hive_facade::skills::new_skill(name, root)?;
    if common.json {
        console::json(&json!({ "name": name, "path": path.to_string_lossy(), "diagnostics": [] }));
    } else {
        console::line(path.display());
        console::note(
            "Write its description, and then try `hive search` with a request that it should answer.",
        );
    }
    Ok(Verdict::Success)
}

pub(super) fn validate(common: &Common, paths: &[PathBuf]) -> Result<Verdict> {
    let validation = hive_facade::skills::validate(paths)?;
    if common.json {
        console::json(&json!(validation));
    } else {
        validation.diagnostics.iter().map(console::describe).for_each(console::line);
        let errors = validation.diagnostics.iter().filter(|it| it.is_error()).count();
        console::line(format_args!("skills checked: {}; errors: {errors}", validation.checked));
    }
    Ok(validation.is_valid().into())
}
