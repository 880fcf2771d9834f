//! Parses, validates and routes skills in a browser, as the engine does on a machine.
//!
//! [`Skills`] takes the skills' files, since a page has no folders to read. It runs no script, and
//! judges no skill. `example/index.html` is a page for authors that is built on it.

mod catalog;
mod routing;

use hive_core::Error;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use crate::catalog::IndexedSkills;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = include_str!("types.d.ts");

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = JSON, catch)]
    fn stringify(value: &JsValue) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(js_namespace = JSON)]
    fn parse(text: &str) -> JsValue;

    type TypeError;
    #[wasm_bindgen(constructor)]
    fn new(message: &str) -> TypeError;
}

/// A catalog and its index.
#[wasm_bindgen]
pub struct Skills(IndexedSkills);

#[wasm_bindgen]
impl Skills {
    /// Reads the skills. One that cannot be loaded is left out, and is among the diagnostics.
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "SkillFolder[]")] skills: &JsValue,
    ) -> Result<Skills, JsValue> {
        Ok(Self(IndexedSkills::new(&read::<Vec<_>>("skills", skills)?)))
    }

    /// What each skill declares.
    #[wasm_bindgen(unchecked_return_type = "Manifest[]")]
    pub fn list(&self) -> JsValue {
        write(&self.0.catalog.skills().map(|skill| skill.manifest()).collect::<Vec<_>>())
    }

    /// What their authors should know.
    #[wasm_bindgen(unchecked_return_type = "Diagnostic[]")]
    pub fn diagnostics(&self) -> JsValue {
        write(&self.0.catalog.diagnostics())
    }

    /// The best skills for a query, each with the words that count for it. The default limit is 5.
    #[wasm_bindgen(unchecked_return_type = "Match[]")]
    pub fn search(
        &self,
        #[wasm_bindgen(unchecked_param_type = "string")] query: &JsValue,
        limit: Option<usize>,
    ) -> Result<JsValue, JsValue> {
        Ok(write(&self.0.explained(&read::<String>("query", query)?, limit.unwrap_or(5))))
    }

    /// The skills that a message activates and lists, and the text to add to a system prompt.
    #[wasm_bindgen(unchecked_return_type = "Routed")]
    pub fn route(
        &self,
        #[wasm_bindgen(unchecked_param_type = "string")] message: &JsValue,
    ) -> Result<JsValue, JsValue> {
        let routed = routing::route(&self.0, &read::<String>("message", message)?);
        Ok(write(&routed.map_err(|error: Error| JsError::new(&error.to_string()))?))
    }
}

/// Holds a skill to the specification, as `hive validate` does.
#[wasm_bindgen(unchecked_return_type = "Diagnostic[]")]
pub fn validate(
    #[wasm_bindgen(unchecked_param_type = "SkillFolder")] skill: &JsValue,
) -> Result<JsValue, JsValue> {
    Ok(write(&hive_parse::validate(&read::<catalog::SkillFolder>("skill", skill)?.descriptions())))
}

fn read<T: DeserializeOwned>(name: &str, value: &JsValue) -> Result<T, JsValue> {
    let text = stringify(value)?.unwrap_or_else(|| "null".into());
    let wrong =
        |fault: &dyn std::fmt::Display| JsValue::from(TypeError::new(&format!("{name}: {fault}")));
    let value: serde_json::Value = serde_json::from_str(&text).map_err(|fault| wrong(&fault))?;
    serde_path_to_error::deserialize(value).map_err(|fault| wrong(&fault))
}

fn write(value: &impl Serialize) -> JsValue {
    parse(&serde_json::to_string(value).unwrap_or_else(|_| "null".into()))
}
