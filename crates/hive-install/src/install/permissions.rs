use std::collections::BTreeSet;

use hive_core::Manifest;

const ALL_GRANTS: &str = "have all the host's grants, since it declares no permissions";

/// What a new version may do that the old one may not, for a person to read.
pub(super) fn gained(old: Option<&Manifest>, new: &Manifest) -> Vec<String> {
    let disallowed = old.iter().flat_map(|old| &old.disallowed_tools);
    let lifted = disallowed.filter(|tool| !new.disallowed_tools.contains(tool));
    let lifted = lifted.map(|tool| format!("use {tool}, which it disallowed"));
    let had = old.map(abilities).unwrap_or_default();
    abilities(new).into_iter().filter(|it| !had.contains(it)).chain(lifted).collect()
}

fn abilities(manifest: &Manifest) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    let mut add = |verb: &str, objects: &[String]| {
        all.extend(objects.iter().map(|it| format!("{verb} {it}")));
    };
    add("use the tool", &manifest.allowed_tools);
    if let Some(asked) = &manifest.permissions {
        add("read", &asked.read);
        add("write", &asked.write);
        add("reach", &asked.net);
        add("see", &asked.env);
    }
    let switches = [
        (manifest.permissions.is_none(), ALL_GRANTS),
        (manifest.may_execute(), "start other programs"),
        (manifest.allowed_scripts.is_empty(), "run any of its scripts"),
        (!manifest.settings.approval, "run scripts without approval"),
        (manifest.settings.runtimes.is_none(), "use any runtime"),
    ];
    all.extend(
        manifest.settings.runtimes.iter().flatten().map(|it| format!("use the runtime {it}")),
    );
    all.extend(switches.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    all
}
