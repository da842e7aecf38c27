//! The editor of tiers.toml. Its changes keep the user's comments and layout.
//!
//! It only makes text. `suggest --apply` writes the result of [`add_entries`] to the file, and
//! `measure` prints a [`quarantine_entry`] for the user to paste.

use std::iter;

use chrono::NaiveDate;
use itertools::Itertools;
use tiers_core::{
    config::{Definitions, Tier},
    id::Scope,
    report::suggest::Addition,
    util::text::printable,
};
use toml_edit::{Array, Datetime, DocumentMut, InlineTable, Item, Table, Value};

use crate::error::{Context, Error, ErrorKind, Result};

/// The name of the marker for slow tests, and of the tier that is added to run them.
const SLOW: &str = "slow";

/// `text` with an entry for each addition, and the addition's evidence in a comment above that.
///
/// If tests get the marker `slow` and no tier is meant for such tests, a tier `slow` is added too.
/// `definitions` are those in `text`, and `users_profiles` are those of the user's nextest config.
pub fn add_entries(
    text: &str,
    definitions: &Definitions,
    additions: &[Addition],
    users_profiles: &[&str],
) -> Result<String> {
    let mut document: DocumentMut = text.parse().context("cannot edit tiers.toml")?;
    for addition in additions {
        let list = list_for(&mut document, addition)?;
        push_with_comment(list, addition.scope.to_string().into(), &addition.evidence);
    }

    let adds_slow_tests = additions.iter().any(|addition| *addition.marker == *SLOW);
    if adds_slow_tests && !definitions.tiers.iter().any(is_for_slow_tests) {
        add_slow_tier(&mut document, definitions, users_profiles);
    }
    Ok(document.to_string())
}

/// The marker's `tests` or `modules` list, whichever `addition` belongs in. It is created if it
/// is missing.
fn list_for<'a>(document: &'a mut DocumentMut, addition: &Addition) -> Result<&'a mut Array> {
    let key = if matches!(addition.scope, Scope::Test(_)) {
        "tests"
    } else {
        "modules"
    };
    let marker = &mut document["markers"][&*addition.marker];
    let list = marker[key].or_insert(toml_edit::value(Array::new()));
    // `[[markers.x.tests]]` tables become the inline list that they stand for.
    list.make_value();

    list.as_array_mut().ok_or_else(|| {
        let message = format!("`{key}` of marker `{}` is not a list", addition.marker);
        Error::new(ErrorKind::InvalidData, message)
    })
}

/// Appends `value` on a line of its own, below a line with `comment`.
///
/// A comment on the item that was last stays on that item's line:
///
/// ```text
/// tests = [                  tests = [
///     "app a" # flaky            "app a", # flaky
/// ]                              # COMMENT
///                                "app b",
///                            ]
/// ```
fn push_with_comment(list: &mut Array, mut value: Value, comment: &str) {
    let after_last_item = take_text_after_last_item(list);
    let prefix = format!(
        "{}\n    # {}\n    ",
        after_last_item.trim_end(),
        printable(comment)
    );
    value.decor_mut().set_prefix(prefix);

    list.push_formatted(value);
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}

/// Removes and returns the spaces and comments that stand before the closing bracket.
fn take_text_after_last_item(list: &mut Array) -> String {
    let mut text = String::new();
    // Without a trailing comma, toml_edit keeps them as the suffix of the last item. The comma that
    // we add would be written after that suffix, and so inside the comment.
    if !list.trailing_comma()
        && let Some(last_item) = list.iter_mut().last()
    {
        let suffix = last_item.decor().suffix();
        text += suffix.and_then(|raw| raw.as_str()).unwrap_or_default();
        last_item.decor_mut().set_suffix("");
    }
    text += list.trailing().as_str().unwrap_or_default();
    list.set_trailing("");
    text
}

/// True if the tier is called `slow`, or if having that marker is what gets a test into it. So a
/// tier with `select = "slow or db"` counts, and one with `select = "all"` does not.
fn is_for_slow_tests(tier: &Tier) -> bool {
    let selects_slow_test = tier.select.matches(|marker| **marker == *SLOW);
    let selects_unmarked_test = tier.select.matches(|_| false);
    *tier.name == *SLOW || (selects_slow_test && !selects_unmarked_test)
}

/// Adds a tier for the slow tests that no other marker excuses, as in `slow and not quarantine`.
fn add_slow_tier(document: &mut DocumentMut, definitions: &Definitions, users_profiles: &[&str]) {
    // `slow` may have `excuses` itself, and `slow and not slow` would select nothing.
    let not_excused = definitions
        .not_excused_operands()
        .filter(|operand| operand != "not slow");
    let select = iter::once(SLOW.to_owned()).chain(not_excused).join(" and ");

    let mut tier = Table::new();
    tier["description"] = toml_edit::value("Tests that are too slow for the edit loop");
    tier["select"] = toml_edit::value(select);
    if users_profiles.contains(&SLOW) {
        tier["profile"] = toml_edit::value("tier-slow");
    }

    // An inline table, as in `tiers = { … }`, can hold only inline tables.
    document["tiers"][SLOW] = if document["tiers"].is_table() {
        Item::Table(tier)
    } else {
        toml_edit::value(tier.into_inline_table())
    };
}

/// One item for a marker's `tests` list, with its comma, ready to paste.
pub fn quarantine_entry(id: &str, reason: &str, until: NaiveDate) -> String {
    let mut entry = InlineTable::from_iter([("id", id), ("reason", reason)]);
    // TOML has no dates past the year 9999.
    if let Ok(date) = until.to_string().parse::<Datetime>() {
        entry.insert("until", date.into());
    }
    format!("{entry},")
}
