//! The tests that last failed, from the reports that our profiles leave, whoever ran them.

use std::{collections::BTreeSet, path::Path, time::SystemTime};

use serde::{Deserialize, Serialize};
use tiers_core::{id::TestId, inventory::Inventory};

use crate::{
    error::Result,
    nextest::junit::Run,
    project::{EXPRESSION_PROFILE, Project},
    render::renderer::report_path,
    store::recent,
};

const FAILURES: &str = "failures.json";

#[derive(Default, Serialize, Deserialize)]
struct Failures {
    /// When the newest report that has been taken in was written.
    as_of: Option<SystemTime>,
    tests: BTreeSet<TestId>,
}

/// The tests whose latest verdict is a failure, with `latest` as the newest run. A report holds
/// only what ran, and the next run overwrites it, so failures are carried on in a file of ours.
pub fn update(
    project: &Project,
    inventory: &Inventory<'_>,
    latest: Option<&Run>,
) -> Result<BTreeSet<TestId>> {
    let mut known: Failures = recent::load(project, FAILURES).unwrap_or_default();
    let expression = project.definitions.tier_for(EXPRESSION_PROFILE, project.expression("all")?);
    let tiers = project.definitions.tiers.iter().chain([&expression]);
    let paths = tiers.flat_map(|tier| {
        tier.profiles(true).into_iter().map(|profile| report_path(project, tier, &profile))
    });
    let unread: BTreeSet<_> = paths
        .map(|path| (modified(&path), path))
        .filter(|(written, _)| *written > known.as_of)
        .collect();
    // A killed run can leave half a report.
    let runs: Vec<Run> =
        unread.iter().filter_map(|(_, path)| Run::read(path, inventory).ok()).collect();
    for case in runs.iter().chain(latest).flat_map(|run| &run.cases) {
        _ = if case.failure.is_some() {
            known.tests.insert(case.id.clone())
        } else {
            known.tests.remove(&case.id)
        };
    }
    known.as_of = unread.last().map_or(known.as_of, |(written, _)| *written);
    recent::save(project, FAILURES, &known).map(|()| known.tests)
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}
