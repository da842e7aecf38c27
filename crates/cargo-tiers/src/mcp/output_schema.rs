//! The schema of a tool's result, which follows from those of the commands that the tool runs.

use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Map, Value, json};

/// The schema of a result that has the fields of each of `commands`, and those that the server
/// adds.
///
/// No field is required, because the result of a failed call has `error` in place of the others.
pub fn output_schema(commands: &[&str]) -> Map<String, Value> {
    let mut properties = Map::new();
    let mut definitions = Map::new();
    for command in commands {
        if let Some(schema) = tiers::result_schema(command) {
            properties.extend(fields_of(&schema["properties"]));
            definitions.extend(fields_of(&schema["$defs"]));
        }
    }
    properties.extend(properties_added_by_server());

    let mut schema = schemars::json_schema!({
        "type": "object",
        "properties": properties,
        "$defs": definitions,
    });
    RecursiveTransform(allow_omitted_counts).transform(&mut schema);
    fields_of(schema.as_value())
}

fn properties_added_by_server() -> Map<String, Value> {
    fields_of(&json!({
        "exit": {
            "type": ["integer", "null"],
            "description": "The command's exit code.",
        },
        "error": {
            "type": "string",
            "description": "Why the command could not do its job.",
        },
        "log": {
            "type": "string",
            "description": "The end of what the command printed on stderr.",
        },
    }))
}

/// The fields of a JSON object. Any other value has none.
fn fields_of(object: &Value) -> Map<String, Value> {
    object.as_object().cloned().unwrap_or_default()
}

/// Lets a map hold the counts that [`cut_to_fit`](super::bound::cut_to_fit) adds.
///
/// Take a map whose values are all lists. If its list `x` is cut, it gains the key `x-omitted`,
/// whose value is a number. Without this, that would break the schema of the map's values.
fn allow_omitted_counts(schema: &mut Schema) {
    if schema.get("additionalProperties").is_some() {
        schema.insert(
            "patternProperties".to_owned(),
            json!({ "-omitted$": { "type": "integer" } }),
        );
    }
}
