//! Measures tiers from JUnit reports that were written elsewhere, usually in CI.
//!
//! The reports are those of one run: a single file, or one for each shard. Nothing is built or
//! listed, so they are compared with the tests that the ledger has recorded.

use std::iter;

use itertools::Itertools;
use tiers_core::{
    TestSet,
    config::{Definitions, Tier, ci_variant_of},
    cost::{Conditions, Measurement, TestTimes},
    inventory::Inventory,
};

use super::{Args, RunOrRejection, Suite, TimedRun, acceptance, flaky_tests};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{config::Config, junit::JunitReport, ledger::LedgerContents},
    session::listings::Listings,
};

/// Reads the reports as a run of each of `named_tiers`. If no tier is named, it works out which
/// tiers they are a run of.
pub(super) fn measure<'a>(
    config: &'a Config,
    program: &str,
    ledger_contents: LedgerContents,
    named_tiers: &[&'a Tier],
    args: &Args,
) -> Result<(Vec<RunOrRejection<'a>>, Suite<'a>)> {
    let inventory = config.recorded_inventory(&ledger_contents.ledger);
    let runs = import_runs(&config.definitions, program, &inventory, named_tiers, args)?;
    let suite = Suite {
        inventory,
        listings: Listings::default(),
        ledger_contents,
        ledger_error: None,
    };
    Ok((runs, suite))
}

fn import_runs<'a>(
    definitions: &'a Definitions,
    program: &str,
    inventory: &Inventory<'_>,
    named_tiers: &[&'a Tier],
    args: &Args,
) -> Result<Vec<RunOrRejection<'a>>> {
    let reports: Vec<JunitReport> = args
        .from
        .iter()
        .map(|path| JunitReport::read(path, inventory))
        .try_collect()?;
    let ran = acceptance::tests_that_ran(&reports, inventory);
    if ran.is_clear() {
        let message = "none of the tests in the reports is in the ledger";
        let help = format!("if the ledger is out of date, run `{program} ledger-update`");
        return Err(Error::new(ErrorKind::RejectedRun, message).help(help));
    }

    // A CI variant may have default filters of its own, and so other members than its tier.
    let ci_definitions;
    let inventory_as_run = if is_ci_variant(definitions, &reports[0].name) {
        ci_definitions = definitions.for_ci_variants();
        &inventory.with_definitions(&ci_definitions)
    } else {
        inventory
    };
    let imported = ImportedRun {
        definitions,
        inventory: inventory_as_run,
        reports,
        ran,
    };

    let tiers = if named_tiers.is_empty() {
        imported.likely_tiers()?
    } else {
        named_tiers.to_vec()
    };
    let runs = tiers.into_iter().map(|tier| imported.as_run_of(tier, args));
    Ok(runs.collect())
}

/// True if `profile` is the CI variant of a tier or of a shard.
fn is_ci_variant(definitions: &Definitions, profile: &str) -> bool {
    definitions
        .tiers
        .iter()
        .flat_map(Tier::plain_profiles)
        .any(|plain| ci_variant_of(&plain) == profile)
}

/// The reports of one run, before it is known to be a run of any tier.
struct ImportedRun<'d, 'i> {
    definitions: &'d Definitions,
    /// The recorded tests, under the default filters that applied in the run.
    inventory: &'i Inventory<'i>,
    reports: Vec<JunitReport>,
    /// The recorded tests that are in the reports.
    ran: TestSet,
}

impl<'d> ImportedRun<'d, '_> {
    /// The tier whose profile gave the reports their name. If there is none, the tiers whose
    /// members are closest to the tests that ran.
    fn likely_tiers(&self) -> Result<Vec<&'d Tier>> {
        let tiers = &self.definitions.tiers;
        for tier in tiers {
            if self
                .reports
                .iter()
                .all(|report| tier.has_profile(&report.name))
            {
                return Ok(vec![tier]);
            }
        }

        let closest = tiers
            .iter()
            .min_set_by_key(|tier| self.distance_from(&self.closest_members(tier)));
        if !closest.iter().map(|tier| &tier.build).all_equal() {
            let names = closest
                .iter()
                .map(|tier| format!("`{}`", tier.name))
                .join(", ");
            let message = format!("the report fits tiers with different builds: {names}");
            let help = "name the tier that was run";
            return Err(Error::new(ErrorKind::RejectedRun, message).help(help));
        }
        Ok(closest)
    }

    /// The members of `tier` on the platform that fits the run best, since a report does not say
    /// where it was written. This machine's platform wins a tie.
    fn closest_members(&self, tier: &Tier) -> TestSet {
        iter::once(&self.inventory.platform)
            .chain(&self.inventory.ledger.platforms)
            .map(|platform| self.inventory.members_on(tier, platform))
            .min_by_key(|members| self.distance_from(members))
            .unwrap_or_default()
    }

    /// How many tests ran and are not among `members`, or are among them and did not run.
    fn distance_from(&self, members: &TestSet) -> usize {
        members.symmetric_difference_count(&self.ran)
    }

    /// The times of this run, if it is a complete and passing run of `tier`.
    fn as_run_of<'t>(&self, tier: &'t Tier, args: &Args) -> RunOrRejection<'t> {
        self.check_build(tier)?;
        let members = self.closest_members(tier);
        acceptance::check_complete_and_passing(tier, &self.reports, self.inventory, &members)?;
        Ok(TimedRun {
            tier,
            measurement: self.measurement(tier, args),
            test_times: self.times_of_recorded_tests(),
            flaky: flaky_tests(&self.reports),
        })
    }

    /// Rejects a report that is named after a tier with another build. Two tiers can have the same
    /// tests and different builds, and then only the name tells which of them ran.
    fn check_build(&self, tier: &Tier) -> Result<()> {
        for other in &self.definitions.tiers {
            let wrote_a_report = self
                .reports
                .iter()
                .any(|report| other.has_profile(&report.name));
            if wrote_a_report && other.build != tier.build {
                let message = format!(
                    "the report is from tier `{}`, which has a different build than tier `{}`",
                    other.name, tier.name
                );
                return Err(Error::new(ErrorKind::RejectedRun, message));
            }
        }
        Ok(())
    }

    /// Shards run side by side, so the run takes as long as the slowest, and starts with the first.
    fn measurement(&self, tier: &Tier, args: &Args) -> Measurement {
        let reports = &self.reports;
        let wall_time = reports.iter().map(|report| report.wall).max();
        let date = reports.iter().map(JunitReport::date).min();
        let test_count = reports.iter().map(|report| report.cases.len()).sum();
        let conditions = Conditions {
            workers: reports
                .iter()
                .map(JunitReport::peak_concurrency)
                .max()
                .unwrap_or(1),
            shards: (reports.len() > 1).then_some(reports.len()),
            runs: 1,
            imported: true,
            ..Conditions::default()
        };
        Measurement::new(
            tier,
            wall_time.unwrap_or_default(),
            date.unwrap_or_default(),
            test_count,
            args.command_to_repeat(tier),
            conditions,
        )
    }

    fn times_of_recorded_tests(&self) -> TestTimes {
        self.reports
            .iter()
            .flat_map(|report| &report.cases)
            .filter(|case| self.inventory.index_of(&case.id).is_some())
            .map(|case| (case.id.clone(), case.time))
            .collect()
    }
}
