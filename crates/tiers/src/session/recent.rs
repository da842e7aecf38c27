//! What the last runs left in the target folder. The guard's verdict depends on none of it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tiers_core::{
    check::audit::Audit,
    cost::{Costs, TestTimes, Timings},
    id::TestId,
};

use crate::{
    error::Result,
    formats::ledger::records::file_name,
    sys::{paths::Paths, state},
};

#[derive(Serialize, Deserialize)]
struct ExactTimes {
    /// The newest measurement in the ledger when these were saved.
    as_of: Option<DateTime<Utc>>,
    milliseconds: Vec<(TestId, u64)>,
}

/// Every test's own time, unless the ledger has since taken measurements from elsewhere.
pub fn exact_times(paths: &Paths, label: &str, recorded: &Timings) -> TestTimes {
    let saved = state::load::<ExactTimes>(paths, &format!("times-{}", file_name(label)))
        .filter(|saved| saved.as_of == recorded.newest());
    saved
        .into_iter()
        .flat_map(|saved| saved.milliseconds)
        .map(|(id, ms)| (id, Duration::from_millis(ms)))
        .collect()
}

/// The ledger's costs, sharpened by those.
pub fn best_costs(paths: &Paths, label: &str, recorded: &Timings) -> Costs {
    recorded
        .costs
        .with_exact_times(exact_times(paths, label, recorded))
}

pub fn save_exact_times(
    paths: &Paths,
    label: &str,
    recorded: &Timings,
    times: &TestTimes,
) -> Result<()> {
    let milliseconds = times
        .iter()
        .map(|(id, time)| (id.clone(), time.as_millis() as u64))
        .collect();
    state::save(
        paths,
        &format!("times-{}", file_name(label)),
        &ExactTimes {
            as_of: recorded.newest(),
            milliseconds,
        },
    )
}

pub fn audit(paths: &Paths) -> Option<Audit> {
    state::load(paths, "audit.json")
}

pub fn save_audit(paths: &Paths, audit: &Audit) -> Result<()> {
    state::save(paths, "audit.json", audit)
}
