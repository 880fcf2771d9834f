//! Lays one file's settings over another's.

use std::cmp::Reverse;
use std::time::Duration;

use hive_agent::Resilience;
use hive_core::Seconds;
use hive_exec::Install;
use hive_registry::Options;
use hive_sandbox::{Backend, Level, Limits};
use hive_workbench::RunLimits;

use super::layer::{Layer, LoadingLayer, ScriptsLayer};
use crate::Loading;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Trust {
    Full,
    /// The file may name skills and tighten limits, and no more.
    Stranger,
}

impl Layer {
    /// Takes on the settings of `over`, and gives the keys that it was not trusted to set.
    #[rustfmt::skip]
    pub(super) fn merge(&mut self, over: Self, trust: Trust) -> Vec<&'static str> {
        let mut merge = Merge { trust, ignored: Vec::new() };
        let (default_steps, default_timeout) =
            (RunLimits::default().max_steps, Seconds(Resilience::default().timeout));
        self.skills.0.splice(..0, over.skills.0);
        merge.grant("models", &mut self.models, over.models);
        merge.limit("max_steps", &mut self.max_steps, over.max_steps, default_steps);
        merge.limit("model_timeout", &mut self.model_timeout, over.model_timeout, default_timeout);
        let default = RunLimits::default();
        merge.grant("mcp", &mut self.mcp, over.mcp);
        merge.trusted("system_prompt", &mut self.system_prompt, over.system_prompt);
        merge.trusted("model_retries", &mut self.model_retries, over.model_retries);
        merge.trusted("model_concurrency", &mut self.model_concurrency, over.model_concurrency);
        merge.limit("max_call_depth", &mut self.max_call_depth, over.max_call_depth, default.max_call_depth);
        merge.limit("max_skill_calls", &mut self.max_skill_calls, over.max_skill_calls, default.max_skill_calls);
        merge.limit("max_parallel_calls", &mut self.max_parallel_calls, over.max_parallel_calls, default.max_parallel_calls);
        merge.limit("context_tokens", &mut self.context_tokens, over.context_tokens, default.context_tokens);
        merge.limit("max_run_tokens", &mut self.max_run_tokens, over.max_run_tokens, u64::MAX);
        merge.limit("run_timeout", &mut self.run_timeout, over.run_timeout, Seconds(Duration::MAX));
        merge.grant("registries", &mut self.registries.0, over.registries.0);
        merge.trusted("retention", &mut self.retention, over.retention);
        merge.trusted("follow", &mut self.follow, over.follow);
        merge.trusted("temporal", &mut self.temporal, over.temporal);
        merge.trusted("store", &mut self.store, over.store);
        merge.trusted("github", &mut self.github, over.github);
        merge.grant("admission.trusted_keys", &mut self.admission.trusted_keys.0, over.admission.trusted_keys.0);
        merge.ranked("admission.require_signature", &mut self.admission.require_signature, over.admission.require_signature, false, Reverse);
        self.admission.rules.extend(over.admission.rules);
        merge.loading(&mut self.loading, &over.loading);
        merge.scripts(&mut self.scripts, over.scripts);
        merge.ignored
    }
}

struct Merge {
    trust: Trust,
    ignored: Vec<&'static str>,
}

impl Merge {
    #[rustfmt::skip]
    fn loading(&mut self, base: &mut LoadingLayer, over: &LoadingLayer) {
        let default = RunLimits::default();
        base.matcher = over.matcher.or(base.matcher);
        // An embedder is sent every request, and a reload takes in skills that nobody has seen.
        self.trusted("loading.embedder", &mut base.embedder, over.embedder.clone());
        self.trusted("loading.reload_every", &mut base.reload_every, over.reload_every);
        self.trusted("loading.store_index", &mut base.store_index, over.store_index);
        self.limit("loading.activated_tokens", &mut base.activated_tokens, over.activated_tokens, default.activated_tokens);
        self.ranked("loading.strategy", &mut base.strategy, over.strategy, Loading::default(), |it| it == Loading::Eager);
        self.limit("loading.max_activated_skills", &mut base.max_activated_skills, over.max_activated_skills, default.max_activated_skills);
        self.limit("loading.cache_size", &mut base.cache_size, over.cache_size, Options::default().cache_size);
        self.limit("loading.shortlist_skills", &mut base.shortlist_skills, over.shortlist_skills, default.shortlist_skills);
        self.limit("loading.shortlist_tokens", &mut base.shortlist_tokens, over.shortlist_tokens, default.shortlist_tokens);
    }

