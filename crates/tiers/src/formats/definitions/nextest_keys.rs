//! The keys in the `nextest` tables of tiers.toml.
//!
//! Whether a setting is valid is for the installed nextest to say, so a key that is missing from
//! the lists here still works. The lists only save us from starting nextest to ask about the usual
//! keys, and supply the "did you mean" for a typo.

use serde_json::Value;
use tiers_core::{
    Span,
    config::{Definitions, nextest::Table},
    util::text::{closest_name, did_you_mean},
};

use crate::error::{Error, Result, SourceFile};

/// Each key, with its inner keys: those that its value may have if that is a table. An empty list
/// means that inner keys are not checked.
type KnownKeys = &'static [(&'static str, &'static [&'static str])];

/// The keys that nextest takes both in an override and in a profile.
const SHARED_KEYS: KnownKeys = &[
    (
        "retries",
        &["backoff", "count", "delay", "jitter", "max-delay"],
    ),
    ("flaky-result", &[]),
    ("threads-required", &[]),
    ("run-extra-args", &[]),
    (
        "slow-timeout",
        &["period", "terminate-after", "grace-period", "on-timeout"],
    ),
    ("leak-timeout", &["period", "result"]),
    ("success-output", &[]),
    ("failure-output", &[]),
];

/// The other keys of an override, which is what a marker's table becomes.
const MARKER_KEYS: KnownKeys = &[
    ("priority", &[]),
    ("test-group", &[]),
    (
        "junit",
        &[
            "store-success-output",
            "store-failure-output",
            "report-skipped",
            "flaky-fail-status",
        ],
    ),
    ("bench", &["slow-timeout"]),
];

/// The other keys of a profile, which is what a tier's table becomes.
const TIER_KEYS: KnownKeys = &[
    ("test-threads", &[]),
    ("status-level", &[]),
    ("final-status-level", &[]),
    ("fail-fast", &["max-fail", "terminate"]),
    ("global-timeout", &[]),
    (
        "junit",
        &[
            "path",
            "report-name",
            "store-success-output",
            "store-failure-output",
            "report-skipped",
            "flaky-fail-status",
        ],
    ),
    ("archive", &["include"]),
    ("bench", &["slow-timeout", "global-timeout"]),
];

/// nextest takes these, but they would change which tests a profile or an override is for.
const RESERVED_KEYS: [&str; 6] = [
    "default-filter",
    "filter",
    "inherits",
    "overrides",
    "platform",
    "scripts",
];

/// The part of tiers.toml that a `nextest` table is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Markers,
    Tiers,
}

impl Section {
    fn toml_key(self) -> &'static str {
        match self {
            Self::Markers => "markers",
            Self::Tiers => "tiers",
        }
    }

    fn known_keys(self) -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
        let section_keys = match self {
            Self::Markers => MARKER_KEYS,
            Self::Tiers => TIER_KEYS,
        };
        SHARED_KEYS.iter().chain(section_keys).copied()
    }
}

/// One key of a `nextest` table, with its value.
pub struct Setting<'a> {
    pub section: Section,
    /// The name of the marker or the tier.
    owner: &'a str,
    pub key: &'a str,
    pub value: &'a Value,
}

/// A key that is not in the lists here. The installed nextest may still know it.
pub struct UnknownKey<'a> {
    pub setting: &'a Setting<'a>,
    /// The unknown inner key, such as `cont` in `retries = { cont = 2 }`. It is `None` if the key
    /// of the setting itself is unknown.
    pub inner: Option<&'a str>,
    /// The keys that we know for that place.
    alternatives: Vec<&'static str>,
}

/// Every setting in the `nextest` tables of the markers, and then of the tiers.
pub fn settings(definitions: &Definitions) -> Vec<Setting<'_>> {
    let mut settings = Vec::new();
    for marker in &definitions.markers {
        let table = marker.nextest.as_table();
        settings.extend(settings_in(table, Section::Markers, &marker.name));
    }
    for tier in &definitions.tiers {
        let table = tier.nextest.as_table();
        settings.extend(settings_in(table, Section::Tiers, &tier.name));
    }
    settings
}

fn settings_in<'a>(
    table: &'a Table,
    section: Section,
    owner: &'a str,
) -> impl Iterator<Item = Setting<'a>> {
    table.iter().map(move |(key, value)| Setting {
        section,
        owner,
        key,
        value,
    })
}

/// Fails if a `nextest` table has a key that would change which tests it is for.
pub fn refuse_reserved(definitions: &Definitions, source: &SourceFile) -> Result<()> {
    for setting in settings(definitions) {
        if RESERVED_KEYS.contains(&setting.key) {
            let error = misplaced_key_error(source, setting.span(source, None), setting.key);
            let help = "to choose tests, use a marker's `filter` or a tier's `select`";
            return Err(error.help(help));
        }
    }
    Ok(())
}

fn misplaced_key_error(source: &SourceFile, span: Option<Span>, key: &str) -> Error {
    let message = format!("`{key}` is not a nextest setting that can be used here");
    source.error(span, message)
}

impl Setting<'_> {
    /// The setting's key if we do not know it, or else those of its inner keys that we do not know.
    pub fn unknown_keys(&self) -> Vec<UnknownKey<'_>> {
        match self.section.known_keys().find(|(key, _)| *key == self.key) {
            Some((_, known_inner_keys)) => self.unknown_inner_keys(known_inner_keys),
            None => vec![UnknownKey {
                setting: self,
                inner: None,
                alternatives: self.section.known_keys().map(|(key, _)| key).collect(),
            }],
        }
    }

    fn unknown_inner_keys(&self, known_keys: &[&'static str]) -> Vec<UnknownKey<'_>> {
        if known_keys.is_empty() {
            return Vec::new();
        }
        let Some(table) = self.value.as_object() else {
            return Vec::new();
        };
        table
            .keys()
            .filter(|key| !known_keys.contains(&key.as_str()))
            .map(|key| UnknownKey {
                setting: self,
                inner: Some(key),
                alternatives: known_keys.to_vec(),
            })
            .collect()
    }

    /// Where the setting's key stands in tiers.toml, or its `inner` key if one is given.
    ///
    /// `nextest` tables are read without their spans, so this parses the file again.
    pub fn span(&self, source: &SourceFile, inner: Option<&str>) -> Option<Span> {
        let document = toml_edit::Document::parse(&*source.text).ok()?;
        let section = document.get(self.section.toml_key())?;
        let table = section.get(self.owner)?.get("nextest")?;
        match inner {
            Some(inner) => table.get(self.key)?.as_table_like()?.key(inner)?.span(),
            None => table.as_table_like()?.key(self.key)?.span(),
        }
    }
}

impl UnknownKey<'_> {
    fn name(&self) -> &str {
        self.inner.unwrap_or(self.setting.key)
    }

    /// True if the key is close to one that we know.
    pub fn looks_misspelled(&self) -> bool {
        closest_name(self.name(), &self.alternatives).is_some()
    }

    /// The error to report if nextest does not know the key either.
    pub fn error(&self, source: &SourceFile) -> Error {
        let span = self.setting.span(source, self.inner);
        let help = did_you_mean(self.name(), self.alternatives.iter().copied());
        misplaced_key_error(source, span, self.name()).help(help)
    }
}
