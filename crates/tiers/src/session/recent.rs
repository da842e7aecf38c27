//! What the last runs left in the target folder. The guard's verdict depends on none of it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tiers_core::{
    check::audit::Audit,
    cost::{Costs, TestTimes, Timings},
    id::TestId,
};

use crate::{
    error::{Context, Result},
    formats::ledger::records::file_name,
    session::project::Project,
    sys::{files, files::WRITTEN_BY_TOOLS, temp},
};

#[derive(Serialize, Deserialize)]
struct ExactTimes {
    /// The newest measurement in the ledger when these were saved.
    as_of: Option<DateTime<Utc>>,
    milliseconds: Vec<(TestId, u64)>,
}

pub fn load<T: DeserializeOwned>(project: &Project, name: &str) -> Option<T> {
    serde_json::from_str(&files::read(&project.state_folder().join(name), WRITTEN_BY_TOOLS).ok()??)
        .ok()
}

pub fn save(project: &Project, name: &str, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).context(format_args!("cannot write {name}"))?;
    temp::replace(&project.state_folder().join(name), &json)
}

/// Every test's own time, unless the ledger has since taken measurements from elsewhere.
pub fn exact_times(project: &Project, label: &str, recorded: &Timings) -> TestTimes {
    let saved = load::<ExactTimes>(project, &format!("times-{}", file_name(label)))
        .filter(|saved| saved.as_of == recorded.newest());
    saved
        .into_iter()
        .flat_map(|saved| saved.milliseconds)
        .map(|(id, ms)| (id, Duration::from_millis(ms)))
        .collect()
}

/// The ledger's costs, sharpened by those.
pub fn best_costs(project: &Project, label: &str, recorded: &Timings) -> Costs {
    recorded
        .costs
        .with_exact_times(exact_times(project, label, recorded))
}

pub fn save_exact_times(
    project: &Project,
    label: &str,
    recorded: &Timings,
    times: &TestTimes,
) -> Result<()> {
    let milliseconds = times
        .iter()
        .map(|(id, time)| (id.clone(), time.as_millis() as u64))
        .collect();
    save(
        project,
        &format!("times-{}", file_name(label)),
        &ExactTimes {
            as_of: recorded.newest(),
            milliseconds,
        },
    )
}

pub fn audit(project: &Project) -> Option<Audit> {
    load(project, "audit.json")
}

pub fn save_audit(project: &Project, audit: &Audit) -> Result<()> {
    save(project, "audit.json", audit)
}
