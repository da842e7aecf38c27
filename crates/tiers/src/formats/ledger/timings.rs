//! Reads and writes `timings/<label>.json`, which has the label, then each tier's measurement, and
//! then the costs of tests.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tiers_core::{
    cost::{CheapTests, Measurement, Timings},
    id::{BinaryId, TestId, TierName},
    ledger::Ledger,
    util::serialization::Seconds,
};

use super::records;
use crate::error::Result;

/// One line of the file.
#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    rename_all_fields = "kebab-case",
    expecting = "a label, a tier's measurement, a test's cost or a binary's"
)]
enum Record {
    /// A test that is slow enough to have a cost of its own.
    Test {
        test: TestId,
        #[serde(with = "Seconds")]
        seconds: Duration,
    },
    /// The cost that the other tests of a binary share. See [`CheapTests`].
    Binary {
        binary: BinaryId,
        measured: usize,
        #[serde(with = "Seconds")]
        others_seconds_each: Duration,
    },
    Tier {
        tier: TierName,
        #[serde(flatten)]
        measurement: Box<Measurement>,
    },
    Header {
        label: String,
    },
}

/// The file's label and its timings. The two sides of a merge conflict are merged, for which
/// `ledger` tells which tiers hold which tests.
pub fn read(path: &str, text: &str, ledger: &Ledger) -> Result<(String, Timings)> {
    let mut label = None;
    let mut merged = Timings::default();
    for side_records in records::parse_sides::<Vec<Record>>(path, text)? {
        let side = Side::from_records(side_records);
        label = side.label.or(label);
        merged = merged.merged(side.timings, ledger);
    }

    match label {
        Some(label) if path.ends_with(&format!("/{}", records::file_name(&label))) => {
            Ok((label, merged))
        }
        _ => Err(records::invalid(
            path,
            "the label in it does not match the file's name",
        )),
    }
}

/// What a file holds, or one side of a file with a merge conflict.
struct Side {
    label: Option<String>,
    timings: Timings,
}

impl Side {
    fn from_records(side_records: Vec<Record>) -> Self {
        let mut label = None;
        let mut timings = Timings::default();
        for record in side_records {
            match record {
                Record::Header { label: written } => label = Some(written),
                // A merge can leave two measurements of one tier without any conflict.
                Record::Tier { tier, measurement } => timings.keep_newer(tier, *measurement),
                Record::Test { test, seconds } => {
                    timings.costs.tests.insert(test, seconds);
                }
                Record::Binary {
                    binary,
                    measured,
                    others_seconds_each: mean,
                } => {
                    let cheap_tests = CheapTests { measured, mean };
                    timings.costs.cheap.insert(binary, cheap_tests);
                }
            }
        }
        Self { label, timings }
    }
}

/// The text of the timings file for `label`.
pub fn write(label: &str, timings: &Timings) -> Result<String> {
    let mut lines = vec![Record::Header {
        label: label.to_owned(),
    }];
    for (tier, measurement) in &timings.tiers {
        lines.push(Record::Tier {
            tier: tier.clone(),
            measurement: Box::new(measurement.clone()),
        });
    }
    for (test, &seconds) in &timings.costs.tests {
        lines.push(Record::Test {
            test: test.clone(),
            seconds,
        });
    }
    for (binary, cheap_tests) in &timings.costs.cheap {
        lines.push(Record::Binary {
            binary: binary.clone(),
            measured: cheap_tests.measured,
            others_seconds_each: cheap_tests.mean,
        });
    }
    records::write(lines)
}
