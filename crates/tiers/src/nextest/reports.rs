//! The reports that runs of our profiles leave behind, whoever started them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use tiers_core::{definitions::Tier, id::TestId, inventory::Inventory};

use super::junit::Run;
use crate::{
    error::{Error, Result},
    output::progress,
    project::{EXPRESSION_PROFILE, Project},
};

/// The report's name where the user has not set one.
pub const FILE_NAME: &str = "junit.xml";

/// Where one of `tier`'s profiles writes its report.
pub fn path(project: &Project, tier: &Tier, profile: &str) -> PathBuf {
    let is_twin = !tier.profiles(false).iter().any(|plain| plain == profile);
    let ci = project
        .definitions
        .settings
        .ci_profile
        .iter()
        .filter(|_| is_twin)
        .map(|(name, _)| name.as_str());
    let inherited = ci.chain(["default"]).map(|name| project.nextest.profile(name).settings);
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

/// The tests whose latest verdict, in any of the reports, is a failure.
pub fn last_failures(project: &Project, inventory: &Inventory<'_>) -> Result<BTreeSet<TestId>> {
    let expression = project.definitions.tier_for(EXPRESSION_PROFILE, project.expression("all")?);
    let tiers = project.definitions.tiers.iter().chain([&expression]);
    let paths = tiers
        .flat_map(|tier| {
            tier.profiles(true).into_iter().map(|profile| path(project, tier, &profile))
        })
        .filter(|path| path.is_file());
    // A killed run can leave half a report.
    let mut runs: Vec<Run> = paths
        .filter_map(|path| {
            Run::read(&path, inventory).inspect_err(|error| progress("Skipping", error)).ok()
        })
        .collect();
    if runs.is_empty() {
        return Err(
            Error::new("no earlier run has left a report").help("run a tier first".to_owned())
        );
    }
    runs.sort_by_key(|run| run.started);
    let verdicts: BTreeMap<TestId, bool> = runs
        .into_iter()
        .flat_map(|run| run.cases)
        .map(|case| (case.id, case.failure.is_some()))
        .collect();
    Ok(verdicts.into_iter().filter(|(_, failed)| *failed).map(|(id, _)| id).collect())
}
