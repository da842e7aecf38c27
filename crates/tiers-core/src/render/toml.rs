//! Lays out the TOML tables of the generated profiles.

use toml_edit::{DocumentMut, Item, Table};

use super::fence::hash_comment;
use crate::config::nextest::{self, toml::sorted_entries};

/// Keys that say which tests a table is about. They read best at its top.
const LEADING_KEYS: [&str; 3] = ["platform", "filter", "default-filter"];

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
