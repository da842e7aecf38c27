//! Moves keys between an untyped table and the typed fields of the nextest config.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// A TOML table whose keys we pass on to nextest without interpreting them.
pub type Table = serde_json::Map<String, Value>;

/// Removes `key` from `table` and returns its value as a `T`.
///
/// A value of the wrong type stays in the table. It is nextest's job to report it, and a mistake in
/// the user's nextest config must not stop them from updating the ledger.
pub(super) fn take<T: DeserializeOwned>(table: &mut Table, key: &str) -> Option<T> {
    let value = T::deserialize(table.get(key)?).ok()?;
    table.remove(key);
    Some(value)
}

/// Like [`take`], for a key inside the table `outer`.
pub(super) fn take_nested<T: DeserializeOwned>(
    table: &mut Table,
    outer: &str,
    key: &str,
) -> Option<T> {
    take(table.get_mut(outer)?.as_object_mut()?, key)
}

/// Sets `key`, unless there is no value.
pub(super) fn put(table: &mut Table, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        table.insert(key.to_owned(), value.into());
    }
}

/// Sets `key` inside the table `outer`, which is created if it is missing.
pub(super) fn put_nested(table: &mut Table, outer: &str, key: &str, value: impl Into<Value>) {
    let outer = table.entry(outer).or_insert_with(|| Table::new().into());
    if let Some(outer) = outer.as_object_mut() {
        outer.insert(key.to_owned(), value.into());
    }
}
