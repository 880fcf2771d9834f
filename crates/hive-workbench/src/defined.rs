//! Tools and skills that a host defines in code.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use hive_core::{BoxError, Manifest, Parsed, Result, Tool, ToolReply, ToolSpec, async_trait};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A [`Tool`] made of a closure.
pub struct FnTool {
    spec: ToolSpec,
    call: Box<dyn Fn(Value) -> BoxFuture<'static, Result<ToolReply>> + Send + Sync>,
    is_parallel: bool,
}

impl FnTool {
    /// `call` gets arguments that fit the spec's schema.
    pub fn new<F>(spec: ToolSpec, call: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<ToolReply>> + Send + 'static,
    {
        Self { spec, call: Box::new(move |arguments| call(arguments).boxed()), is_parallel: false }
    }

    /// A tool whose schema is derived from the type of its arguments. Arguments that do not fit go
    /// back to the model. An error from `call` ends the run, and is the source of the run's error.
    pub fn typed<A, F>(
        name: &str,
        description: &str,
        call: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<ToolReply, BoxError>> + Send + 'static,
    {
        Self::new(ToolSpec::typed::<A>(name, description), move |arguments| {
            let work = serde_json::from_value(arguments).map(&call);
            async {
                match work {
                    Ok(work) => Ok(work.await?),
                    Err(fault) => {
                        Ok(ToolReply::failure(format!("Error: wrong arguments: {fault}")))
                    }
                }
            }
        })
    }

    /// Lets its calls overlap with others of the same turn.
    #[must_use]
    pub fn parallel(self) -> Self {
        Self { is_parallel: true, ..self }
    }
}

#[async_trait]
impl Tool for FnTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        (self.call)(arguments).await
    }

    fn is_parallel(&self) -> bool {
        self.is_parallel
    }
}

/// A skill with no folder. It is routed, borrowed and called like any other.
#[derive(Clone)]
#[must_use]
pub struct SkillDefinition {
    parsed: Parsed,
    tools: Vec<Arc<dyn Tool>>,
}

impl SkillDefinition {
    /// What the skill says about itself, and its instructions.
    pub fn new(manifest: Manifest, body: impl Into<String>) -> Self {
        Self { parsed: Parsed::new(manifest, body), tools: Vec::new() }
    }

    /// Adds a tool that is offered while the skill is active. It runs in the host, unconfined.
    pub fn tool(mut self, tool: impl Tool + 'static) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Its manifest and body, and its tools.
    pub fn into_parts(self) -> (Parsed, Vec<Arc<dyn Tool>>) {
        (self.parsed, self.tools)
    }
}
