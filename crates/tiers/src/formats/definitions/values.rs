//! Checks and parses single values of tiers.toml.
//!
//! The functions here take that file as `source`, so that an error can point at the value.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
    time::Duration,
};

use tiers_core::{
    Span,
    config::{StringLocation, select::KEYWORDS},
    util::expr::SyntaxError,
};

use super::raw::Located;
use crate::error::{Result, SourceFile};

const MAX_NAME_LENGTH: usize = 64;
/// A century, so that no sum or product of times overflows.
const MAX_TIME: Duration = Duration::from_hours(36_525 * 24);

/// What to tell a user whose name fails [`is_plain_name`].
pub const PLAIN_NAME_HELP: &str =
    "use up to 64 lower-case letters, digits, `-` and `_`, and start with a letter or digit";

/// True if `name` is safe as a file name on any disk, as a recipe, and as a shell word.
pub fn is_plain_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'))
}

/// True if nextest keeps the profile name `name` for itself.
pub fn is_reserved_by_nextest(name: &str) -> bool {
    name == "default" || name.starts_with("default-")
}

pub fn is_tier_name(name: &str) -> bool {
    is_plain_name(name) && !KEYWORDS.contains(&name) && !is_reserved_by_nextest(name)
}

/// Fails unless `name` can be the name of a marker, a tier or a profile.
pub fn check_name(source: &SourceFile, name: &str, span: Span) -> Result<()> {
    if KEYWORDS.contains(&name) {
        let message = format!("`{name}` is a keyword in `select`, so it cannot be used as a name");
        return Err(source.error(span, message));
    }
    if !is_plain_name(name) {
        let message = format!("`{name}` is not a valid name");
        return Err(source.error(span, message).help(PLAIN_NAME_HELP));
    }
    Ok(())
}

/// The name of a feature, a package or a cargo profile. These go into recipes unquoted, so they
/// must mean nothing to a shell, and must not look like a flag.
pub fn cargo_name(source: &SourceFile, name: &Located<String>) -> Result<String> {
    let is_plain = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-+./".contains(c));
    if !is_plain {
        return Err(source
            .error(
                name.span(),
                "this is not a valid name for a feature, package or cargo profile",
            )
            .help("write each name as its own string, without spaces, commas or globs"));
    }
    Ok(name.to_string())
}

/// A path from the workspace root, in a form that is the same on every machine: `.\docs\` becomes
/// `docs`. It may start with `..`, since the root of the repository may be above the workspace.
pub fn path(source: &SourceFile, text: &Located<String>) -> Result<String> {
    let with_slashes = text.replace('\\', "/");
    let path = with_slashes.trim_start_matches("./").trim_end_matches('/');
    match Path::new(path).components().next() {
        Some(Component::Normal(_) | Component::ParentDir) => Ok(path.to_owned()),
        _ => Err(source.error(
            text.span(),
            "expected a path relative to the workspace root",
        )),
    }
}

pub fn optional_path(source: &SourceFile, text: Option<Located<String>>) -> Result<Option<String>> {
    text.map(|text| path(source, &text)).transpose()
}

pub fn optional_duration(
    source: &SourceFile,
    text: Option<Located<String>>,
) -> Result<Option<Duration>> {
    let Some(text) = text else {
        return Ok(None);
    };
    match humantime::parse_duration(&text) {
        Ok(time) if time <= MAX_TIME => Ok(Some(time)),
        Ok(_) => Err(source.error(text.span(), "a time may be at most 100 years")),
        Err(error) => Err(source
            .error(text.span(), format!("not a time: {error}"))
            .help("write a time such as \"500ms\", \"30s\", \"5m\" or \"30d\"")),
    }
}

/// A number from 1 to `max`.
pub fn optional_count(
    source: &SourceFile,
    count: Option<Located<usize>>,
    max: usize,
) -> Result<Option<usize>> {
    let Some(count) = count else {
        return Ok(None);
    };
    if !(1..=max).contains(&*count) {
        return Err(source.error(count.span(), format!("expected a number from 1 to {max}")));
    }
    Ok(Some(*count))
}

/// Parses each string of a list. `parse` fails with the message to show. A list that is left out
/// counts as an empty one.
pub fn list<T>(
    source: &SourceFile,
    texts: Option<Vec<Located<String>>>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    for text in texts.unwrap_or_default() {
        let item = parse(&text).map_err(|message| source.error(text.span(), message))?;
        items.push(item);
    }
    Ok(items)
}

/// Parses a filterset or a `select`. An error points at the faulty part within the string.
pub fn expression<T>(
    source: &SourceFile,
    text: &Located<String>,
    parse: impl Fn(&str) -> Result<T, SyntaxError>,
) -> Result<T> {
    parse(text).map_err(|error| {
        let span = string_location(source, text).span_in_file(&error.span);
        source.error(span, error.message).maybe_help(error.help)
    })
}

/// The variables of a build. They are written between single quotes into recipes, workflows and
/// Markdown tables, so a value must hold nothing that has a meaning in one of those.
pub fn environment(
    source: &SourceFile,
    variables: &BTreeMap<String, Located<String>>,
) -> Result<BTreeMap<String, String>> {
    const UNSAFE_TEXTS: [&str; 6] = ["'", "`", "|", "{{", " #", ": "];
    let mut checked = BTreeMap::new();
    for (name, value) in variables {
        let is_variable_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_variable_name {
            let message = format!("`{name}` is not a valid name for an environment variable");
            return Err(source.error(value.span(), message));
        }
        if value.contains(char::is_control) || UNSAFE_TEXTS.iter().any(|text| value.contains(text))
        {
            let message = format!("the value of `{name}` cannot be written into a recipe");
            let help = format!("it may hold no line break, and none of {UNSAFE_TEXTS:?}");
            return Err(source.error(value.span(), message).help(help));
        }
        checked.insert(name.clone(), value.to_string());
    }
    Ok(checked)
}

/// Where `text` stands in the file, and where its contents start after the opening quotes.
pub fn string_location(source: &SourceFile, text: &Located<String>) -> StringLocation {
    StringLocation::find(&source.text, text.span(), text)
}
