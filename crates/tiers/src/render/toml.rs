//! Turns settings into TOML 1.0, which every supported nextest reads.

use serde_json::Value as Json;
use tiers_core::{definitions::NextestTable, text::printable};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value};

/// Keys that say what a table is about, and so read best at its top.
const LEADING: [&str; 3] = ["platform", "filter", "default-filter"];

pub fn value(json: &Json) -> Value {
    match json {
        Json::Null => InlineTable::new().into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from)
        }
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(value).collect(),
        Json::Object(table) => {
            table.iter().map(|(key, item)| (key, value(item))).collect::<InlineTable>().into()
        }
    }
}

/// A table with `comment` above its header.
pub fn table(settings: &NextestTable, comment: &[String]) -> Table {
    let mut table: Table = settings.iter().map(|(key, item)| (key, value(item))).collect();
    let rank =
        |key: &str| LEADING.iter().position(|leading| *leading == key).unwrap_or(LEADING.len());
    table.sort_values_by(|a, _, b, _| rank(a).cmp(&rank(b)));
    table.decor_mut().set_prefix(
        comment.iter().fold("\n".to_owned(), |lines, line| lines + "# " + &printable(line) + "\n"),
    );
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

/// A whole config that only nextest will read.
pub fn document(config: &NextestTable) -> String {
    DocumentMut::from(table(config, &[])).to_string()
}
