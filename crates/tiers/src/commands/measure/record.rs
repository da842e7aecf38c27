//! Writes accepted runs to the ledger: the tiers' times, the tests' costs, and new shard plans.
//!
//! The ledger keeps rounded costs. The exact times go to the target folder, for `report` and for
//! later shard plans.

use std::time::Duration;

use tiers_core::{
    config::Tier,
    cost::{DEFAULT_LABEL, TestTimes, Timings, cold_label},
    inventory::Inventory,
    plan::shard,
};

use super::TimedRun;
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{config::Config, ledger, ledger::LedgerContents},
    session::{generated, project::Project, recent, writing},
    sys::{edit::Edit, temp},
};

/// A test whose time is less than this above a timeout is taken to have been stopped by it.
const TIMEOUT_MARGIN: Duration = Duration::from_millis(100);

/// Records runs under one label.
pub(super) struct Recorder<'a> {
    pub project: &'a Project,
    pub inventory: &'a Inventory<'a>,
    pub label: &'a str,
    /// False if the ledger became unreadable while the tiers ran. It is then not written to.
    pub is_ledger_readable: bool,
    /// True with `--force`.
    pub is_forced: bool,
}

impl Recorder<'_> {
    /// Adds `runs` to `ledger_contents`, writes every file that this changes, and returns those
    /// edits. It also fills in `costly` in the measurement of each run.
    pub fn record(
        &self,
        ledger_contents: &mut LedgerContents,
        runs: &mut [TimedRun<'_>],
    ) -> Result<Vec<Edit>> {
        let paths = &self.project.paths;
        let timings = ledger_contents
            .timings
            .entry(self.label.to_owned())
            .or_default();
        // The saved times are tied to the newest measurement, so they are read before that changes.
        let mut exact_times = recent::exact_times(paths, self.label, timings);
        let mut new_times = self.new_test_times(timings, runs);
        timings.costs.update_from_run(&new_times, self.inventory);
        exact_times.append(&mut new_times);
        let replaced_cold = self.replace_measurements(timings, runs);

        let mut changed_labels = vec![self.label.to_owned()];
        if !replaced_cold.tiers.is_empty() {
            let label = cold_label(self.label);
            let cold_timings = ledger_contents.timings.entry(label.clone()).or_default();
            for (tier, measurement) in replaced_cold.tiers {
                cold_timings.keep_newer(tier, measurement);
            }
            changed_labels.push(label);
        }

        // The times are written first, and by themselves. They took long to get, and rendering may
        // fail if the user has edited a generated file meanwhile.
        let timings = &ledger_contents.timings[self.label];
        let mut edits = self
            .write_timings(ledger_contents, &changed_labels)
            .map_err(|error| self.save_in_target_folder(timings, error))?;
        recent::save_exact_times(paths, self.label, timings, &exact_times)?;

        edits.extend(self.update_generated_files(ledger_contents, exact_times)?);
        Ok(edits)
    }

    /// One time for each test in `runs`.
    ///
    /// A test has one cost however many builds run it, and that is the greatest. For example, a
    /// test takes 2 s in a tier with the default build, and 0.1 s in a tier with a release build.
    /// If only the second tier is measured again, the test keeps its cost of 2 s, unless `--force`
    /// is given.
    fn new_test_times(&self, recorded: &Timings, runs: &[TimedRun<'_>]) -> TestTimes {
        let mut times = TestTimes::new();
        for (id, &time) in runs.iter().flat_map(|run| &run.test_times) {
            let longest = times.entry(id.clone()).or_insert(time);
            *longest = time.max(*longest);
        }

        for tier in &self.project.config.definitions.tiers {
            let build_was_run = runs
                .iter()
                .any(|run| run.tier.build_name == tier.build_name);
            if !build_was_run && !self.is_forced && recorded.current(tier).is_some() {
                self.raise_to_recorded_costs(&mut times, recorded, tier);
            }
        }
        drop_passing_timeouts(&self.project.config, &mut times);
        times
    }

    /// Raises the time of each member of `tier` to its recorded cost, if that is greater.
    fn raise_to_recorded_costs(&self, times: &mut TestTimes, recorded: &Timings, tier: &Tier) {
        let members = self.inventory.members_on_any_platform(tier);
        for (id, cost) in recorded.costs.of_members(self.inventory, &members) {
            if let Some(time) = times.get_mut(id) {
                *time = cost.max(*time);
            }
        }
    }

    /// Puts the measurements of `runs` into `timings`, and drops those of tiers that are gone.
    ///
    /// It returns the cold measurements that warm ones have replaced. They must be kept, because
    /// `no-headroom` checks them, and a warm run says nothing about how long a cold one takes.
    fn replace_measurements(&self, timings: &mut Timings, runs: &mut [TimedRun<'_>]) -> Timings {
        let definitions = &self.project.config.definitions;
        timings
            .tiers
            .retain(|name, _| definitions.tier(name).is_some());

        let mut replaced_cold = Timings::default();
        for run in runs {
            let name = &run.tier.name;
            run.measurement.costly_total = timings.costs.costly_total(self.inventory, run.tier);
            let previous = timings.tiers.insert(name.clone(), run.measurement.clone());
            if let Some(previous) = previous
                && previous.was_cold()
                && !run.measurement.was_cold()
            {
                replaced_cold.tiers.insert(name.clone(), previous);
            }
        }
        replaced_cold
    }

    fn write_timings(
        &self,
        ledger_contents: &LedgerContents,
        labels: &[String],
    ) -> Result<Vec<Edit>> {
        if !self.is_ledger_readable {
            return Err(Error::new(
                ErrorKind::InvalidData,
                "the times could not be recorded",
            ));
        }
        let ledger_folder = self.project.ledger_folder();
        let mut edits = Vec::new();
        for label in labels {
            edits.extend(ledger_folder.timings_edit(label, &ledger_contents.timings[label])?);
        }
        writing::write(self.project, &edits)?;
        Ok(edits)
    }

    /// Saves `timings` in the target folder, since `error` kept them out of the ledger. It returns
    /// that error, with advice on how to recover them if they could be saved.
    fn save_in_target_folder(&self, timings: &Timings, error: Error) -> Error {
        let Self { project, label, .. } = self;
        let path = project
            .paths
            .state_folder()
            .join(format!("unrecorded-{label}.json"));
        let saved = ledger::timings_text(label, timings)
            .and_then(|text| temp::write_atomically(&path, &text));
        if saved.is_err() {
            return error;
        }
        error.help(format!(
            "the times are kept in {}; copy that to {} and run `{} render`",
            project.paths.relative(&path),
            project.ledger_folder().timings_path(label),
            project.program
        ))
    }

    /// Plans the shards again, and writes the generated files, which depend on the times.
    fn update_generated_files(
        &self,
        ledger_contents: &mut LedgerContents,
        exact_times: TestTimes,
    ) -> Result<Vec<Edit>> {
        let project = self.project;
        // Generated files follow the recorded tests, and not those that were listed just now.
        let inventory = project.config.recorded_inventory(&ledger_contents.ledger);
        if self.label == DEFAULT_LABEL {
            update_shard_plans(&project.config, &inventory, ledger_contents, exact_times);
        }

        let help = format!(
            "the times are recorded; run `{} render` to update the generated files",
            project.program
        );
        let edits = generated::edits(project, &inventory, ledger_contents)
            .map_err(|error| error.help(&help))?;
        writing::write(project, &edits).map_err(|error| error.help(&help))?;
        Ok(edits)
    }
}

/// Drops the times of the tests that nextest stopped and counted as passed, by
/// `on-timeout = "pass"`. Such a time is the timeout, and not the test's cost.
///
/// A report does not mark these tests, so they are recognized by their times. With a passing
/// timeout of 2 s anywhere in the config, a time of 2.05 s is dropped, but 1.99 s and 2.1 s are
/// kept.
fn drop_passing_timeouts(config: &Config, times: &mut TestTimes) {
    let timeouts = passing_timeouts(config);
    times.retain(|_, time| !timeouts.iter().any(|timeout| is_just_over(*time, *timeout)));
}

fn is_just_over(time: Duration, timeout: Duration) -> bool {
    time >= timeout && time - timeout < TIMEOUT_MARGIN
}

/// Every passing timeout in the user's nextest config and in tiers.toml.
fn passing_timeouts(config: &Config) -> Vec<Duration> {
    let mut timeouts = Vec::new();
    for profile in config.nextest.profiles.values() {
        timeouts.extend(profile.settings.passing_timeout());
        for rule in &profile.overrides {
            timeouts.extend(rule.settings.passing_timeout());
        }
    }
    for tier in &config.definitions.tiers {
        timeouts.extend(tier.nextest.passing_timeout());
    }
    for marker in &config.definitions.markers {
        timeouts.extend(marker.nextest.passing_timeout());
    }
    timeouts
}

/// Makes a new plan for each sharded tier. A plan that still fits its tier stays, unless the new
/// one is clearly better.
fn update_shard_plans(
    config: &Config,
    inventory: &Inventory<'_>,
    ledger_contents: &mut LedgerContents,
    exact_times: TestTimes,
) {
    let recorded_costs = &ledger_contents.timings[DEFAULT_LABEL].costs;
    let costs = recorded_costs
        .with_exact_times(exact_times)
        .per_test(inventory);
    for tier in &config.definitions.tiers {
        let Some(sharding) = tier.shards else {
            continue;
        };
        let model = config
            .planner(inventory, recorded_costs)
            .schedule(tier, &costs);
        let new_plan = shard::plan(inventory, tier, sharding, &model);

        let members = inventory.members_on_any_platform(tier);
        if let Some(old_plan) = ledger_contents.plans.get(&tier.name)
            && old_plan.fits(tier)
            && !new_plan.is_clearly_better_than(old_plan, inventory, &members, &model)
        {
            continue;
        }
        ledger_contents.plans.insert(tier.name.clone(), new_plan);
    }
}
