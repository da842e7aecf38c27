//! What `run` prints after nextest's own output: the slowest tests, and the missing ones.

use std::cmp::Reverse;

use serde::Serialize;
use tiers_core::{
    id::TestId,
    util::text::{count, format_time},
};

use super::runner::TestResults;
use crate::{
    formats::junit::Case,
    output::{
        Column::{Name, Number},
        Document, Outcome,
    },
};

const MAX_MISSING_SHOWN: usize = 20;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RunResult {
    /// nextest's exit code, or cargo's if the doctests failed.
    exit: u8,
    /// How many tests ran, not counting doctests.
    ran: usize,
    /// The tests that failed, slowest first.
    failed: Vec<TestId>,
    /// The slowest tests, as many as `--durations` asked for.
    slowest: Vec<TestTime>,
    /// The tests that the ledger expects, and that did not run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing: Vec<TestId>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct TestTime {
    test: TestId,
    seconds: f64,
}

impl From<&Case> for TestTime {
    fn from(case: &Case) -> Self {
        Self {
            test: case.id.clone(),
            seconds: case.time.as_secs_f64(),
        }
    }
}

/// `durations` is how many of the slowest tests to show, with 0 for all.
pub fn outcome(results: TestResults, durations: Option<usize>) -> Outcome {
    let TestResults {
        exit,
        mut cases,
        missing,
    } = results;
    cases.sort_by_key(|case| Reverse(case.time));
    let slowest = match durations {
        None => &[],
        Some(0) => &cases[..],
        Some(limit) => &cases[..limit.min(cases.len())],
    };

    let document = describe(slowest, &missing);
    let failed = cases.iter().filter(|case| case.failure.is_some());
    let result = RunResult {
        exit,
        ran: cases.len(),
        failed: failed.map(|case| case.id.clone()).collect(),
        slowest: slowest.iter().map(TestTime::from).collect(),
        missing,
    };
    Outcome::new(document, result).with_exit(exit)
}

fn describe(slowest: &[Case], missing: &[TestId]) -> Document {
    let mut document = Document::default();
    if !slowest.is_empty() {
        let rows = slowest
            .iter()
            .map(|case| [format_time(case.time), case.id.to_string()]);
        document
            .heading("Slowest tests")
            .table([Number("Time"), Name("Test")], rows);
    }
    if !missing.is_empty() {
        document
            .heading(format!(
                "Warning: {} that the ledger expects did not run:",
                count(missing.len(), "test")
            ))
            .names(missing, MAX_MISSING_SHOWN)
            .line("If that is intended, record it with `ledger-update`.");
    }
    document
}
