//! The settings of models, tools, delegation and the pool.

use std::sync::Arc;
use std::time::Duration;

use hive_agent::{ModelSpec, Resilience};
use hive_core::{Model, Tool};
use hive_workbench::Retirement;

use super::Builder;

impl Builder {
    /// Names a provider's model. Requests go to the alias `default` unless they name another.
    pub fn model(mut self, alias: impl Into<String>, model: impl Into<ModelSpec>) -> Self {
        let spec = if self.parent.is_some() { model.into().isolated() } else { model.into() };
        self.models.add(alias.into(), spec);
        self
    }

    /// Names a model of the host's own type.
    pub fn custom_model(mut self, alias: impl Into<String>, model: impl Model + 'static) -> Self {
        self.models.add_custom(alias.into(), Arc::new(model));
        self
    }

    /// Has another model take the turns that this one fails at. Naming the model again undoes that.
    pub fn fallback(mut self, alias: impl Into<String>, fallback: impl Into<String>) -> Self {
        self.models.fall_back(alias.into(), fallback.into());
        self
    }

    /// Forgets every model, so that a workspace cannot spend on the keys that it inherits.
    pub fn without_models(mut self) -> Self {
        self.models.clear();
        self
    }

    /// Forgets the host's tools and the MCP servers, so that a workspace does not inherit them.
    pub fn without_tools(mut self) -> Self {
        self.engine.tools.clear();
        #[cfg(feature = "mcp")]
        self.mcp.clear();
        self
    }

    /// How long one model call may take. The default is ten minutes.
    pub fn model_timeout(self, timeout: Duration) -> Self {
        self.resilience(|resilience| resilience.timeout = timeout)
    }

    /// Changes the retries, the concurrency limit or the circuit breaker.
    pub fn resilience(mut self, adjust: impl FnOnce(&mut Resilience)) -> Self {
        adjust(&mut self.models.resilience);
        self
    }

    /// Changes when a failing skill is retired, and for how long.
    pub fn retirement(mut self, adjust: impl FnOnce(&mut Retirement)) -> Self {
        adjust(&mut self.engine.retirement);
        self
    }

    /// Starts every agent's system prompt with this.
    pub fn system_prompt(mut self, text: impl Into<String>) -> Self {
        self.engine.system_prompt = Some(text.into());
        self
    }

    /// Offers a tool of the host's to every agent. It runs in the host, unconfined.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.engine.tools.push(Arc::new(tool));
        self
    }

    /// Offers an MCP server's tools to every agent, as `NAME__TOOL`. The first run connects to it.
    #[cfg(feature = "mcp")]
    pub fn mcp(mut self, name: impl Into<String>, server: hive_mcp::McpServer) -> Self {
        self.mcp.insert(name.into(), server);
        self
    }

    /// The most model calls of one agent. The default is 25.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.engine.limits.max_steps = steps;
        self
    }

    /// How deep `call_skill` may nest. The default is 5, and 0 turns delegation off.
    pub fn max_call_depth(mut self, depth: usize) -> Self {
        self.engine.limits.max_call_depth = depth;
        self
    }

    /// The most calls of `call_skill` in one run. The default is 100.
    pub fn max_skill_calls(mut self, calls: usize) -> Self {
        self.engine.limits.max_skill_calls = calls;
        self
    }

    /// The most calls of one turn that run at once. The default is 4.
    pub fn max_parallel_calls(mut self, calls: usize) -> Self {
        self.engine.limits.max_parallel_calls = calls;
        self
    }

    /// The size of a prompt past which its oldest parts are left out. The default is 100,000 tokens.
    pub fn context_tokens(mut self, tokens: usize) -> Self {
        self.engine.limits.context_tokens = tokens;
        self
    }

    /// The most tokens that a run and its delegates may spend.
    pub fn max_run_tokens(mut self, tokens: u64) -> Self {
        self.engine.limits.max_run_tokens = Some(tokens);
        self
    }

    /// The longest that a run may take.
    pub fn run_timeout(mut self, timeout: Duration) -> Self {
        self.engine.run_timeout = Some(timeout);
        self
    }

    /// Has plans run on a cluster's workers, such as those of `hive_temporal::Temporal`.
    #[cfg(feature = "plans")]
    pub fn cluster(self, cluster: impl hive_flow::Cluster + 'static) -> Self {
        Self { cluster: Some(Arc::new(cluster)), ..self }
    }
}
