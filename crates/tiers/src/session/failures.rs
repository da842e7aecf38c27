//! The tests that last failed, from the reports that our profiles leave, whoever ran them.
//!
//! A report holds only what ran, and the next run overwrites it, so failures are carried on in a
//! file of ours. Each build has its own: a test may pass with one set of features and not another.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use tiers_core::{
    config::{Tier, nextest::NextestConfig},
    id::TestId,
    inventory::Inventory,
    plan::{nextest_flags::Role, request::RunRequest},
    render::junit_report_path,
    workspace::Build,
};

use crate::{
    error::Result,
    formats::junit::Run,
    sys::{files::Stamp, paths::Paths, state},
};

const FILE: &str = "failures.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Failures {
    /// The reports that have been taken in. Any other stamp is a new report, whatever its date.
    reports: BTreeMap<PathBuf, Stamp>,
    /// By the flags of a build: each test, with the start of the run in which it failed.
    builds: BTreeMap<String, BTreeMap<TestId, DateTime<Utc>>>,
}

impl Failures {
    /// The failures that were saved, and those in the reports that have been written since.
    pub fn load(paths: &Paths, nextest: &NextestConfig, inventory: &Inventory<'_>) -> Self {
        let mut failures: Self = state::load(paths, FILE).unwrap_or_default();
        let tiers = &inventory.definitions.tiers;
        let mut new_runs: Vec<(&Tier, Run)> = Vec::new();
        for tier in tiers {
            for profile in tier.profiles_with_ci_variants() {
                let path = paths.root.as_std_path().join(junit_report_path(
                    inventory.definitions,
                    nextest,
                    tier,
                    &profile,
                ));
                // A killed run can leave half a report.
                let Some(run) = failures
                    .note_report(&path)
                    .then(|| Run::read(&path, inventory).ok())
                    .flatten()
                else {
                    continue;
                };
                // With an absolute `junit.path`, all profiles write the same file.
                let named = tiers.iter().find(|tier| tier.has_profile(&run.name));
                new_runs.push((named.unwrap_or(tier), run));
            }
        }
        new_runs.sort_by_key(|(_, run)| run.started);
        for (tier, run) in new_runs {
            failures.take_in(build_key(&tier.build, &[]), &run, run.started);
        }
        failures
    }

    pub fn save(&self, paths: &Paths) -> Result<()> {
        state::save(paths, FILE, self)
    }

    /// Notes the report at `path` as taken in. True if it is new.
    pub fn note_report(&mut self, path: &Path) -> bool {
        let Ok(stamp) = Stamp::of(path) else {
            return false;
        };
        self.reports.insert(path.to_owned(), stamp) != Some(stamp)
    }

    /// Takes in a run that has just ended, and so is the latest whatever the clock says.
    pub fn take_in_own_run(&mut self, request: &RunRequest, run: &Run) {
        self.take_in(request_key(request), run, DateTime::<Utc>::MAX_UTC);
    }

    /// A pass in `run` clears only the failures from up to `clears_until`.
    fn take_in(&mut self, build: String, run: &Run, clears_until: DateTime<Utc>) {
        let failed = self.builds.entry(build).or_default();
        for case in &run.cases {
            if failed
                .get(&case.id)
                .is_some_and(|since| *since <= clears_until)
            {
                failed.remove(&case.id);
            }
        }
        // Failures go last: a stress run holds a test many times, and one failure is enough.
        for case in run.cases.iter().filter(|case| case.failure.is_some()) {
            failed.insert(case.id.clone(), run.started);
        }
    }

    /// The tests that last failed in the build of `request`.
    pub fn of(&self, request: &RunRequest) -> BTreeSet<TestId> {
        self.builds
            .get(&request_key(request))
            .into_iter()
            .flat_map(BTreeMap::keys)
            .cloned()
            .collect()
    }

    /// Forgets the tests that the build of `request` no longer has.
    pub fn forget(&mut self, request: &RunRequest, is_gone: impl Fn(&TestId) -> bool) {
        self.builds
            .entry(request_key(request))
            .or_default()
            .retain(|test, _| !is_gone(test));
    }
}

fn request_key(request: &RunRequest) -> String {
    build_key(
        &request.tier.build,
        &request.flags.arguments_with(&[Role::Compile]),
    )
}

/// Builds that differ only in their choice of targets compile each test alike.
fn build_key(build: &Build, more_flags: &[String]) -> String {
    [&build.cargo_flags(), more_flags].concat().join(" ")
}
