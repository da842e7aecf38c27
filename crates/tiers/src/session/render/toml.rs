//! Turns settings into TOML 1.0, which every supported nextest reads.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use tiers_core::config::NextestTable;
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value};

use crate::formats::fence::hash_comment;

/// Keys that say what a table is about, and so read best at its top.
const LEADING: [&str; 3] = ["platform", "filter", "default-filter"];

pub fn value(json: &Json) -> Value {
    match json {
        Json::Null => InlineTable::new().into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(table) => sorted(table).collect::<InlineTable>().into(),
    }
}

/// Another crate of the user's xtask may switch serde_json to insertion order, so its own cannot be
/// relied on.
fn sorted(table: &NextestTable) -> impl Iterator<Item = (&String, Value)> {
    BTreeMap::from_iter(table)
        .into_iter()
        .map(|(key, item)| (key, value(item)))
}

/// A table with `comment` above its header.
pub fn table(settings: &NextestTable, comment: &[String]) -> Table {
    let mut table: Table = sorted(settings).collect();
    let rank = |key: &str| {
        LEADING
            .iter()
            .position(|leading| *leading == key)
            .unwrap_or(LEADING.len())
    };
    table.sort_values_by(|a, _, b, _| rank(a).cmp(&rank(b)));
    let lines: String = comment.iter().map(|line| hash_comment(line)).collect();
    table.decor_mut().set_prefix(format!("\n{lines}"));
    table
}

pub fn tables(tables: impl IntoIterator<Item = Table>) -> Item {
    Item::ArrayOfTables(ArrayOfTables::from_iter(tables))
}

/// `[profile.NAME]` and the tables below it.
pub fn profile(name: &str, profile: Table) -> String {
    let mut profiles = Table::new();
    profiles.set_implicit(true);
    profiles.insert(name, Item::Table(profile));
    let mut document = DocumentMut::new();
    document.insert("profile", Item::Table(profiles));
    document.to_string()
}

/// A whole config that only nextest will read. Set-up scripts run in the order of their
/// definitions.
pub fn document(config: &NextestTable, setup_order: &[String]) -> String {
    let mut root = table(config, &[]);
    let scripts = root.get_mut("scripts").and_then(Item::as_inline_table_mut);
    if let Some(setup) = scripts.and_then(|scripts| scripts.get_mut("setup")?.as_inline_table_mut())
    {
        let rank = |name: &str| setup_order.iter().position(|own| own == name);
        setup.sort_values_by(|a, _, b, _| rank(a).cmp(&rank(b)));
    }
    DocumentMut::from(root).to_string()
}
