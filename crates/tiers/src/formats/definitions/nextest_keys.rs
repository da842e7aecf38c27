//! The keys in the `nextest` tables of tiers.toml.
//!
//! Whether a setting is valid is for the installed nextest to say. The names here only spare us
//! asking about the usual ones, and give a misspelling its "did you mean".

use serde_json::Value;
use tiers_core::{
    Span,
    config::{Definitions, nextest::Table},
    util::text::{closest_name, did_you_mean},
};

use crate::error::{Error, Result, SourceFile};

/// Each key, with the keys of its value where that is a table.
type Keys = &'static [(&'static str, &'static [&'static str])];

const SHARED: Keys = &[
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
const OF_MARKERS: Keys = &[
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
const OF_TIERS: Keys = &[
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
const RESERVED: [&str; 6] = [
    "default-filter",
    "filter",
    "inherits",
    "overrides",
    "platform",
    "scripts",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Markers,
    Tiers,
}

/// One key of a `nextest` table, with its value.
pub struct Setting<'a> {
    pub section: Section,
    /// The name of the marker or the tier.
    owner: &'a str,
    pub key: &'a str,
    pub value: &'a Value,
}

/// A key that is not among the names here.
pub struct UnknownKey<'a> {
    pub setting: &'a Setting<'a>,
    /// The key within the setting's table, unless it is the setting's own that is unknown.
    pub inner: Option<&'a str>,
    known: Vec<&'static str>,
}

pub fn settings(definitions: &Definitions) -> Vec<Setting<'_>> {
    let mut tables: Vec<(Section, &str, &Table)> = Vec::new();
    for marker in &definitions.markers {
        tables.push((Section::Markers, &marker.name, marker.nextest.as_table()));
    }
    for tier in &definitions.tiers {
        tables.push((Section::Tiers, &tier.name, tier.nextest.as_table()));
    }
    let mut settings = Vec::new();
    for (section, owner, table) in tables {
        settings.extend(table.iter().map(|(key, value)| Setting {
            section,
            owner,
            key,
            value,
        }));
    }
    settings
}

pub fn refuse_reserved(definitions: &Definitions, source: &SourceFile) -> Result<()> {
    match settings(definitions)
        .iter()
        .find(|setting| RESERVED.contains(&setting.key))
    {
        Some(setting) => {
            let message = format!(
                "`{}` is not a nextest setting that can go here",
                setting.key
            );
            let help = "a marker's `filter` and a tier's `select` say which tests they are for";
            Err(source.error(setting.span(source, None), message).help(help))
        }
        None => Ok(()),
    }
}

impl Setting<'_> {
    pub fn unknown_keys(&self) -> Vec<UnknownKey<'_>> {
        let keys = [
            SHARED,
            if self.section == Section::Markers {
                OF_MARKERS
            } else {
                OF_TIERS
            },
        ]
        .concat();
        let Some((_, inner_keys)) = keys.iter().find(|(key, _)| *key == self.key) else {
            let known = keys.iter().map(|(key, _)| *key).collect();
            return vec![UnknownKey {
                setting: self,
                inner: None,
                known,
            }];
        };
        let written = self.value.as_object().into_iter().flat_map(Table::keys);
        written
            .filter(|key| !inner_keys.is_empty() && !inner_keys.contains(&key.as_str()))
            .map(|key| UnknownKey {
                setting: self,
                inner: Some(key),
                known: inner_keys.to_vec(),
            })
            .collect()
    }

    /// Where the setting's key stands in tiers.toml, or else the `inner` key of its table.
    pub fn span(&self, source: &SourceFile, inner: Option<&str>) -> Option<Span> {
        let document = toml_edit::Document::parse(&*source.text).ok()?;
        let section = if self.section == Section::Markers {
            "markers"
        } else {
            "tiers"
        };
        let table = document.get(section)?.get(self.owner)?.get("nextest")?;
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

    pub fn looks_misspelled(&self) -> bool {
        closest_name(self.name(), &self.known).is_some()
    }

    pub fn error(&self, source: &SourceFile) -> Error {
        let message = format!(
            "`{}` is not a nextest setting that can go here",
            self.name()
        );
        source
            .error(self.setting.span(source, self.inner), message)
            .help(did_you_mean(self.name(), self.known.iter().copied()))
    }
}
