//! The schema of a tool's result, which follows from those of the commands that the tool runs.

use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Map, Value, json};

/// A tool's result has the fields of each of `commands`, and those that the server adds.
///
/// No field is required, because the result of a failed call has `error` in place of the others.
pub fn output_schema(commands: &[&str]) -> Map<String, Value> {
    let mut properties = Map::new();
    let mut definitions = Map::new();
    for schema in commands
        .iter()
        .filter_map(|command| tiers::result_schema(command))
    {
        properties.extend(
            schema["properties"]
                .as_object()
                .cloned()
                .unwrap_or_default(),
        );
        definitions.extend(schema["$defs"].as_object().cloned().unwrap_or_default());
    }
    let added_by_server = [
        (
            "exit",
            json!(["integer", "null"]),
            "The command's exit code.",
        ),
        (
            "error",
            json!("string"),
            "Why the command could not do its job.",
        ),
        (
            "log",
            json!("string"),
            "The end of what the command printed on stderr.",
        ),
    ];
    for (name, json_type, description) in added_by_server {
        properties.insert(
            name.to_owned(),
            json!({ "type": json_type, "description": description }),
        );
    }

    let mut schema = schemars::json_schema!({ "type": "object", "properties": properties, "$defs": definitions });
    RecursiveTransform(allow_omitted_counts).transform(&mut schema);
    schema.as_object().cloned().unwrap_or_default()
}

/// A list that is cut gets a sibling with the count of what was left out. In a map, that would break
/// the schema of the map's values.
fn allow_omitted_counts(schema: &mut Schema) {
    if schema.get("additionalProperties").is_some() {
        schema.insert(
            "patternProperties".to_owned(),
            json!({ "-omitted$": { "type": "integer" } }),
        );
    }
}
