//! Writes nextest settings as TOML 1.0, which every supported version of nextest reads.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

use super::fence::hash_comment;
use crate::config::{nextest, nextest::NextestConfig};

/// Keys that say which tests a table is about. They read best at its top.
const LEADING_KEYS: [&str; 3] = ["platform", "filter", "default-filter"];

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
fn sorted_entries(table: &nextest::Table) -> impl Iterator<Item = (&String, Value)> {
    let sorted: BTreeMap<&String, &Json> = table.iter().collect();
    sorted.into_iter().map(|(key, json)| (key, value(json)))
}

/// A table with the lines of `comment` above its header.
pub(super) fn commented_table(entries: &nextest::Table, comment: &[String]) -> Table {
    let mut table: Table = sorted_entries(entries).collect();
    table.sort_values_by(|left, _, right, _| key_rank(left).cmp(&key_rank(right)));
    let lines: String = comment.iter().map(|line| hash_comment(line)).collect();
    table.decor_mut().set_prefix(format!("\n{lines}"));
    table
}

fn key_rank(key: &str) -> usize {
    let position = LEADING_KEYS.iter().position(|leading| *leading == key);
    position.unwrap_or(LEADING_KEYS.len())
}

/// `[profile.NAME]` and the tables below it.
pub(super) fn profile_text(name: &str, profile: Table) -> String {
    let mut profiles = Table::new();
    profiles.set_implicit(true);
    profiles.insert(name, Item::Table(profile));
    let mut document = DocumentMut::new();
    document.insert("profile", Item::Table(profiles));
    document.to_string()
}

/// `[profile.NAME]` with nothing in it.
pub fn empty_profile_text(name: &str) -> String {
    profile_text(name, Table::new())
}

/// A whole config, for a temporary file that only nextest reads.
pub fn config_text(config: &NextestConfig) -> String {
    let mut root = commented_table(&config.to_table(), &[]);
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
