//! The tasks: their plans, their checks, and their true answers, which are worked out here.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::skills;

const LOADED: usize = 12;

pub(crate) struct Task {
    pub(crate) name: String,
    pub(crate) steps: Vec<Step>,
}

pub(crate) struct Step {
    pub(crate) operation: &'static str,
    inputs: Vec<usize>,
    number: i64,
    pub(crate) truth: Vec<i64>,
    bounds: RunLimits,
    /// An author checks the last step and every other one, but in a subtle task only the last.
    pub(crate) is_checked: bool,
}

/// What an author can say of a step without seeing the data: twelve numbers from 0 to 100 go in.
#[derive(Clone, Copy)]
struct RunLimits {
    values: (i64, i64),
    count: (usize, usize),
}

pub(crate) fn all() -> Result<Vec<Task>> {
    let lines = include_str!("tasks.txt").lines().filter_map(|it| it.split_once(": "));
    lines.zip(0..).map(|((kind, steps), number)| Task::new(kind, steps, number)).collect()
}

impl Task {
    fn new(kind: &str, text: &'static str, seed: u64) -> Result<Self> {
        let (mut random, mut steps) = (fastrand::Rng::with_seed(seed), Vec::<Step>::new());
        for text in text.split(", ") {
            let (call, number) = text.split_once(' ').unwrap_or((text, "0"));
            let (mut parts, number) = (call.split('@'), number.parse()?);
            let operation = parts.next().context("a step is empty")?;
            let inputs: Vec<usize> = parts.map(str::parse).collect::<Result<_, _>>()?;
            let (truth, bounds) =
                match [inputs.first(), inputs.last()].map(|it| it.map(|it| &steps[*it])) {
                    [Some(a), Some(b)] => (
                        operate(operation, &a.truth, &b.truth, number),
                        a.bounds.after(operation, b.bounds, number),
                    ),
                    _ => (
                        (0..LOADED).map(|_| random.i64(0..=100)).collect(),
                        RunLimits { values: (0, 100), count: (LOADED, LOADED) },
                    ),
                };
            let is_checked = kind != "subtle" && steps.len() % 2 == 1;
            steps.push(Step { operation, inputs, number, truth, bounds, is_checked });
        }
        steps.last_mut().context("a task is empty")?.is_checked = true;
        Ok(Self { name: format!("{kind}{}", seed % 10), steps })
    }

    /// `trial` is where the steps count their calls.
    pub(crate) fn plan(&self, trial: &Path) -> Value {
        let node = |(position, step): (usize, &Step)| {
            let id = format!("s{position}");
            let mut params = json!({ "trial": trial, "node": id, "operation": step.operation, "k": step.number, "a": step.truth });
            for (name, input) in ["a", "b"].into_iter().zip(&step.inputs) {
                params[name] = format!("$s{input}.values").into();
            }
            json!({
                "id": id, "skill": "numbers", "intent": step.operation, "params": params,
                "checks": step.checks(), "substitutes": skills::substitutes(step.operation),
            })
        };
        json!({ "name": self.name, "nodes": self.steps.iter().enumerate().map(node).collect::<Value>() })
    }
}

impl Step {
    pub(crate) fn checks(&self) -> Vec<Value> {
        let RunLimits { values: (low, high), count: (fewest, most) } = self.bounds;
        let checks = [
            json!({ "subject": "values", "check": "min_length", "n": fewest }),
            json!({ "subject": "values", "check": "max_length", "n": most }),
            json!({ "subject": "smallest", "check": "in_range", "low": low }),
            json!({ "subject": "largest", "check": "in_range", "high": high }),
        ];
        checks.into_iter().filter(|_| self.is_checked).collect()
    }

    /// The same checks, judged without the engine.
    pub(crate) fn passes(&self, output: &Value) -> bool {
        let RunLimits { values: (low, high), count: (fewest, most) } = self.bounds;
        serde_json::from_value::<Vec<i64>>(output["values"].clone()).is_ok_and(|values| {
            !self.is_checked
                || (fewest..=most).contains(&values.len())
                    && values.iter().all(|it| (low..=high).contains(it))
        })
    }
}

impl RunLimits {
    fn after(self, operation: &str, other: Self, k: i64) -> Self {
        let Self { values: (low, high), count: (fewest, most) } = self;
        let times = |count: usize| i64::try_from(count).unwrap_or_default();
        let taken = usize::try_from(k).unwrap_or_default();
        let (values, count) = match operation {
            "keep" => ((k, high), (1, most)),
            "scale" => ((low * k, high * k), self.count),
            "shift" => ((low + k, high + k), self.count),
            "halve" => ((low / 2, (high + 1) / 2), self.count),
            "unique" => (self.values, (1, most)),
            "top" => (self.values, (fewest.min(taken), most.min(taken))),
            "running" => ((low, high * times(most)), self.count),
            "gaps" => ((0, high - low), (fewest.max(2) - 1, most - 1)),
            "total" => ((low * times(fewest), high * times(most)), (1, 1)),
            "join" => (
                (low.min(other.values.0), high.max(other.values.1)),
                (fewest + other.count.0, most + other.count.1),
            ),
            "add" => (
                (low + other.values.0, high + other.values.1),
                (fewest.min(other.count.0), most.min(other.count.1)),
            ),
            _ => return self,
        };
        Self { values, count }
    }
}

fn operate(operation: &str, a: &[i64], b: &[i64], k: i64) -> Vec<i64> {
    let (each, mut sorted) = (a.iter().copied(), a.to_vec());
    sorted.sort_unstable();
    match operation {
        "keep" => each.filter(|it| *it >= k).collect(),
        "scale" => each.map(|it| it * k).collect(),
        "shift" => each.map(|it| it + k).collect(),
        "halve" => each.map(|it| (it + 1) / 2).collect(),
        "unique" => {
            each.enumerate().filter(|(at, it)| !a[..*at].contains(it)).map(|it| it.1).collect()
        }
        "top" => sorted.into_iter().rev().take(usize::try_from(k).unwrap_or_default()).collect(),
        "running" => (1..=a.len()).map(|end| a[..end].iter().sum()).collect(),
        "gaps" => a.windows(2).map(|it| (it[1] - it[0]).abs()).collect(),
        "total" => vec![each.sum()],
        "join" => [a, b].concat(),
        "add" => each.zip(b).map(|(x, y)| x + y).collect(),
        _ => sorted,
    }
}
