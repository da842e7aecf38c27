//! Takes whole runs into the ledger: their times, their costs, and new shard plans.

use std::time::Duration;

use tiers_core::{
    cost::{DEFAULT_LABEL, TestTimes, Timings, cold_label},
    inventory::Inventory,
    plan::shard,
};

use super::Timed;
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{config::Config, ledger, ledger::LedgerContents},
    session::{generated, project::Project, recent, writing},
    sys::{edit::Edit, temp},
};

pub(super) struct Recording<'a> {
    pub project: &'a Project,
    pub inventory: &'a Inventory<'a>,
    pub label: &'a str,
    /// False if the ledger has become unreadable during the run.
    pub can_record: bool,
    pub is_forced: bool,
}

impl Recording<'_> {
    pub fn record(
        &self,
        contents: &mut LedgerContents,
        timed: &mut [Timed<'_>],
    ) -> Result<Vec<Edit>> {
        let &Self {
            project,
            inventory,
            label,
            ..
        } = self;
        let timings = contents.timings.entry(label.to_owned()).or_default();
        let mut exact = recent::exact_times(&project.paths, label, timings);
        let mut fresh = self.fresh_times(timings, timed);
        drop_passing_timeouts(&project.config, &mut fresh);
        timings.costs.update_from_run(&fresh, inventory);
        timings
            .tiers
            .retain(|name, _| project.config.definitions.tier(name).is_some());
        let mut displaced = Timings::default();
        for one in timed.iter_mut() {
            one.measurement.costly = timings.costs.costly_total(inventory, one.tier);
            let old = timings
                .tiers
                .insert(one.tier.name.clone(), one.measurement.clone());
            // `no-headroom` goes by it, and a warm run says nothing about that.
            let cold = old.filter(|old| old.was_cold() && !one.measurement.was_cold());
            displaced
                .tiers
                .extend(cold.map(|cold| (one.tier.name.clone(), cold)));
        }
        exact.append(&mut fresh);

        // The times go first: they took long, and the user may have edited a generated file meanwhile.
        let mut changed = vec![label];
        let cold_label = cold_label(label);
        if !displaced.tiers.is_empty() {
            let cold = contents.timings.entry(cold_label.clone()).or_default();
            for (tier, measurement) in displaced.tiers {
                cold.keep_newer(tier, measurement);
            }
            changed.push(&cold_label);
        }
        let mut edits = self
            .write_timings(contents, &changed)
            .map_err(|error| self.rescue(contents, error))?;
        recent::save_exact_times(&project.paths, label, &contents.timings[label], &exact)?;

        let recorded = project.config.recorded_inventory(&contents.ledger);
        if label == DEFAULT_LABEL {
            replan(&project.config, &recorded, contents, exact);
        }
        let rendered = generated::edits(project, &recorded, contents)
            .and_then(|rendered| writing::write(project, &rendered).map(|()| rendered));
        let help = format!(
            "the times are recorded; `{} render` does the rest",
            project.program
        );
        edits.extend(rendered.map_err(|error| error.help(help))?);
        Ok(edits)
    }

    /// One time for each test. A test has one cost however many builds run it, and that is the
    /// greatest, so a run of some builds does not lower what another may have recorded.
    fn fresh_times(&self, recorded: &Timings, timed: &[Timed<'_>]) -> TestTimes {
        let mut fresh = TestTimes::new();
        for (id, &time) in timed.iter().flat_map(|one| &one.times) {
            fresh
                .entry(id.clone())
                .and_modify(|known| *known = time.max(*known))
                .or_insert(time);
        }
        for tier in &self.project.config.definitions.tiers {
            let was_run = timed
                .iter()
                .any(|one| one.tier.build_name == tier.build_name);
            if was_run || self.is_forced || recorded.current(tier).is_none() {
                continue;
            }
            let members = self.inventory.members_on_any_platform(tier);
            for (id, cost) in recorded.costs.of_members(self.inventory, &members) {
                fresh
                    .entry(id.clone())
                    .and_modify(|time| *time = cost.max(*time));
            }
        }
        fresh
    }

    fn write_timings(&self, contents: &LedgerContents, labels: &[&str]) -> Result<Vec<Edit>> {
        if !self.can_record {
            return Err(Error::new(
                ErrorKind::InvalidData,
                "the times could not be recorded",
            ));
        }
        let mut edits = Vec::new();
        for label in labels {
            edits.extend(
                self.project
                    .ledger_folder()
                    .timings_edit(label, &contents.timings[*label])?,
            );
        }
        writing::write(self.project, &edits)?;
        Ok(edits)
    }

    /// Keeps the times in the target folder, since they could not go into the ledger.
    fn rescue(&self, contents: &LedgerContents, error: Error) -> Error {
        let Self { project, label, .. } = self;
        let kept = project
            .paths
            .state_folder()
            .join(format!("unrecorded-{label}.json"));
        match ledger::timings_text(label, &contents.timings[*label])
            .and_then(|text| temp::write_atomically(&kept, &text))
        {
            Ok(()) => error.help(format!(
                "the times are kept in {}; copy that to {} and run `{} render`",
                project.paths.relative(&kept),
                project.ledger_folder().timings_path(label),
                project.program
            )),
            Err(_) => error,
        }
    }
}

/// A test that was stopped and called a pass shows the limit as its time, which is not its cost.
fn drop_passing_timeouts(config: &Config, times: &mut TestTimes) {
    let mut limits: Vec<Duration> = Vec::new();
    for profile in config.nextest.profiles.values() {
        limits.extend(profile.settings.passing_timeout());
        limits.extend(
            profile
                .overrides
                .iter()
                .filter_map(|rule| rule.settings.passing_timeout()),
        );
    }
    let definitions = &config.definitions;
    limits.extend(
        definitions
            .tiers
            .iter()
            .filter_map(|tier| tier.nextest.passing_timeout()),
    );
    limits.extend(
        definitions
            .markers
            .iter()
            .filter_map(|marker| marker.nextest.passing_timeout()),
    );
    times.retain(|_, time| {
        !limits.iter().any(|limit| {
            time.checked_sub(*limit)
                .is_some_and(|over| over < Duration::from_millis(100))
        })
    });
}

fn replan(
    config: &Config,
    inventory: &Inventory<'_>,
    contents: &mut LedgerContents,
    exact: TestTimes,
) {
    let recorded = &contents.timings[DEFAULT_LABEL].costs;
    let costs = recorded.with_exact_times(exact).per_test(inventory);
    for tier in &config.definitions.tiers {
        let Some(sharding) = tier.shards else {
            continue;
        };
        let model = config.planner(inventory, recorded).schedule(tier, &costs);
        let fresh = shard::plan(inventory, tier, sharding, &model);
        let members = inventory.members_on_any_platform(tier);
        let old = contents.plans.get(&tier.name).filter(|old| old.fits(tier));
        if old.is_none_or(|old| fresh.is_clearly_better_than(old, inventory, &members, &model)) {
            contents.plans.insert(tier.name.clone(), fresh);
        }
    }
}
