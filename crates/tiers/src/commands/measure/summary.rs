//! What `measure` prints: the times of the tiers, and quarantine entries for the failed tests.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;
use tiers_core::{
    config::Definitions,
    cost::Measurement,
    id::{TestId, TierName},
    util::text::{count, format_time},
};

use super::{TimedRun, acceptance::Rejection, machine_load};
use crate::{
    formats::{config::Config, definitions::editor::quarantine_entry},
    output::Document,
};

const MAX_FLAKY_SHOWN: usize = 50;
/// How long an offered quarantine entry lasts.
const QUARANTINE_PERIOD: chrono::Days = chrono::Days::new(30);

/// The result of `measure` in JSON.
#[derive(Serialize)]
pub(super) struct MeasureResult {
    measured: Vec<MeasuredTier>,
    /// The tests that failed in any of the rejected runs.
    failed: Vec<TestId>,
}

#[derive(Serialize)]
struct MeasuredTier {
    tier: TierName,
    measurement: Measurement,
    /// The tests that passed only on a retry.
    flaky: BTreeSet<TestId>,
}

impl MeasureResult {
    pub fn new(accepted: Vec<TimedRun<'_>>, rejections: &[Rejection]) -> Self {
        Self {
            measured: accepted.into_iter().map(MeasuredTier::from).collect(),
            failed: failed_tests(rejections).into_keys().cloned().collect(),
        }
    }
}

impl From<TimedRun<'_>> for MeasuredTier {
    fn from(run: TimedRun<'_>) -> Self {
        Self {
            tier: run.tier.name.clone(),
            measurement: run.measurement,
            flaky: run.flaky,
        }
    }
}

/// Gives the time and the flaky tests of each run, and one warning if any ran under load.
pub(super) fn describe_runs(runs: &[TimedRun<'_>]) -> Document {
    let mut document = Document::default();
    for run in runs {
        document.line(time_line(run));
        if !run.flaky.is_empty() {
            let tests = count(run.flaky.len(), "test");
            document
                .line(format!("{tests} flaky, passing only on a retry:"))
                .names(&run.flaky, MAX_FLAKY_SHOWN);
        }
    }

    let under_highest_load = runs
        .iter()
        .map(|run| &run.measurement)
        .filter(|measurement| measurement.was_under_load())
        .max_by(|a, b| a.load().total_cmp(&b.load()));
    if let Some(measurement) = under_highest_load {
        document.line(format!(
            "Warning: this was measured under load: {}. Measure again on an idle machine.",
            machine_load::describe(measurement)
        ));
    }
    document
}

fn time_line(run: &TimedRun<'_>) -> String {
    let measurement = &run.measurement;
    let conditions = &measurement.conditions;
    let mut line = format!(
        "Tier `{}`: {} in {} on {}",
        run.tier.name,
        count(measurement.tests, "test"),
        format_time(measurement.run),
        count(conditions.workers, "thread")
    );
    if let Some(shards) = conditions.shards {
        line += &format!(" (the slowest of {shards} shards)");
    }
    if let Some(budget) = run.tier.budget {
        line += &format!(", against a budget of {}", format_time(budget));
    }
    if !conditions.imported {
        line += &format!(
            "; build {}, list {}",
            format_time(measurement.build),
            format_time(measurement.list)
        );
    }
    line + "."
}

/// Adds a quarantine entry for each failed test, ready to paste into tiers.toml.
pub(super) fn offer_quarantine(
    document: &mut Document,
    config: &Config,
    program: &str,
    rejections: &[Rejection],
) {
    let failed = failed_tests(rejections);
    if failed.is_empty() {
        return;
    }
    let until = chrono::Utc::now().date_naive() + QUARANTINE_PERIOD;
    let entries = failed
        .iter()
        .map(|(id, failure)| quarantine_entry(&id.to_string(), failure, until));

    document.heading(format!(
        "To quarantine {}, paste this into {} in {}:",
        count(failed.len(), "failed test"),
        where_to_paste(&config.definitions),
        config.definitions_file.path
    ));
    document.names(entries, usize::MAX);
    document.line(format!(
        "If different tests fail on each run, they may be writing the same files, which \
         `{program} audit` shows."
    ));
}

/// Names the list that should take the entries. Of the markers that have `excuses`, it prefers the
/// one called `quarantine`, and else takes the first.
fn where_to_paste(definitions: &Definitions) -> String {
    let marker = definitions
        .markers
        .iter()
        .filter(|marker| marker.excuses)
        .find_or_first(|marker| *marker.name == *"quarantine");
    match marker {
        Some(marker) => format!("`tests` of `[markers.{}]`", marker.name),
        None => {
            "`tests` of a marker that has `excuses = true` and that the tiers leave out".to_owned()
        }
    }
}

/// Each failed test once, with nextest's word for its failure.
fn failed_tests(rejections: &[Rejection]) -> BTreeMap<&TestId, &String> {
    rejections
        .iter()
        .flat_map(|rejection| &rejection.failed_tests)
        .collect()
}
