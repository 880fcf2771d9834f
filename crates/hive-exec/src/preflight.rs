//! What may keep a skill's scripts from working here. None of it blocks the skill.

use std::path::Path;

use hive_core::{ActiveSkill, Admitted};
use hive_sandbox::Level;

use crate::Runtime;
use crate::executor::Machine;
use crate::toolchain::version;

pub(crate) async fn warnings(machine: &Machine, skill: &Admitted) -> Vec<String> {
    let (manifest, name) = (skill.skill().manifest(), skill.name());
    let mut warnings = Vec::new();
    // A missing engine or image is no matter of one skill's, and the first script reports it.
    let has_runtimes = machine.toolchain.image().await.is_ok();
    for runtime in runtimes(skill).into_iter().filter(|_| has_runtimes) {
        let wanted = manifest.compatibility.as_deref().and_then(|it| version::least(it, runtime));
        let found = match &wanted {
            Some(wanted) if runtime == Runtime::Python => machine.toolchain.python(wanted).await,
            _ => machine.toolchain.interpreter(runtime).await,
        };
        match (found, wanted) {
            (Err(missing), _) => {
                warnings.push(format!("`{name}` has {runtime} scripts, but {missing}"));
            }
            (Ok(found), Some(wanted)) if !version::satisfies(&found.version, &wanted) => {
                warnings.push(format!(
                    "`{name}` asks for {runtime} {wanted}, and this machine has {}",
                    found.version
                ));
            }
            _ => {}
        }
    }
    if let Some(asked) =
        manifest.permissions.as_ref().filter(|_| machine.scripts.level < Level::Sandbox)
    {
        let has_own = machine.scripts.own_grants.get(name.as_str()).is_some_and(|own| own.net);
        let is_open =
            machine.scripts.level == Level::Basic || machine.scripts.grants.net || has_own;
        let lists_hosts =
            is_open && !asked.net.is_empty() && !asked.net.iter().any(|host| host == "*");
        let unenforced = [
            ("`execute: false`", asked.execute == Some(false)),
            ("its list of hosts", lists_hosts),
        ];
        for (what, _) in unenforced.into_iter().filter(|(_, is_asked)| *is_asked) {
            warnings.push(format!("only the level `sandbox` holds `{name}` to {what}"));
        }
    }
    warnings
}

/// Source files among a skill's examples and templates are not its scripts.
pub(crate) fn runtimes(skill: &ActiveSkill) -> Vec<Runtime> {
    let is_script = |file: &&String| {
        !file.contains('/') || file.starts_with("scripts/") || file.starts_with("bin/")
    };
    let used: Vec<Runtime> = skill
        .files()
        .iter()
        .filter(is_script)
        .filter_map(|it| Runtime::of_extension(Path::new(it)))
        .collect();
    Runtime::ALL.iter().copied().filter(|runtime| used.contains(runtime)).collect()
}
