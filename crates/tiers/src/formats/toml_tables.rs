//! Reads an array of TOML tables, in either of the ways that it can be written.

use toml_edit::{Item, TableLike, Value};

/// The tables in `item`, whether it is written as `[[name]]` or as `name = [{ … }]`.
pub fn in_array(item: Option<&Item>) -> Vec<&dyn TableLike> {
    match item {
        Some(Item::ArrayOfTables(tables)) => tables.iter().map(|table| table as _).collect(),
        Some(Item::Value(Value::Array(values))) => {
            let tables = values.iter().filter_map(Value::as_inline_table);
            tables.map(|table| table as _).collect()
        }
        _ => Vec::new(),
    }
}
