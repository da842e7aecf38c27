//! Checks single values of tiers.toml.

use std::{path::Component, time::Duration};

use tiers_core::{
    Span,
    config::{StringLocation, select::KEYWORDS},
    util::expr::SyntaxError,
};

use super::{raw::At, reader::Reader};
use crate::error::Result;

const MAX_NAME_LENGTH: usize = 64;
/// A century, so that no sum or product of times overflows.
const MAX_TIME: Duration = Duration::from_secs(36_525 * 86_400);

pub const PLAIN_NAME_HELP: &str =
    "use up to 64 lower-case letters, digits, `-` and `_`, and start with a letter or digit";

/// Whether `name` is safe as a file name on any disk, as a recipe, and as a shell word.
pub fn is_plain_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_plain)
}

impl Reader<'_> {
    pub(super) fn name<'n>(&self, name: &'n str, span: Span) -> Result<&'n str> {
        match name {
            _ if KEYWORDS.contains(&name) => Err(self.source.error(
                span,
                format!("`{name}` is a word of `select`, and cannot be a name"),
            )),
            _ if !is_plain_name(name) => Err(self
                .source
                .error(span, format!("`{name}` cannot be a name"))
                .help(PLAIN_NAME_HELP)),
            _ => Ok(name),
        }
    }

    /// A feature, package or cargo profile. These go into recipes unquoted.
    pub(super) fn word(&self, raw: &At<String>) -> Result<String> {
        let is_plain = |c: char| c.is_alphanumeric() || "_-+./".contains(c);
        if raw.starts_with(|c: char| c.is_alphanumeric() || c == '_') && raw.chars().all(is_plain) {
            return Ok(raw.to_string());
        }
        Err(self
            .source
            .error(raw.span(), "cargo has no name like this")
            .help("write one name a string, without spaces, commas or globs"))
    }

    /// A path that may lead up to the repository's root, but is the same on every machine.
    pub(super) fn path(&self, raw: &At<String>) -> Result<String> {
        let path = raw
            .replace('\\', "/")
            .trim_start_matches("./")
            .trim_end_matches('/')
            .to_owned();
        match std::path::Path::new(&path).components().next() {
            Some(Component::Normal(_) | Component::ParentDir) => Ok(path),
            _ => Err(self
                .source
                .error(raw.span(), "expected a path relative to the workspace root")),
        }
    }

    pub(super) fn duration(&self, raw: Option<At<String>>) -> Result<Option<Duration>> {
        let parse = |text: At<String>| match humantime::parse_duration(&text) {
            Ok(time) if time <= MAX_TIME => Ok(time),
            Ok(_) => Err(self
                .source
                .error(text.span(), "a time may be at most 100 years")),
            Err(error) => Err(self
                .source
                .error(text.span(), format!("not a time: {error}"))
                .help("write a time such as \"500ms\", \"30s\", \"5m\" or \"30d\"")),
        };
        raw.map(parse).transpose()
    }

    pub(super) fn within(&self, raw: &At<usize>, most: usize) -> Result<usize> {
        if (1..=most).contains(&**raw) {
            Ok(**raw)
        } else {
            Err(self
                .source
                .error(raw.span(), format!("expected a number from 1 to {most}")))
        }
    }

    pub(super) fn each<T>(
        &self,
        raw: Option<Vec<At<String>>>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>> {
        raw.iter()
            .flatten()
            .map(|text| parse(text).map_err(|message| self.source.error(text.span(), message)))
            .collect()
    }

    pub(super) fn expression<T>(
        &self,
        text: &At<String>,
        parse: impl Fn(&str) -> Result<T, SyntaxError>,
    ) -> Result<T> {
        parse(text).map_err(|error| {
            self.source
                .error(self.place(text).span_in_file(&error.span), error.message)
                .maybe_help(error.help)
        })
    }

    pub(super) fn place(&self, text: &At<String>) -> StringLocation {
        let whole = text.span();
        let contents_offset = self.source.text[whole.clone()]
            .find(text.as_str())
            .map(|at| whole.start + at);
        StringLocation {
            whole,
            contents_offset,
        }
    }
}
