//! Holds a step's parameters to the declared schemas before anything runs.

use hive_core::Result;
use serde_json::Value;

use crate::number::huge_floats;
use crate::{Bindings, Path, Plan, Reference, StepId, Validator, invalid};

/// Refuses parameters that cannot fit, whatever the steps above give, and warns of doubtful ones.
/// `schema` is the compiled form of the step's own `params`.
pub fn check_types(
    plan: &Plan,
    bindings: &Bindings,
    step: StepId,
    schema: Option<Validator<'_>>,
) -> Result<Vec<String>> {
    let params = &plan.nodes()[step].params;
    let mut sites: Vec<&Path> = params.references.iter().map(|it| &it.site).collect();
    sites.sort_unstable();
    for violation in schema.map(|it| it(&params.value)).unwrap_or_default() {
        let place = Path::from_pointer(&violation.place);
        // A reference is null here, so a fault at one or around one may be gone at run time.
        let site =
            sites.get(sites.partition_point(|it| **it < place)).filter(|it| it.overlaps(&place));
        if site.is_none_or(|site| violation.is_about_keys && **site != place) {
            return Err(invalid(format!("`params`: {violation}")));
        }
    }

    let mut warnings = Vec::new();
    let wanted = bindings.of(step).own.params.as_ref();
    for place in huge_floats(&params.value) {
        let declared = wanted.map(|schema| descend(schema, &place));
        if !matches!(declared, Some(Declared::As(schema)) if schema["format"] == "double") {
            let message = format!("`{place}` is a number beyond 64 bits, which would lose digits");
            return Err(invalid(message).with_hint("quote it, to pass it as text"));
        }
    }
    for Reference { site, source, path, written } in &params.references {
        let Some(returns) = bindings.returns(plan, *source) else { continue };
        let given = match descend(returns, path) {
            Declared::As(given) => given,
            Declared::Unknown => continue,
            Declared::Not { may_exist: true } => {
                warnings.push(format!("`{written}` is not among what that step declares"));
                continue;
            }
            Declared::Not { may_exist: false } => {
                return Err(invalid(format!("`{written}` is not in what that step returns")));
            }
        };
        if let Some(Declared::As(wanted)) = wanted.map(|it| descend(it, site))
            && let (Some(from), Some(to)) = (types(given), types(wanted))
            && !from.iter().any(|from| to.iter().any(|to| can_become(from, given, to)))
        {
            let (from, to) = (from.join(" or "), to.join(" or "));
            let site = if site.is_whole() { "params".to_owned() } else { site.to_string() };
            return Err(invalid(format!("`{written}` is of type {from}, but `{site}` takes {to}")));
        }
    }
    Ok(warnings)
}

enum Declared<'a> {
    As(&'a Value),
    Not { may_exist: bool },
    Unknown,
}

fn descend<'a>(mut schema: &'a Value, path: &Path) -> Declared<'a> {
    for key in &path.0 {
        let is_position = key.parse::<usize>().is_ok() && schema.get("prefixItems").is_none();
        let item = schema.get("items").filter(|it| is_position && it.is_object());
        schema = match schema["properties"].get(key).or(item) {
            Some(part) => part,
            None if matches!(schema["type"].as_str(), Some("number" | "integer" | "boolean")) => {
                return Declared::Not { may_exist: false };
            }
            None if schema["properties"].is_object() && schema["patternProperties"].is_null() => {
                return Declared::Not { may_exist: schema["additionalProperties"] != false };
            }
            None => return Declared::Unknown,
        };
    }
    Declared::As(schema)
}

fn types(schema: &Value) -> Option<Vec<&str>> {
    match &schema["type"] {
        Value::String(one) => Some(vec![one]),
        several => Some(several.as_array()?.iter().filter_map(Value::as_str).collect()),
    }
}

/// Whether a value of one type may be the other, as it is or through the built-in adapter.
fn can_become(from: &str, schema: &Value, to: &str) -> bool {
    match (from, to) {
        ("string", _) | (_, "string") | ("number" | "integer", "number" | "integer") => true,
        ("object", _) if schema["required"].as_array().is_none_or(|it| it.len() < 2) => true,
        _ => from == to,
    }
}
