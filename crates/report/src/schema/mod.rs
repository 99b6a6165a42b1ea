//! JSON Schemas, in draft 7, which editors read. Their lists of words come from the model.

mod report;
mod suite;

use std::fmt::Display;

use serde_json::{Value, json};

pub use self::{report::report_schema, suite::suite_schema};

type Fields<'a, const N: usize> = [(&'a str, Value); N];

fn document<const N: usize>(title: &str, mut root: Value, definitions: Fields<N>) -> Value {
    root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    root["title"] = json!(title);
    root["definitions"] = Value::from_iter(definitions);
    root
}

/// A name that ends in `?` may be absent.
fn object<const N: usize>(fields: Fields<N>) -> Value {
    let required = Value::from_iter(fields.iter().map(|it| it.0).filter(|it| !it.ends_with('?')));
    let properties = Value::from_iter(fields.map(|(name, it)| (name.trim_end_matches('?'), it)));
    json!({ "type": "object", "required": required, "properties": properties })
}

/// An object whose keys are the user's own.
fn map(values: Value) -> Value {
    json!({ "type": "object", "additionalProperties": values })
}

fn list(items: Value) -> Value {
    json!({ "type": "array", "items": items })
}

fn defined(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn words(all: &[impl Display]) -> Value {
    json!({ "enum": Value::from_iter(all.iter().map(ToString::to_string)) })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn truth() -> Value {
    json!({ "type": "boolean" })
}

fn whole(least: u64) -> Value {
    json!({ "type": "integer", "minimum": least })
}

fn described(mut schema: Value, description: &str) -> Value {
    schema["description"] = json!(description);
    schema
}
