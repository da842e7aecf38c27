//! Keeps the results of recent runs that are too detailed for the ledger.
//!
//! They are files in the [state folder](Paths::state_folder), usually `target/tiers`, so they are
//! not committed and `cargo clean` removes them. The guard's verdict depends on none of them.
//!
//! | File | Holds | Written by | Read by |
//! |---|---|---|---|
//! | `times-LABEL` | The exact time of every test. The ledger has only coarse costs | `measure` | `measure`, `explain`, `report` |
//! | `audit.json` | What each test did when it was last observed | `audit` | `audit`, `explain`, `report`, `suggest` |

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

const AUDIT_FILE: &str = "audit.json";

/// The contents of `times-LABEL`.
#[derive(Serialize, Deserialize)]
struct ExactTimes {
    /// The date of the newest measurement in the ledger when these were saved.
    as_of: Option<DateTime<Utc>>,
    milliseconds: Vec<(TestId, u64)>,
}

fn times_file(label: &str) -> String {
    format!("times-{}", file_name(label))
}

/// The exact time of each test that was measured in this checkout. There are none if `recorded`,
/// the ledger's timings for `label`, has since got measurements from elsewhere, as by a `git pull`.
pub fn exact_times(paths: &Paths, label: &str, recorded: &Timings) -> TestTimes {
    let Some(saved) = state::load::<ExactTimes>(paths, &times_file(label)) else {
        return TestTimes::new();
    };
    if saved.as_of != recorded.newest() {
        return TestTimes::new();
    }
    saved
        .milliseconds
        .into_iter()
        .map(|(id, milliseconds)| (id, Duration::from_millis(milliseconds)))
        .collect()
}

/// The ledger's costs, with the [`exact_times`] in their place where we have those.
pub fn best_costs(paths: &Paths, label: &str, recorded: &Timings) -> Costs {
    let exact = exact_times(paths, label, recorded);
    recorded.costs.with_exact_times(exact)
}

/// `recorded` must already include the measurement that `times` come from.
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
    let exact_times = ExactTimes {
        as_of: recorded.newest(),
        milliseconds,
    };
    state::save(paths, &times_file(label), &exact_times)
}

/// The observations of earlier audits. `None` if there has been no audit in this checkout.
pub fn load_audit(paths: &Paths) -> Option<Audit> {
    state::load(paths, AUDIT_FILE)
}

pub fn save_audit(paths: &Paths, audit: &Audit) -> Result<()> {
    state::save(paths, AUDIT_FILE, audit)
}
