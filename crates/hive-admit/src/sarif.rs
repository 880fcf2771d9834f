use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{Finding, Risk, rules};

/// A SARIF 2.1.0 log of findings, each with the folder of its skill.
pub fn sarif<'a>(findings: impl IntoIterator<Item = (&'a Path, &'a Finding)>) -> Value {
    let (mut names, mut results) = (BTreeSet::new(), Vec::new());
    for (folder, finding) in findings {
        names.insert(finding.rule.as_str());
        let level = match finding.weight() {
            Risk::Low => "note",
            Risk::Medium => "warning",
            Risk::High | Risk::Critical => "error",
        };
        let Finding { severity, confidence, bandit, .. } = finding;
        results.push(json!({
            "ruleId": finding.rule,
            "level": level,
            "message": { "text": finding.message },
            "locations": [{ "physicalLocation": {
                "artifactLocation": { "uri": uri(&folder.join(&finding.file)) },
                "region": { "startLine": finding.line.max(1) },
            } }],
            "properties": { "severity": severity, "confidence": confidence, "bandit": bandit },
        }));
    }
    let rule = |name| json!({ "id": name, "shortDescription": { "text": rules::summary(name) } });
    let rules: Vec<Value> = names.into_iter().map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "hive", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "results": results,
        }],
    })
}

fn uri(path: &Path) -> String {
    let path: PathBuf = path.strip_prefix(".").unwrap_or(path).into();
    let encode = |byte: &u8| match byte {
        b'\\' if cfg!(windows) => "/".into(),
        byte if byte.is_ascii_alphanumeric() || b"/-._~".contains(byte) => {
            char::from(*byte).to_string()
        }
        byte => format!("%{byte:02X}"),
    };
    let encoded: String = path.as_os_str().as_encoded_bytes().iter().map(encode).collect();
    if path.is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}
