//! Hands a configuration to the builder.

use hive_exec::Scripts;
use hive_route::{Bm25, Keyword};

use super::Config;
use super::layer::MatcherName;
use crate::Builder;

impl Builder {
    /// Applies what a configuration sets. Its `scripts` go over those given so far.
    pub fn config(self, config: &Config) -> Self {
        let (settings, loading) = (&config.settings, &config.settings.loading);
        self.each(&settings.skills.0, Self::skills)
            .each(&config.workspace, Self::workspace)
            .each(&settings.models, |it, (alias, entry)| it.model(alias, entry.spec()))
            .each(settings.model_timeout, |it, seconds| it.model_timeout(seconds.0))
            .each(settings.max_steps, Self::max_steps)
            .each(loading.strategy, Self::loading)
            .each(loading.max_activated_skills, Self::max_activated_skills)
            .each(loading.cache_size, Self::cache_size)
            .each(loading.shortlist_skills, Self::shortlist_skills)
            .each(loading.shortlist_tokens, Self::shortlist_tokens)
            .each(loading.matcher, |it, name| match name {
                MatcherName::Bm25 => it.matcher(Bm25),
                MatcherName::Keyword => it.matcher(Keyword),
            })
            .adjust_scripts(|scripts| config.scripts(scripts))
    }
}

impl Config {
    fn scripts(&self, base: Scripts) -> Scripts {
        let scripts = &self.settings.scripts;
        base.each(scripts.enabled, Scripts::enabled)
            .each(scripts.level, Scripts::level)
            .each(scripts.allowed_runtimes.clone(), Scripts::allowed_runtimes)
            .each(scripts.timeout, |it, seconds| it.timeout(seconds.0))
            .each(scripts.memory, Scripts::memory_mb)
            .each(scripts.max_output, Scripts::max_output)
            .each(scripts.require_approval, Scripts::require_approval)
            .each(&scripts.allow_read.0, Scripts::allow_read)
            .each(&scripts.allow_write.0, Scripts::allow_write)
            .each(&scripts.allow_env, Scripts::allow_env)
            .each(scripts.allow_net, Scripts::allow_net)
            .each(&scripts.allow_hosts, Scripts::allow_host)
    }
}

trait Each: Sized {
    /// Calls a setter once for each value, and so not at all for a setting that is absent.
    fn each<T>(
        self,
        values: impl IntoIterator<Item = T>,
        set: impl FnMut(Self, T) -> Self,
    ) -> Self {
        values.into_iter().fold(self, set)
    }
}

impl Each for Builder {}
impl Each for Scripts {}
