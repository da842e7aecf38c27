//! Measures tiers by running them on this machine.
//!
//! Each distinct build is built and listed once, and those two steps are timed. Then each tier is
//! run as often as `--runs` says, and the median is kept.

use std::{
    collections::BTreeMap,
    slice,
    time::{Duration, Instant},
};

use itertools::Itertools;
use tiers_core::{
    config::Tier,
    cost::{Cache, Conditions, Measurement, TestTimes, median},
    id::{BuildName, TestId},
    inventory::Inventory,
    plan::request::RunRequest,
};

use super::{
    Args, RunOrRejection, Suite, TimedRun, acceptance, acceptance::Rejection, conditions,
    flaky_tests, machine_load::LoadMeter, preflight,
};
use crate::{
    error::Result,
    formats::{junit::JunitReport, ledger::LedgerContents},
    session::{listings::Listings, project::Project, whole_run},
    sys::{process, progress::progress},
    tools::nextest::{Nextest, RunConfig},
};

/// Runs each of `tiers`.
///
/// It fails only before the first run. After that, an error rejects just the tier that it happens
/// in, and an interrupt keeps the runs that have finished.
pub(super) fn measure<'a>(
    project: &'a Project,
    ledger_contents: LedgerContents,
    tiers: &[&'a Tier],
    args: &Args,
) -> Result<(Vec<RunOrRejection<'a>>, Suite<'a>)> {
    let config = &project.config;
    let requests: Vec<RunRequest> = tiers
        .iter()
        .map(|tier| preflight::checked_request(&config.workspace, tier, args))
        .try_collect()?;
    preflight::check_recordable(project, &ledger_contents, &args.label)?;

    let mut listings = Listings::default();
    let builds = build_and_list(project, &requests, args, &mut listings)?;
    let suite = Suite {
        inventory: listings.inventory(config, &ledger_contents.ledger),
        listings,
        ledger_contents,
        ledger_error: None,
    };

    let mut runs = Vec::new();
    for (&tier, request) in tiers.iter().zip(&requests) {
        let timer = TierTimer {
            project,
            suite: &suite,
            build: &builds[&tier.build_name],
            args,
            request,
        };
        let run = match equivalent_run(&runs, tier, &suite.inventory) {
            Some(earlier) => Ok(copy_for_tier(earlier, tier, args)),
            None => timer.measure(tier),
        };
        runs.push(run);
        if process::check_interrupt().is_err() {
            break;
        }
    }
    Ok((runs, suite))
}

/// A build that is ready to run, and what it took to get there.
struct TimedBuild<'a> {
    /// With `--cold`, this also owns the scratch target folder.
    nextest: Nextest<'a>,
    build_time: Duration,
    list_time: Duration,
    cache: Cache,
}

/// Builds each distinct build of `requests` once, and adds its listing to `listings`.
fn build_and_list<'a>(
    project: &'a Project,
    requests: &[RunRequest],
    args: &Args,
    listings: &mut Listings,
) -> Result<BTreeMap<BuildName, TimedBuild<'a>>> {
    let mut builds = BTreeMap::new();
    for request in requests
        .iter()
        .unique_by(|request| &request.tier.build_name)
    {
        let build = &request.tier.build;
        let name = &request.tier.build_name;
        let mut nextest = project.nextest()?.with_flags_of(request);
        if args.cold {
            nextest.use_empty_target_folder(name)?;
        }

        let build_folder = match request.flags.value("--target-dir") {
            Some(folder) => project.paths.root.join(folder),
            None => project.paths.build_folder.clone(),
        };
        let is_cold = args.cold || conditions::is_cold(build_folder.as_std_path(), build);
        let build_time = time_of(|| nextest.build(build).map(drop))?;
        let list_time = time_of(|| listings.add(project, name, nextest.list(build, &[])?))?;

        let timed_build = TimedBuild {
            nextest,
            build_time,
            list_time,
            cache: if is_cold { Cache::Cold } else { Cache::Warm },
        };
        builds.insert(name.clone(), timed_build);
    }
    Ok(builds)
}

/// How long `work` takes, in whole milliseconds.
fn time_of(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work()?;
    Ok(Duration::from_millis(started.elapsed().as_millis() as u64))
}

/// An earlier run with the same build, nextest settings and members as `tier`, which saves running
/// it again. Right after `init`, `fast` and `full` are the same run, and a slow one.
fn equivalent_run<'r, 'a>(
    earlier_runs: &'r [RunOrRejection<'a>],
    tier: &Tier,
    inventory: &Inventory<'_>,
) -> Option<&'r TimedRun<'a>> {
    earlier_runs.iter().flatten().find(|earlier| {
        earlier.tier.build_name == tier.build_name
            && earlier.tier.nextest == tier.nextest
            && inventory.members(earlier.tier) == inventory.members(tier)
    })
}

