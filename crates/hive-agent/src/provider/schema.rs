//! Tools' schemas in the form that providers accept. One that they refuse fails the whole request.
//!
//! What is loosened here is still checked, against the tool's own schema, when the tool is called.

use hive_core::ToolSpec;
use serde_json::{Value, json};

use super::answer::{Fields, items};

/// Anthropic and OpenAI refuse these at the top of a schema.
const NOT_AT_TOP: &[&str] = &["allOf", "anyOf", "oneOf", "not", "enum", "const", "$ref"];
/// Branches can refer to each other in a circle.
const MAX_BRANCHES: usize = 200;

pub(super) fn accepted(tool: &ToolSpec, is_claude: bool) -> ToolSpec {
    let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
    let mut description = tool.description.clone();
    let mut budget = MAX_BRANCHES;
    let Object { mut properties, mut required } =
        Object::of(&tool.parameters, &tool.parameters, &mut budget);

    // What the schema can no longer say, the description does.
    let mut moved: Fields =
        NOT_AT_TOP.iter().filter_map(|key| schema.shift_remove_entry(*key)).collect();
    if is_claude && properties.keys().any(|name| !claude_allows(name)) {
        let (allowed, others): (Fields, Fields) =
            properties.into_iter().partition(|(name, _)| claude_allows(name));
        moved.insert("properties".into(), others.into());
        moved.insert("required".into(), json!(required));
        schema.shift_remove("additionalProperties");
        required.retain(|name| claude_allows(name));
        properties = allowed;
    }
    if !moved.is_empty() {
        description = format!("{description}\nThe arguments must also fit: {}", json!(moved));
    }
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    if required.is_empty() {
        schema.shift_remove("required");
    } else {
        schema.insert("required".into(), required.into());
    }
    complete(&mut schema);
    // Bedrock refuses an empty description.
    if description.trim().is_empty() {
        description.clone_from(&tool.name);
    }
    ToolSpec::new(&tool.name, description, schema.into())
}

fn claude_allows(property: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=64).contains(&property.len()) && property.bytes().all(is_allowed)
}

/// The properties that a schema or any of its branches has, and those that it always needs.
#[derive(Default)]
struct Object {
    properties: Fields,
    required: Vec<String>,
}

impl Object {
    fn of(schema: &Value, root: &Value, budget: &mut usize) -> Self {
        let Some(left) = budget.checked_sub(1) else { return Self::default() };
        *budget = left;
        let required = items(&schema["required"]).iter().filter_map(Value::as_str);
        let mut object = Self {
            properties: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: required.map(str::to_owned).collect(),
        };
        let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
        let target = pointer.and_then(|pointer| root.pointer(pointer));
        for part in items(&schema["allOf"]).iter().chain(target) {
            object.add(Self::of(part, root, budget));
        }
        for keyword in ["anyOf", "oneOf"] {
            let branches = items(&schema[keyword]).iter().map(|it| Self::of(it, root, budget));
            if let Some(either) = branches.reduce(Self::or) {
                object.add(either);
            }
        }
        object
    }

    fn add(&mut self, other: Self) {
        for (name, schema) in other.properties {
            self.properties.entry(name).or_insert(schema);
        }
        for name in other.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
    }

    fn or(mut self, other: Self) -> Self {
        self.required.retain(|name| other.required.contains(name));
        for (name, schema) in other.properties {
            let own = self.properties.entry(name).or_insert_with(|| schema.clone());
            if *own != schema {
                *own = json!({ "anyOf": [own.take(), schema] });
            }
        }
        self
    }
}

/// OpenAI and Gemini refuse an array with no `items`, and Ollama a schema that is only `true`.
fn complete(schema: &mut Fields) {
    let kind = schema.get("type").unwrap_or(&Value::Null);
    if kind == "array" || items(kind).iter().any(|kind| kind == "array") {
        schema.entry("items").or_insert(json!({}));
    }
    for (keyword, value) in schema {
        let inner: Vec<&mut Value> = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(map)) => {
                map.values_mut().collect()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().collect()
            }
            ("items", one) => vec![one],
            _ => continue,
        };
        for schema in inner {
            match schema {
                Value::Bool(true) => *schema = json!({}),
                Value::Object(schema) => complete(schema),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(schema: Value, expected: &Value, described: &str) {
        let tool = accepted(&ToolSpec::new("t", "Does.", schema), true);
        assert_eq!(&tool.parameters, expected);
        assert!(tool.description.contains(described), "{}", tool.description);
    }

    #[test]
    fn branches_become_one_object() {
        let branch = |kind, own: &str| json!({ "properties": { "kind": { "const": kind }, own: true }, "required": ["kind", own] });
        let kind = json!({ "anyOf": [{ "const": "page" }, { "const": "user" }] });
        check(
            json!({ "oneOf": [branch("page", "id"), branch("user", "name")] }),
            &json!({ "type": "object", "properties": { "kind": kind, "id": {}, "name": {} }, "required": ["kind"] }),
            r#""required":["kind","name"]"#,
        );
    }

    #[test]
    fn a_reference_is_followed_even_in_a_circle() {
        let arguments = |list| json!({ "properties": { "a": list }, "allOf": [{ "$ref": "#" }] });
        let (bare, whole) = (json!({ "type": "array" }), json!({ "type": "array", "items": {} }));
        check(
            json!({ "$ref": "#/$defs/x", "$defs": { "x": arguments(&bare) } }),
            &json!({ "$defs": { "x": arguments(&whole) }, "type": "object", "properties": { "a": whole } }),
            "#/$defs/x",
        );
    }

    #[test]
    fn a_name_that_claude_refuses_moves_to_the_description() {
        check(
            json!({ "properties": { "城市": {}, "n": {} }, "required": ["城市"], "additionalProperties": false }),
            &json!({ "type": "object", "properties": { "n": {} } }),
            r#"{"properties":{"城市":{}},"required":["城市"]}"#,
        );
    }
}
