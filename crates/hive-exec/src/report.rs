use std::fmt;
use std::path::PathBuf;

use hive_sandbox::Output;
use serde::Serialize;

/// What came of a script.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScriptReport {
    /// How it ended, and what it printed.
    #[serde(flatten)]
    pub output: Output,
    /// The files that its run has made or changed in the work folder.
    #[serde(serialize_with = "hive_core::text::serialize_paths")]
    pub files: Vec<PathBuf>,
    /// Which grant or limit may have been in its way.
    pub hints: Vec<String>,
}

impl ScriptReport {
    pub(crate) fn new(output: Output, hints: Vec<String>) -> Self {
        Self { output, files: Vec::new(), hints }
    }

    /// Records the files that were produced.
    #[must_use]
    pub fn with_files(self, files: Vec<PathBuf>) -> Self {
        Self { files, ..self }
    }

    /// How the script failed, as in "exited with code 3", if it did.
    pub fn failure(&self) -> Option<String> {
        match (&self.output.reason, self.output.exit_code) {
            (Some(reason), _) => Some(reason.clone()),
            (None, Some(0) | None) => None,
            (None, Some(code)) => Some(format!("exited with code {code}")),
        }
    }
}

/// The report as a model gets it.
impl fmt::Display for ScriptReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (stdout, stderr) = (self.output.stdout.trim_end(), self.output.stderr.trim_end());
        let mut parts: Vec<String> =
            self.failure().map(|it| format!("The script {it}.")).into_iter().collect();
        parts.extend((!stdout.is_empty()).then(|| stdout.to_owned()));
        parts.extend((!stderr.is_empty()).then(|| format!("stderr:\n{stderr}")));
        parts.extend(self.hints.iter().map(|hint| format!("Note: {hint}.")));
        if parts.is_empty() {
            return f.write_str("The script succeeded and printed nothing.");
        }
        f.write_str(&parts.join("\n"))
    }
}
