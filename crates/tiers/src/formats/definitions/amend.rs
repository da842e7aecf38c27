//! Changes to tiers.toml that keep the user's comments and layout.

use tiers_core::{
    config::{Definitions, Tier},
    id::Scope,
    report::suggest::Addition,
    util::text::{join, printable},
};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value};

use crate::error::{Context, Error, ErrorKind, Result};

/// `text` with an entry for each addition, its evidence in a comment above it. The first slow
/// tests also get a tier of their own.
pub fn add_entries(
    text: &str,
    definitions: &Definitions,
    additions: &[Addition],
    taken_profiles: &[&str],
) -> Result<String> {
    let mut document: DocumentMut = text.parse().context("cannot edit the definitions")?;
    for addition in additions {
        let key = if matches!(addition.scope, Scope::Test(_)) {
            "tests"
        } else {
            "modules"
        };
        let list =
            document["markers"][&*addition.marker][key].or_insert(toml_edit::value(Array::new()));
        // `[[markers.x.tests]]` tables become the inline list that they stand for.
        list.make_value();
        let list = list.as_array_mut().ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidData,
                format!("`{key}` of marker `{}` is not a list", addition.marker),
            )
        })?;
        push_line(list, addition.scope.to_string().into(), &addition.evidence);
    }
    let is_for_slow = |tier: &Tier| {
        *tier.name == *"slow"
            || (tier.select.matches(|marker| **marker == *"slow")
                && !tier.select.matches(|_| false))
    };
    if !definitions.tiers.iter().any(is_for_slow)
        && additions.iter().any(|addition| *addition.marker == *"slow")
    {
        add_slow_tier(&mut document, definitions, taken_profiles);
    }
    Ok(document.to_string())
}

fn push_line(list: &mut Array, mut value: Value, comment: &str) {
    // Whatever stood before the closing bracket, such as a comment on the last item, stays with
    // that item.
    let mut before = list.trailing().as_str().unwrap_or_default().to_owned();
    if !list.trailing_comma()
        && let Some(last) = list.iter_mut().last()
    {
        before.insert_str(
            0,
            last.decor()
                .suffix()
                .and_then(|suffix| suffix.as_str())
                .unwrap_or_default(),
        );
        last.decor_mut().set_suffix("");
    }
    value.decor_mut().set_prefix(format!(
        "{}\n    # {}\n    ",
        before.trim_end(),
        printable(comment)
    ));
    list.push_formatted(value);
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}

fn add_slow_tier(document: &mut DocumentMut, definitions: &Definitions, taken_profiles: &[&str]) {
    let excused = definitions
        .not_excused_operands()
        .filter(|operand| operand != "not slow");
    let mut tier = Table::new();
    tier["description"] = toml_edit::value("What is too slow for the edit loop");
    tier["select"] = toml_edit::value(join(
        std::iter::once("slow".to_owned()).chain(excused),
        " and ",
    ));
    if taken_profiles.contains(&"slow") {
        tier["profile"] = toml_edit::value("tier-slow");
    }
    document["tiers"]["slow"] = if document["tiers"].is_table() {
        Item::Table(tier)
    } else {
        toml_edit::value(tier.into_inline_table())
    };
}

/// One item for a `tests` list, ready to paste.
pub fn quarantine_entry(id: &str, reason: &str, until: chrono::NaiveDate) -> String {
    let mut entry = InlineTable::from_iter([("id", id), ("reason", reason)]);
    entry.extend(
        until
            .to_string()
            .parse::<toml_edit::Datetime>()
            .map(|date| ("until", date)),
    );
    format!("{entry},")
}
