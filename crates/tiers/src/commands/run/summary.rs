//! What `run` says after nextest has spoken.

use std::cmp::Reverse;

use serde::Serialize;
use tiers_core::{
    id::TestId,
    util::text::{count, format_time},
};

use super::runner::Ran;
use crate::output::{
    Column::{Name, Number},
    Document, Outcome,
};

const SHOWN_OF_MISSING: usize = 20;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RunResult {
    /// nextest's exit code.
    exit: u8,
    /// How many tests ran.
    ran: usize,
    failed: Vec<TestId>,
    /// As many of the slowest tests as were asked for.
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

/// `durations` is how many of the slowest tests to show, with 0 for all.
pub fn outcome(ran: Ran, durations: Option<usize>) -> Outcome {
    let Ran {
        exit,
        mut cases,
        missing,
    } = ran;
    cases.sort_by_key(|case| Reverse(case.time));
    let slowest = match durations {
        None => &[],
        Some(0) => &cases[..],
        Some(most) => &cases[..most.min(cases.len())],
    };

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
            .names(&missing, SHOWN_OF_MISSING)
            .line("If that is intended, record it with `ledger-update`.");
    }

    let failed = cases.iter().filter(|case| case.failure.is_some());
    let result = RunResult {
        exit,
        ran: cases.len(),
        failed: failed.map(|case| case.id.clone()).collect(),
        slowest: slowest
            .iter()
            .map(|case| TestTime {
                test: case.id.clone(),
                seconds: case.time.as_secs_f64(),
            })
            .collect(),
        missing,
    };
    Outcome::new(document, result).with_exit(exit)
}