    #[rustfmt::skip]
    fn scripts(&mut self, base: &mut ScriptsLayer, over: ScriptsLayer) {
        let default = Limits::default();
        // Whether scripts run by default is the host's choice, which a stranger may only turn off.
        let enabled = over.enabled.filter(|on| !on || self.trust == Trust::Full);
        base.enabled = enabled.or(base.enabled);
        self.ranked("scripts.level", &mut base.level, over.level, Level::default(), Reverse);
        self.ranked("scripts.require_approval", &mut base.require_approval, over.require_approval, false, Reverse);
        self.limit("scripts.timeout", &mut base.timeout, over.timeout, Seconds(default.timeout));
        base.preflight = over.preflight.or(base.preflight);
        // A container is tighter than the other back ends in some ways, and looser in others.
        if [base.backend, over.backend].into_iter().flatten().any(Backend::is_container) {
            self.trusted("scripts.backend", &mut base.backend, over.backend);
        } else {
            self.ranked("scripts.backend", &mut base.backend, over.backend, Backend::default(), Reverse);
        }
        // Scripts can read all of an image, and some of the user's may hold secrets.
        self.trusted("scripts.image", &mut base.image, over.image);
        self.limit("scripts.cpu_time", &mut base.cpu_time, over.cpu_time, Seconds(default.timeout * 2));
        self.limit("scripts.max_processes", &mut base.max_processes, over.max_processes, default.processes);
        self.limit("scripts.max_file_size", &mut base.max_file_size, over.max_file_size, default.file_size_mb);
        self.limit("scripts.commands", &mut base.commands, over.commands, false);
        self.limit("scripts.install", &mut base.install, over.install, Install::default());
        self.limit("scripts.install_timeout", &mut base.install_timeout, over.install_timeout, Seconds(Install::DEFAULT_TIMEOUT));
        self.grant("scripts.packages", &mut base.packages, over.packages);
        self.limit("scripts.memory", &mut base.memory, over.memory, default.memory_mb);
        self.limit("scripts.max_output", &mut base.max_output, over.max_output, default.max_output);
        self.limit("scripts.disk", &mut base.disk, over.disk, default.disk_mb);
        let (given, taken): (Vec<_>, Vec<_>) = over.allow_net.0.into_iter().partition(|(_, allow)| *allow);
        self.grant("scripts.allow_net", &mut base.allow_net.0, given);
        base.allow_net.0.extend(taken);
        self.grant("scripts.secrets", &mut base.secrets.0, over.secrets.0);
        self.grant("scripts.allow_read", &mut base.allow_read.0, over.allow_read.0);
        self.grant("scripts.allow_write", &mut base.allow_write.0, over.allow_write.0);
        self.grant("scripts.allow_env", &mut base.allow_env.0, over.allow_env.0);
        self.grant("scripts.allow_hosts", &mut base.allow_hosts.0, over.allow_hosts.0);
        if let Some(mut runtimes) = over.allowed_runtimes {
            if let (Trust::Stranger, Some(allowed)) = (self.trust, &base.allowed_runtimes) {
                runtimes.retain(|runtime| allowed.contains(runtime));
            }
            base.allowed_runtimes = Some(runtimes);
        }
    }

    /// A setting that is tighter the lower it is.
    fn limit<T: Ord + Copy>(
        &mut self,
        key: &'static str,
        base: &mut Option<T>,
        over: Option<T>,
        default: T,
    ) {
        self.ranked(key, base, over, default, |value| value);
    }

    fn ranked<T: Copy, R: Ord>(
        &mut self,
        key: &'static str,
        base: &mut Option<T>,
        over: Option<T>,
        default: T,
        looseness: impl Fn(T) -> R,
    ) {
        let Some(value) = over else { return };
        if self.trust == Trust::Full || looseness(value) <= looseness(base.unwrap_or(default)) {
            *base = over;
        } else {
            self.ignored.push(key);
        }
    }

    /// A setting that is the user's alone.
    fn trusted<T>(&mut self, key: &'static str, base: &mut Option<T>, over: Option<T>) {
        match over {
            Some(_) if self.trust == Trust::Full => *base = over,
            Some(_) => self.ignored.push(key),
            None => {}
        }
    }

    /// A setting whose every entry allows something more.
    fn grant<C: IntoIterator + Extend<C::Item>>(
        &mut self,
        key: &'static str,
        base: &mut C,
        over: C,
    ) {
        match self.trust {
            Trust::Full => base.extend(over),
            Trust::Stranger => self.ignored.extend(over.into_iter().next().map(|_| key)),
        }
    }
}
