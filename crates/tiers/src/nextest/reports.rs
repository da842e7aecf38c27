//! The reports that runs of our profiles leave behind, whoever started them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use tiers_core::{definitions::Tier, id::TestId, inventory::Inventory};

use super::junit::Run;
use crate::{
    error::Result,
    project::{EXPRESSION_PROFILE, Project},
    store::recent,
};

const FAILURES: &str = "failures.json";
/// The report's name where the user has not set one.
pub const FILE_NAME: &str = "junit.xml";

/// Where one of `tier`'s profiles writes its report.
pub fn path(project: &Project, tier: &Tier, profile: &str) -> PathBuf {
    let is_twin = !tier.profiles(false).iter().any(|plain| plain == profile);
    let inherited = project
        .user_profiles(is_twin)
        .into_iter()
        .map(|name| project.nextest.profile(name).settings);
    let name = [tier.nextest.clone()]
        .into_iter()
        .chain(inherited)
        .find_map(|settings| Some(settings.get("junit")?.get("path")?.as_str()?.to_owned()));
    project
        .root
        .join(project.nextest.store_folder())
        .join(profile)
        .join(name.as_deref().unwrap_or(FILE_NAME))
}

#[derive(Default, Serialize, Deserialize)]
struct Failures {
    /// When the newest report that has been taken in was written.
    as_of: Option<SystemTime>,
    tests: BTreeSet<TestId>,
}

/// The tests whose latest verdict is a failure, with `latest` as the newest run. A report holds
/// only what ran, and the next run overwrites it, so failures are carried on in a file of ours.
pub fn failures(
    project: &Project,
    inventory: &Inventory<'_>,
    latest: Option<&Run>,
) -> Result<BTreeSet<TestId>> {
    let mut known: Failures = recent::load(project, FAILURES).unwrap_or_default();
    let expression = project.definitions.tier_for(EXPRESSION_PROFILE, project.expression("all")?);
    let tiers = project.definitions.tiers.iter().chain([&expression]);
    let paths = tiers.flat_map(|tier| {
        tier.profiles(true).into_iter().map(|profile| path(project, tier, &profile))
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
