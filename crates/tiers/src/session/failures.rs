//! Remembers which tests last failed, for `run --last-failed`.
//!
//! Each of our profiles makes nextest write a JUnit report, usually under `target/nextest/PROFILE`.
//! So we also learn of the failures in a run that we did not start, such as that of a recipe.
//!
//! A report holds only the tests that ran, and the next run overwrites it. The failures are
//! therefore copied to `failures.json` in the [state folder](Paths::state_folder), usually
//! `target/tiers`, and stay there until the test passes or is gone. They are kept apart for each
//! build, since a test may pass with one set of features and fail with another.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};
use itertools::Itertools;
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
    formats::junit::JunitReport,
    sys::{files::Stamp, paths::Paths, state},
};

const STATE_FILE: &str = "failures.json";

/// The contents of `failures.json`.
#[derive(Default, Serialize, Deserialize)]
pub struct Failures {
    /// The version of each report that has been read. Any other is new, whatever its date.
    reports: BTreeMap<PathBuf, Stamp>,
    /// The failed tests of each build, by its [`build_key`].
    builds: BTreeMap<String, FailedTests>,
}

/// Each failed test, with the start of the run in which it failed.
type FailedTests = BTreeMap<TestId, DateTime<Utc>>;

impl Failures {
    /// The failures that were saved, updated from the reports that have been written since.
    pub fn load(paths: &Paths, nextest: &NextestConfig, inventory: &Inventory<'_>) -> Self {
        let mut failures: Self = state::load(paths, STATE_FILE).unwrap_or_default();
        let mut new_runs = failures.read_new_reports(paths, nextest, inventory);
        new_runs.sort_by_key(|(_, run)| run.started);
        for (tier, run) in new_runs {
            failures.add_run(build_key(&tier.build, &[]), &run, run.started);
        }
        failures
    }

    /// The runs in the reports that we have not read before, each with the tier that was run.
    fn read_new_reports<'a>(
        &mut self,
        paths: &Paths,
        nextest: &NextestConfig,
        inventory: &Inventory<'a>,
    ) -> Vec<(&'a Tier, JunitReport)> {
        let tiers = &inventory.definitions.tiers;
        let mut runs = Vec::new();
        for tier in tiers {
            for profile in tier.profiles_with_ci_variants() {
                let report = junit_report_path(inventory.definitions, nextest, tier, &profile);
                let path = paths.root.as_std_path().join(report);
                let is_new = self.mark_report_read(&path);
                if !is_new {
                    continue;
                }
                // A killed run can leave half a report.
                let Ok(run) = JunitReport::read(&path, inventory) else {
                    continue;
                };
                // With an absolute `junit.path`, all profiles write the same file. So the name in
                // the report is a better guide to the tier than its path is.
                let named_tier = tiers.iter().find(|tier| tier.has_profile(&run.name));
                runs.push((named_tier.unwrap_or(tier), run));
            }
        }
        runs
    }

    pub fn save(&self, paths: &Paths) -> Result<()> {
        state::save(paths, STATE_FILE, self)
    }

    /// Marks the report at `path` as read. Returns true if it exists and had not been read before.
    pub fn mark_report_read(&mut self, path: &Path) -> bool {
        let Ok(stamp) = Stamp::of(path) else {
            return false;
        };
        let previous = self.reports.insert(path.to_owned(), stamp);
        previous != Some(stamp)
    }

    /// Adds a run that this command has just made, which is the latest whatever the clock says.
    pub fn add_finished_run(&mut self, request: &RunRequest, run: &JunitReport) {
        self.add_run(request_key(request), run, DateTime::<Utc>::MAX_UTC);
    }

    /// Adds the failures of `run`, and clears those of the tests that passed in it. A failure from
    /// after `clears_until` stays, so that a pass in an old report cannot hide a newer failure.
    fn add_run(&mut self, build_key: String, run: &JunitReport, clears_until: DateTime<Utc>) {
        let failed = self.builds.entry(build_key).or_default();
        for case in &run.cases {
            if let Some(&failed_at) = failed.get(&case.id)
                && failed_at <= clears_until
            {
                failed.remove(&case.id);
            }
        }
        // Failures go last: a stress run holds a test many times, and one failure is enough.
        for case in &run.cases {
            if case.failure.is_some() {
                failed.insert(case.id.clone(), run.started);
            }
        }
    }

    /// The tests that last failed in the build of `request`.
    pub fn failed_tests(&self, request: &RunRequest) -> BTreeSet<TestId> {
        match self.builds.get(&request_key(request)) {
            Some(failed) => failed.keys().cloned().collect(),
            None => BTreeSet::new(),
        }
    }

    /// Forgets the tests that the build of `request` no longer has.
    pub fn forget(&mut self, request: &RunRequest, is_gone: impl Fn(&TestId) -> bool) {
        let failed = self.builds.entry(request_key(request)).or_default();
        failed.retain(|test, _| !is_gone(test));
    }
}

/// The [`build_key`] of a run, which includes the user's flags that change what is compiled.
fn request_key(request: &RunRequest) -> String {
    let compile_flags = request.flags.arguments_with(&[Role::Compile]);
    build_key(&request.tier.build, &compile_flags)
}

/// Identifies a build by its variables and cargo flags. Flags that choose targets are left out,
/// since builds that differ only in those compile each test alike.
fn build_key(build: &Build, extra_flags: &[String]) -> String {
    let variables = build
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let flags = build
        .cargo_flags()
        .into_iter()
        .chain(extra_flags.iter().cloned());
    variables.chain(flags).join(" ")
}
