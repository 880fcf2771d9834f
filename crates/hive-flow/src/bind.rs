//! Finds who serves each step, and refuses what cannot run before anything has.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use hive_core::{Error, ErrorKind, Result, Schema, SchemaViolation};
use hive_io::blocking;
use hive_plan::{Bindings, Node, Plan, check_types};
use serde_json::Value;

use crate::{NewRun, StepRunner, inputs};

/// Refuses a plan that could not run with this runner. The result is its warnings.
pub(crate) async fn check(plan: &Plan, runner: &StepRunner) -> Result<Vec<String>> {
    Ok(bind(plan, runner, &Schemas::default()).await?.1)
}

/// The same for a run, which is also refused if an input is missing. It writes nothing.
pub(crate) async fn check_run(new: NewRun, runner: &StepRunner) -> Result<Vec<String>> {
    let (bindings, mut warnings) = bind(&new.plan, runner, &Schemas::default()).await?;
    warnings.extend(blocking(move || inputs::check_present(&new, &bindings)).await?);
    Ok(warnings)
}

pub(crate) async fn bind(
    plan: &Plan,
    runner: &StepRunner,
    schemas: &Schemas,
) -> Result<(Bindings, Vec<String>)> {
    let (mut bindings, mut known) = (Bindings::default(), HashMap::new());
    for node in plan.nodes() {
        // An agent with no skill is routed by its message.
        let message =
            (node.skill.is_none() && node.intent.is_none()).then(|| node.literal_message());
        let wish =
            (&node.skill, &node.intent, &node.substitutes, node.effect.map(|it| it as u8), message);
        bindings.steps.push(match known.entry(wish) {
            Entry::Occupied(binding) => *binding.get(),
            Entry::Vacant(place) => {
                bindings.distinct.push(runner.bind(node).await.map_err(|it| in_node(node, it))?);
                *place.insert(bindings.distinct.len() - 1)
            }
        });
    }
    bindings.adapters = runner.adapters().await?;

    let mut warnings = plan.warnings().to_vec();
    for (step, node) in plan.nodes().iter().enumerate() {
        let vet = || {
            schemas.get(bindings.returns(plan, step)).map_err(|it| {
                Error::new(ErrorKind::InvalidInput, format!("`returns`: {}", it.message()))
            })?;
            let params = schemas.get(bindings.of(step).own.params.as_ref())?;
            check_types(plan, &bindings, step, params.as_deref())
        };
        let found = vet().map_err(|it| in_node(node, it))?;
        warnings.extend(found.iter().map(|it| format!("node `{}`: {it}", node.id)));
    }
    Ok((bindings, warnings))
}

fn in_node(node: &Node, error: Error) -> Error {
    error.context(format_args!("node `{}`", node.id))
}

pub(crate) type Compiled = Arc<dyn Fn(&Value) -> Vec<SchemaViolation> + Send + Sync>;

/// Compiles each schema once.
#[derive(Clone, Default)]
pub(crate) struct Schemas(Arc<parking_lot::Mutex<HashMap<Value, Compiled>>>);

impl Schemas {
    pub(crate) fn get(&self, schema: Option<&Value>) -> Result<Option<Compiled>> {
        /// Each fault quotes its value, so a vast number of them would cost far more than it tells.
        const MAX_MISFITS: usize = 100_000;
        let Some(schema) = schema else { return Ok(None) };
        let mut known = self.0.lock();
        if !known.contains_key(schema) {
            let compiled = Schema::new(schema)?;
            let violations =
                move |value: &Value| compiled.violations(value).take(MAX_MISFITS).collect();
            known.insert(schema.clone(), Arc::new(violations));
        }
        Ok(known.get(schema).cloned())
    }
}
