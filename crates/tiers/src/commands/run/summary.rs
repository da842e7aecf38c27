//! What `run` says after nextest has spoken.

use std::cmp::Reverse;

use serde_json::json;
use tiers_core::text::time;

use crate::{
    nextest::junit::Case,
    output::{
        Column::{Name, Number},
        Document, Outcome,
    },
};

/// `durations` is how many of the slowest tests to show, with 0 for all.
pub fn outcome(exit: u8, mut cases: Vec<Case>, durations: Option<usize>) -> Outcome {
    cases.sort_by_key(|case| Reverse(case.time));
    let slowest = &cases
        [..durations.map_or(0, |most| if most == 0 { cases.len() } else { most.min(cases.len()) })];
    let mut document = Document::default();
    if !slowest.is_empty() {
        document.heading("Slowest tests").table(
            [Number("Time"), Name("Test")],
            slowest.iter().map(|case| [time(case.time), case.id.to_string()]),
        );
    }
    let failed: Vec<_> =
        cases.iter().filter(|case| case.failure.is_some()).map(|case| &case.id).collect();
    let slowest: Vec<_> = slowest
        .iter()
        .map(|case| json!({ "test": case.id, "seconds": case.time.as_secs_f64() }))
        .collect();
    Outcome::new(
        document,
        json!({ "exit": exit, "ran": cases.len(), "failed": failed, "slowest": slowest }),
    )
    .with_exit(exit)
}
