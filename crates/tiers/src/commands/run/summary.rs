//! What `run` says after nextest has spoken.

use std::cmp::Reverse;

use serde_json::json;
use tiers_core::util::text::{count, format_time};

use super::launch::Ran;
use crate::output::{
    Column::{Name, Number},
    Document, Outcome,
};

const SHOWN_OF_MISSING: usize = 20;

/// `durations` is how many of the slowest tests to show, with 0 for all.
pub fn outcome(
    Ran {
        exit,
        mut cases,
        missing,
    }: Ran,
    durations: Option<usize>,
) -> Outcome {
    cases.sort_by_key(|case| Reverse(case.time));
    let slowest = &cases[..durations.map_or(0, |most| {
        if most == 0 {
            cases.len()
        } else {
            most.min(cases.len())
        }
    })];
    let mut document = Document::default();
    if !slowest.is_empty() {
        document.heading("Slowest tests").table(
            [Number("Time"), Name("Test")],
            slowest
                .iter()
                .map(|case| [format_time(case.time), case.id.to_string()]),
        );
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
    let failed: Vec<_> = cases
        .iter()
        .filter(|case| case.failure.is_some())
        .map(|case| &case.id)
        .collect();
    let slowest: Vec<_> = slowest
        .iter()
        .map(|case| json!({ "test": case.id, "seconds": case.time.as_secs_f64() }))
        .collect();
    let mut data =
        json!({ "exit": exit, "ran": cases.len(), "failed": failed, "slowest": slowest });
    if !missing.is_empty() {
        data["missing"] = json!(missing);
    }
    Outcome::new(document, data).with_exit(exit)
}
