//! What must hold of Hive's parsers for any input. `HIVE_FUZZ` names the target.
#![no_main]

mod allowed_tools;
mod frontmatter;
mod pep723;
mod references;
mod sources;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&str)> = LazyLock::new(|| match std::env::var("HIVE_FUZZ").as_deref() {
    Ok("allowed-tools") => allowed_tools::check,
    Ok("frontmatter") => frontmatter::check,
    Ok("pep723") => pep723::check,
    Ok("references") => references::check,
    Ok("sources") => sources::check,
    other => panic!("HIVE_FUZZ names no target: {other:?}"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(&hive_core::text::decode_lossy(bytes).0));
