//! Reads and writes `tests/<binary>.json`, which has the binary's id and then a row for each test.
//!
//! `docs/ledger.md` explains the keys of a row.

use std::{collections::BTreeMap, iter};

use serde::{Deserialize, Serialize};
use tiers_core::{
    id::{BinaryId, MarkerName, Platform, TestId},
    ledger::{Mark, Presence, Row, Site, Sites, TestState},
    util::serialization::is_default,
};

use super::records;
use crate::error::Result;

/// One line of the file. The first has only `binary`, and each of the others has `test`.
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

/// The rows of one file. If it has a merge conflict, they are those of both sides, so a test can
/// appear twice until [`sort_and_merge`] has run.
pub fn read(path: &str, text: &str) -> Result<Vec<(TestId, Row)>> {
    let mut rows = Vec::new();
    for side in records::parse_sides::<Vec<Record>>(path, text)? {
        let mut side = side.into_iter();
        let Some(binary) = side.next().and_then(|header| header.binary) else {
            return Err(records::invalid(
                path,
                "its first record does not name a binary",
            ));
        };
        for record in side {
            let Some(name) = &record.test else {
                return Err(records::invalid(path, "a row does not name a test"));
            };
            let id = TestId::new(&binary, name);
            rows.push((id, record.into_row()));
        }
    }
    Ok(rows)
}

pub fn write(binary: &BinaryId, rows: &[(TestId, Row)]) -> Result<String> {
    let header = Record {
        binary: Some(binary.clone()),
        ..Record::default()
    };
    let tests = rows.iter().map(|(id, row)| Record::from_row(id, row));
    records::write(iter::once(header).chain(tests))
}

impl Record {
    fn from_row(id: &TestId, row: &Row) -> Self {
        Self {
            binary: None,
            test: Some(id.name.to_string()),
            markers: row.markers.clone(),
            marked_only_on: row.marked_only_on.clone(),
            marks: row.marks.clone(),
            ignored: row.presence.usual == TestState::Ignored,
            not_built_on: exception_sites(&row.presence, TestState::NotBuilt),
            ignored_on: exception_sites(&row.presence, TestState::Ignored),
            runs_on: exception_sites(&row.presence, TestState::Runs),
            filtered_on: row.filtered_on.clone(),
        }
    }

    fn into_row(self) -> Row {
        let usual = if self.ignored {
            TestState::Ignored
        } else {
            TestState::Runs
        };

        let mut exceptions = Vec::new();
        for (sites, state) in [
            (self.not_built_on, TestState::NotBuilt),
            (self.ignored_on, TestState::Ignored),
            (self.runs_on, TestState::Runs),
        ] {
            exceptions.extend(sites.into_iter().map(|site| (site, state)));
        }
        exceptions.sort();

        Row {
            markers: self.markers,
            marked_only_on: self.marked_only_on,
            marks: self.marks,
            presence: Presence { usual, exceptions },
            filtered_on: self.filtered_on,
        }
    }
}

/// The sites at which the test has `state` as an exception to its usual one.
fn exception_sites(presence: &Presence, state: TestState) -> Vec<Site> {
    presence
        .exceptions
        .iter()
        .filter(|(_, state_at_site)| *state_at_site == state)
        .map(|(site, _)| site.clone())
        .collect()
}

/// Sorts rows by id. Where a merge has left two rows for one test, the first one stays, and takes
/// over what the second says about particular platforms and builds.
pub fn sort_and_merge(rows: &mut Vec<(TestId, Row)>) {
    rows.sort_by(|(left, _), (right, _)| left.cmp(right));
    // `dedup_by` passes the later of two neighbours first, and removes that one.
    rows.dedup_by(|(id, row), (kept_id, kept_row)| {
        let is_duplicate = id == kept_id;
        if is_duplicate {
            move_site_details(row, kept_row);
        }
        is_duplicate
    });
}

/// Moves to `kept` the exceptions of `duplicate`, and those of its marks that hold only in places.
///
/// The next update works out the rest of a row again, but these may come from a platform that
/// cannot be listed here. If one branch noted that a test is not built on Windows, and the other
/// that it is ignored on macOS, then both notes must survive a merge that is made on Linux.
fn move_site_details(duplicate: &mut Row, kept: &mut Row) {
    let exceptions = &mut kept.presence.exceptions;
    exceptions.append(&mut duplicate.presence.exceptions);
    exceptions.sort();
    exceptions.dedup_by(|(site, _), (kept_site, _)| site == kept_site);

    for mark in duplicate.marks.drain(..) {
        if !mark.only_on.is_everywhere() {
            kept.marks.push(mark);
        }
    }
    kept.marks.sort();
    kept.marks.dedup();
}