/// The times of `earlier`, as a run of `tier`. The flaky tests are named only for the tier that
/// ran.
fn copy_for_tier<'a>(earlier: &TimedRun<'_>, tier: &'a Tier, args: &Args) -> TimedRun<'a> {
    TimedRun {
        tier,
        measurement: Measurement {
            command: args.command_to_repeat(tier),
            definition: tier.into(),
            ..earlier.measurement.clone()
        },
        test_times: earlier.test_times.clone(),
        flaky: Default::default(),
    }
}

/// Runs and times one tier whose build is ready.
struct TierTimer<'a> {
    project: &'a Project,
    suite: &'a Suite<'a>,
    build: &'a TimedBuild<'a>,
    args: &'a Args,
    request: &'a RunRequest,
}

/// One of the `--runs` runs of a tier.
struct Sample {
    report: JunitReport,
    /// The share of the machine that other processes used meanwhile, if that is known.
    load: Option<f64>,
}

impl TierTimer<'_> {
    /// `tier` is the tier as it is defined, whereas the one in the request has the user's flags
    /// applied to it.
    fn measure<'t>(&self, tier: &'t Tier) -> RunOrRejection<'t> {
        let costs = &self.suite.ledger_contents.default_timings().costs;
        let planner = self.project.config.planner(&self.suite.inventory, costs);
        let run_config = whole_run::run_config(&self.project.paths, planner, self.request)?;
        let samples = self.take_samples(tier, &run_config)?;

        let median_sample =
            median(samples.iter().collect(), |sample| sample.report.wall).unwrap_or(&samples[0]);
        let mut measurement = Measurement::new(
            tier,
            median_sample.report.wall,
            median_sample.report.date(),
            median_sample.report.cases.len(),
            self.args.command_to_repeat(tier),
            self.conditions(&run_config, median_sample.load),
        );
        measurement.build = self.build.build_time;
        measurement.list = self.build.list_time;

        Ok(TimedRun {
            tier,
            measurement,
            test_times: median_test_times(&samples),
            flaky: flaky_tests(samples.iter().map(|sample| &sample.report)),
        })
    }

    /// Runs the tier `--runs` times. The first run that fails or is incomplete rejects them all.
    fn take_samples(&self, tier: &Tier, run_config: &RunConfig) -> Result<Vec<Sample>, Rejection> {
        let inventory = &self.suite.inventory;
        let members = inventory.members(tier);
        let mut samples = Vec::new();
        for number in 1..=self.args.runs {
            progress(
                "Measuring",
                format!("tier `{}`, run {number} of {}", tier.name, self.args.runs),
            );
            let load_meter = LoadMeter::start();
            let finished = whole_run::run(
                self.project,
                &self.build.nextest,
                inventory,
                self.request,
                run_config.clone(),
            )?;

            let reports = slice::from_ref(&finished.report);
            acceptance::check_complete_and_passing(tier, reports, inventory, &members)?;
            if !finished.succeeded {
                return Err(acceptance::nextest_failed(tier));
            }
            samples.push(Sample {
                report: finished.report,
                load: load_meter.stop(),
            });
        }
        Ok(samples)
    }

    fn conditions(&self, run_config: &RunConfig, load: Option<f64>) -> Conditions {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Conditions {
            platform: Some(self.suite.inventory.platform.clone()),
            cores: Some(cores),
            workers: conditions::workers(&self.request.flags, run_config, cores),
            shards: None,
            load,
            nextest: Some(self.build.nextest.version.to_string()),
            cargo_profile: Some(self.request.tier.build.profile().to_owned()),
            build_flags: preflight::extra_build_flags(self.request),
            rust_backtrace: Some(conditions::rust_backtrace(&self.project.paths.root)),
            compiler_options: conditions::compiler_options(),
            cache: Some(self.build.cache),
            runs: self.args.runs.into(),
            imported: false,
        }
    }
}

/// Each test's median time, which need not be its time in the median run.
fn median_test_times(samples: &[Sample]) -> TestTimes {
    let mut times_by_test: BTreeMap<&TestId, Vec<Duration>> = BTreeMap::new();
    for case in samples.iter().flat_map(|sample| &sample.report.cases) {
        times_by_test.entry(&case.id).or_default().push(case.time);
    }
    times_by_test
        .into_iter()
        .filter_map(|(id, times)| Some((id.clone(), median(times, |time| *time)?)))
        .collect()
}
