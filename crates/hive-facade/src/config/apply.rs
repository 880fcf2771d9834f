//! Hands a configuration to the builder.

use hive_exec::{BySkill, Grant, Scripts};
use hive_route::{Bm25, Keyword};

use super::Config;
use super::layer::{Layer, MatcherName, ScriptsLayer};
use crate::Builder;

impl Builder {
    /// Applies what a configuration sets. A project's file only tightens what is already set.
    pub fn config(#[allow(unused_mut)] mut self, config: &Config) -> Self {
        let settings = &config.settings;
        #[cfg(feature = "mcp")]
        for (name, server) in &settings.mcp {
            self = self.mcp(name, server.clone());
        }
        let ceiling = self.clone().limits(&config.trusted);
        let is_own = |root| config.trusted.skills.0.contains(root);
        // A stranger's `false` must not undo what the host has set.
        let admission = &settings.admission;
        let requires_signature = admission
            .require_signature
            .filter(|it| *it)
            .or(config.trusted.admission.require_signature);
        self.each(&settings.skills.0, |it, root| {
            if is_own(root) { it.skills(root) } else { it.unverified_skills(root) }
        })
        .each(&settings.registries.0, |it, source| it.registry(source.to_string_lossy()))
        .each(&settings.follow, Self::follow)
        .each(settings.github.clone(), |it, api| it.github(api.0))
        .each(&admission.trusted_keys.0, Self::trusted_key)
        .each(requires_signature, Self::require_signature)
        .each(admission.rules.clone(), Self::rule)
        .each(&config.workspace, Self::workspace)
        .each(&settings.models, |it, (alias, entry)| {
            it.model(alias, entry.spec())
                .each(entry.fallback(), |it, other| it.fallback(alias, other))
        })
        .each(settings.model_retries, |it, retries| it.resilience(|it| it.retries = retries))
        .each(settings.model_concurrency, |it, most| it.resilience(|it| it.concurrency = most))
        .each(&settings.system_prompt, Self::system_prompt)
        .each(settings.loading.strategy, Self::loading)
        .each(settings.loading.matcher, |it, name| match name {
            MatcherName::Bm25 => it.matcher(Bm25),
            MatcherName::Keyword => it.matcher(Keyword),
        })
        .each(&settings.loading.embedder, |it, entry| it.embedder(entry.spec()))
        .each(settings.loading.store_index, Self::store_index)
        .each(settings.loading.reload_every, |it, seconds| it.reload_every(seconds.0))
        .each(settings.retention, |it, age| it.retention(age.0))
        .adjust_scripts(|scripts| scripts.each(config.deciding_paths(), Scripts::protect))
        .limits(settings)
        .within(&ceiling)
    }

    fn limits(self, settings: &Layer) -> Self {
        let loading = &settings.loading;
        self.each(settings.model_timeout, |it, seconds| it.model_timeout(seconds.0))
            .each(settings.max_steps, Self::max_steps)
            .each(settings.max_call_depth, Self::max_call_depth)
            .each(settings.max_skill_calls, Self::max_skill_calls)
            .each(settings.max_parallel_calls, Self::max_parallel_calls)
            .each(settings.context_tokens, Self::context_tokens)
            .each(settings.max_run_tokens, Self::max_run_tokens)
            .each(settings.run_timeout, |it, seconds| it.run_timeout(seconds.0))
            .each(loading.max_activated_skills, Self::max_activated_skills)
            .each(loading.activated_tokens, Self::activated_tokens)
            .each(loading.cache_size, Self::cache_size)
            .each(loading.shortlist_skills, Self::shortlist_skills)
            .each(loading.shortlist_tokens, Self::shortlist_tokens)
            .adjust_scripts(|scripts| settings.scripts.over(scripts))
    }
}

impl ScriptsLayer {
    fn over(&self, base: Scripts) -> Scripts {
        let packages =
            self.packages.iter().flat_map(|(skill, all)| all.iter().map(move |it| (skill, it)));
        let give = |scripts: Scripts, (skill, grant): (&str, Grant)| scripts.grant(skill, grant);
        base.each(self.enabled, Scripts::enabled)
            .each(self.level, Scripts::level)
            .each(self.backend, Scripts::backend)
            .each(self.image.clone(), Scripts::image)
            .each(self.allowed_runtimes.clone(), Scripts::allowed_runtimes)
            .each(self.timeout, |it, seconds| it.timeout(seconds.0))
            .each(self.cpu_time, |it, seconds| it.cpu_time(seconds.0))
            .each(self.memory, Scripts::memory_mb)
            .each(self.max_processes, Scripts::max_processes)
            .each(self.max_file_size, Scripts::max_file_size_mb)
            .each(self.max_output, Scripts::max_output)
            .each(self.require_approval, Scripts::require_approval)
            .each(self.preflight, Scripts::preflight)
            .each(self.commands, Scripts::commands)
            .each(self.install, Scripts::install)
            .each(self.install_timeout, |it, seconds| it.install_timeout(seconds.0))
            .each(packages, |it, (skill, package)| it.package(skill, package))
            .each(self.disk, Scripts::disk_mb)
            .each(grants(&self.allow_read, Grant::Read), give)
            .each(grants(&self.allow_write, Grant::Write), give)
            .each(grants(&self.allow_env, Grant::Env), give)
            .each(grants(&self.allow_hosts, Grant::Host), give)
            .each(grants(&self.secrets, Grant::Secret), give)
            .each(&self.allow_net.0, |it, (skill, allow)| it.allow_net_for(skill, *allow))
    }
}

fn grants<T: Clone>(
    setting: &BySkill<T>,
    kind: fn(T) -> Grant,
) -> impl Iterator<Item = (&str, Grant)> {
    setting.0.iter().map(move |(skill, value)| (skill.as_str(), kind(value.clone())))
}

trait Each: Sized {
    /// Calls a setter once for each value, and so not at all for a setting that is absent.
    fn each<T>(
        mut self,
        values: impl IntoIterator<Item = T>,
        mut set: impl FnMut(Self, T) -> Self,
    ) -> Self {
        for value in values {
            self = set(self, value);
        }
        self
    }
}

impl Each for Builder {}
impl Each for Scripts {}
