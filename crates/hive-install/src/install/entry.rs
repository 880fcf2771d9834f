use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use hive_registry::project::lock::Entry;

use crate::Address;
use crate::source::{Package, Place};

/// The lock file's entry for a package. `base` is the real folder of the lock file.
pub(super) fn new_entry(
    package: &Package,
    address: &Address,
    range: Option<String>,
    base: &Path,
) -> Entry {
    let source = match &address.place {
        Place::Local(path) => portable(path, base),
        _ => address.source(),
    };
    Entry {
        name: package.manifest.name.clone(),
        version: package.manifest.version.clone(),
        range,
        source,
        plugins: package.plugins.clone(),
        reference: address.reference.clone(),
        path: package.path.clone(),
        commit: package.commit.clone(),
        url: package.url.clone(),
        digest: package.bundle.digest(),
    }
}

/// A path in the project is relative, so that it holds in any checkout.
fn portable(path: &Path, base: &Path) -> String {
    let real = path.canonicalize().unwrap_or_else(|_| PathBuf::from(path));
    match real.strip_prefix(base) {
        Ok(inside) => {
            let names = inside.iter().map(OsStr::to_string_lossy);
            [".".into()].into_iter().chain(names).collect::<Vec<_>>().join("/")
        }
        Err(_) => real.display().to_string(),
    }
}
