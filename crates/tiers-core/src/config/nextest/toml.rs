//! Writes nextest settings as TOML 1.0, which every supported version of nextest reads.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

use super::NextestConfig;

pub fn value(json: &Json) -> Value {
    match json {
        // TOML has no null, so nothing that we have read from TOML holds one.
        Json::Null => InlineTable::new().into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => integer.into(),
            None => number.as_f64().unwrap_or_default().into(),
        },
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(table) => sorted_entries(table).collect::<InlineTable>().into(),
    }
}

/// Another crate in the user's xtask may switch serde_json's maps to insertion order, so we sort.
pub(crate) fn sorted_entries(table: &super::Table) -> impl Iterator<Item = (&String, Value)> {
    let sorted: BTreeMap<&String, &Json> = table.iter().collect();
    sorted.into_iter().map(|(key, json)| (key, value(json)))
}

/// A whole config, for a temporary file that only nextest reads.
pub fn config_text(config: &NextestConfig) -> String {
    let mut root: Table = sorted_entries(&config.to_table()).collect();
    // nextest runs setup scripts in the order in which the file defines them.
    if let Some(scripts) = root.get_mut("scripts").and_then(Item::as_inline_table_mut)
        && let Some(setup) = scripts
            .get_mut("setup")
            .and_then(Value::as_inline_table_mut)
    {
        let position = |name: &str| {
            config
                .setup_scripts
                .iter()
                .position(|script| script.name == name)
        };
        setup.sort_values_by(|left, _, right, _| position(left).cmp(&position(right)));
    }
    DocumentMut::from(root).to_string()
}
