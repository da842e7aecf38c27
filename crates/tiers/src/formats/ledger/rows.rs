//! `tests/<binary>.json`: the binary's id, then one row a test.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tiers_core::{
    id::{BinaryId, MarkerName, Platform, TestId},
    ledger::{Mark, Presence, Row, Site, Sites, TestState},
    util::serialization::is_default,
};

use super::records;
use crate::error::Result;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
struct Record {
    #[serde(skip_serializing_if = "is_default")]
    binary: Option<BinaryId>,
    #[serde(skip_serializing_if = "is_default")]
    test: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    markers: Vec<MarkerName>,
    #[serde(skip_serializing_if = "is_default")]
    marked_only_on: BTreeMap<MarkerName, Sites>,
    #[serde(skip_serializing_if = "is_default")]
    marks: Vec<Mark>,
    #[serde(skip_serializing_if = "is_default")]
    ignored: bool,
    #[serde(skip_serializing_if = "is_default")]
    not_built_on: Vec<Site>,
    #[serde(skip_serializing_if = "is_default")]
    ignored_on: Vec<Site>,
    #[serde(skip_serializing_if = "is_default")]
    runs_on: Vec<Site>,
    #[serde(skip_serializing_if = "is_default")]
    filtered_on: Vec<Platform>,
}

/// The rows of one file. A conflict gives those of both sides.
pub fn read(path: &str, text: &str) -> Result<Vec<(TestId, Row)>> {
    let malformed = |fault| records::invalid(path, fault);
    let mut rows = Vec::new();
    for side in records::sides::<Vec<Record>>(path, text)? {
        let mut side = side.into_iter();
        let binary = side
            .next()
            .and_then(|header| header.binary)
            .ok_or_else(|| malformed("its first record names no binary"))?;
        for record in side {
            let id = TestId::new(
                &binary,
                &record
                    .test
                    .ok_or_else(|| malformed("a row names no test"))?,
            );
            let sites = [
                (record.not_built_on, TestState::NotBuilt),
                (record.ignored_on, TestState::Ignored),
                (record.runs_on, TestState::Runs),
            ];
            let mut exceptions: Vec<_> = sites
                .into_iter()
                .flat_map(|(sites, state)| sites.into_iter().map(move |site| (site, state)))
                .collect();
            exceptions.sort();
            let presence = Presence {
                usual: if record.ignored {
                    TestState::Ignored
                } else {
                    TestState::Runs
                },
                exceptions,
            };
            let Record {
                markers,
                marked_only_on,
                marks,
                filtered_on,
                ..
            } = record;
            rows.push((
                id,
                Row {
                    markers,
                    marked_only_on,
                    marks,
                    presence,
                    filtered_on,
                },
            ));
        }
    }
    Ok(rows)
}

pub fn write(binary: &BinaryId, rows: &[(TestId, Row)]) -> Result<String> {
    let record = |(id, row): &(TestId, Row)| {
        let sites = |wanted| {
            row.presence
                .exceptions
                .iter()
                .filter(|(_, state)| *state == wanted)
                .map(|(site, _)| site.clone())
                .collect()
        };
        Record {
            binary: None,
            test: Some(id.name.to_string()),
            markers: row.markers.clone(),
            marked_only_on: row.marked_only_on.clone(),
            marks: row.marks.clone(),
            ignored: row.presence.usual == TestState::Ignored,
            not_built_on: sites(TestState::NotBuilt),
            ignored_on: sites(TestState::Ignored),
            runs_on: sites(TestState::Runs),
            filtered_on: row.filtered_on.clone(),
        }
    };
    records::write(
        std::iter::once(Record {
            binary: Some(binary.clone()),
            ..Record::default()
        })
        .chain(rows.iter().map(record)),
    )
}

/// Sorts rows. Where a merge left two for one test, the notes of both are kept: they may come
/// from platforms that cannot be listed here.
pub fn sort_and_merge(rows: &mut Vec<(TestId, Row)>) {
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    rows.dedup_by(|(id, row), (kept_id, kept)| {
        if id == kept_id {
            let notes = &mut kept.presence.exceptions;
            notes.append(&mut row.presence.exceptions);
            notes.sort();
            notes.dedup_by(|a, b| a.0 == b.0);
            kept.marks.extend(
                row.marks
                    .drain(..)
                    .filter(|mark| !mark.only_on.is_everywhere()),
            );
            kept.marks.sort();
            kept.marks.dedup();
        }
        id == kept_id
    });
}
