//! `timings/<label>.json`: each tier's measurement, then the costs.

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

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    rename_all_fields = "kebab-case",
    expecting = "a label, a tier's measurement, a test's cost or a binary's"
)]
enum Record {
    Test {
        test: TestId,
        #[serde(with = "Seconds")]
        seconds: Duration,
    },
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

/// `ledger` tells which tiers hold which tests, for a file with a merge conflict.
pub fn read(path: &str, text: &str, ledger: &Ledger) -> Result<(String, Timings)> {
    let (mut own_label, mut merged) = (None, Timings::default());
    for side in records::sides::<Vec<Record>>(path, text)? {
        let mut timings = Timings::default();
        for record in side {
            match record {
                Record::Header { label } => own_label = Some(label),
                // A merge can leave two measurements of one tier without any conflict.
                Record::Tier { tier, measurement } => timings.keep_newer(tier, *measurement),
                Record::Test { test, seconds } => _ = timings.costs.tests.insert(test, seconds),
                Record::Binary {
                    binary,
                    measured,
                    others_seconds_each: mean,
                } => {
                    _ = timings
                        .costs
                        .cheap
                        .insert(binary, CheapTests { measured, mean })
                }
            }
        }
        merged = merged.merged(timings, ledger);
    }
    let label =
        own_label.filter(|label| path.ends_with(&format!("/{}", records::file_name(label))));
    Ok((
        label.ok_or_else(|| records::invalid(path, "its label is not its name"))?,
        merged,
    ))
}

pub fn write(label: &str, timings: &Timings) -> Result<String> {
    let tiers = timings
        .tiers
        .iter()
        .map(|(tier, measurement)| Record::Tier {
            tier: tier.clone(),
            measurement: Box::new(measurement.clone()),
        });
    let tests = timings
        .costs
        .tests
        .iter()
        .map(|(test, seconds)| Record::Test {
            test: test.clone(),
            seconds: *seconds,
        });
    let binaries = timings
        .costs
        .cheap
        .iter()
        .map(|(binary, cheap)| Record::Binary {
            binary: binary.clone(),
            measured: cheap.measured,
            others_seconds_each: cheap.mean,
        });
    records::write(
        std::iter::once(Record::Header {
            label: label.to_owned(),
        })
        .chain(tiers)
        .chain(tests)
        .chain(binaries),
    )
}
