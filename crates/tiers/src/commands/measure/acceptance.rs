//! Decides which runs may be recorded as a tier's time.
//!
//! A run must have passed, with each member of the tier exactly once. Nothing in a JUnit report
//! says that it is partial, so its tests are compared with the tier's members. Unless the user
//! passes `--force`, a run must also not be older or noisier than the measurement that it would
//! replace.

use std::collections::{BTreeMap, BTreeSet};

use tiers_core::{
    TestSet,
    config::Tier,
    cost::Timings,
    id::TestId,
    inventory::Inventory,
    util::text::{format_time, list_or},
};

use super::{RunOrRejection, TimedRun, machine_load};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::junit::{Case, JunitReport},
};

/// Why a tier's time is not recorded.
pub(super) struct Rejection {
    pub error: Box<Error>,
    /// Each failed test, with nextest's word for the failure. It is empty if the reason is another.
    pub failed_tests: BTreeMap<TestId, String>,
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self {
            error: Box::new(error),
            failed_tests: BTreeMap::new(),
        }
    }
}

/// One way in which a run is incomplete or has failed.
struct Fault {
    /// The words for it in the error, such as "missing".
    description: &'static str,
    /// The tests or set-up scripts that have this fault.
    names: Vec<String>,
}

/// Rejects a run unless each of `members` ran exactly once, no other test ran, and nothing failed.
///
/// `reports` are those of one run: a single report, or one for each shard. Tests that `inventory`
/// does not know may be in them, as long as they passed and ran once.
pub(super) fn check_complete_and_passing(
    tier: &Tier,
    reports: &[JunitReport],
    inventory: &Inventory<'_>,
    members: &TestSet,
) -> Result<(), Rejection> {
    let failed_tests: BTreeMap<TestId, String> = cases(reports)
        .filter_map(|case| Some((case.id.clone(), case.failure.clone()?)))
        .collect();
    let ran = tests_that_ran(reports, inventory);
    let missing = inventory.subset(members, |test| !ran.contains(test));
    let outside_tier = inventory.subset(&ran, |test| !members.contains(test));

    let mut faults = vec![
        Fault::new("failed", describe_failures(&failed_tests)),
        Fault::new("setup script failed", failed_scripts(reports)),
        Fault::new("missing", test_names(inventory, &missing)),
        Fault::new(
            "ran without being in the tier",
            test_names(inventory, &outside_tier),
        ),
        Fault::new("reported twice", repeated_tests(reports)),
    ];
    faults.retain(|fault| !fault.names.is_empty());
    if faults.is_empty() {
        return Ok(());
    }
    Err(Rejection {
        error: Box::new(not_recorded(tier, &faults)),
        failed_tests,
    })
}

/// The rejection for a run in which nextest exited with a failure, though its report shows none.
pub(super) fn nextest_failed(tier: &Tier) -> Rejection {
    not_recorded(tier, &[]).into()
}

/// The tests in `reports` that `inventory` knows.
pub(super) fn tests_that_ran(reports: &[JunitReport], inventory: &Inventory<'_>) -> TestSet {
    inventory.set_of(cases(reports).filter_map(|case| inventory.index_of(&case.id)))
}

fn cases(reports: &[JunitReport]) -> impl Iterator<Item = &Case> {
    reports.iter().flat_map(|report| &report.cases)
}

impl Fault {
    fn new(description: &'static str, names: Vec<String>) -> Self {
        Self { description, names }
    }
}

fn describe_failures(failed_tests: &BTreeMap<TestId, String>) -> Vec<String> {
    failed_tests
        .iter()
        .map(|(id, failure)| format!("{id} ({failure})"))
        .collect()
}

fn failed_scripts(reports: &[JunitReport]) -> Vec<String> {
    reports
        .iter()
        .flat_map(|report| report.failed_scripts.clone())
        .collect()
}

fn test_names(inventory: &Inventory<'_>, tests: &TestSet) -> Vec<String> {
    tests
        .ones()
        .map(|test| inventory.id(test).to_string())
        .collect()
}

/// Names a test for each time that it appears after its first.
fn repeated_tests(reports: &[JunitReport]) -> Vec<String> {
    let mut distinct = BTreeSet::new();
    let mut repeated = Vec::new();
    for case in cases(reports) {
        if !distinct.insert(&case.id) {
            repeated.push(case.id.to_string());
        }
    }
    repeated
}

/// An error that counts each fault in its message, and names each test in its details.
fn not_recorded(tier: &Tier, faults: &[Fault]) -> Error {
    let mut counts = Vec::new();
    let mut details = Vec::new();
    for Fault { description, names } in faults {
        counts.push(format!("{} {description}", names.len()));
        details.extend(names.iter().map(|name| format!("{description}: {name}")));
    }
    let message = format!(
        "no time was recorded for tier `{}`: {}",
        tier.name,
        list_or(counts, "nextest failed")
    );
    Error::new(ErrorKind::RejectedRun, message)
        .details(details)
        .help("a run is recorded only if it passes, and runs each test of the tier exactly once")
}

/// Keeps `run` from replacing better figures in `recorded`. It either rejects the run, or returns
/// it without the test times for which the ledger has newer ones.
pub(super) fn check_against_recorded<'a>(
    mut run: TimedRun<'a>,
    recorded: &Timings,
    inventory: &Inventory<'_>,
) -> RunOrRejection<'a> {
    if run.measurement.conditions.imported {
        check_age(&run, recorded)?;
        drop_outdated_test_times(&mut run, recorded, inventory);
    }
    check_load(&run, recorded)?;
    Ok(run)
}

/// Rejects an imported run that is older than the tier's recorded measurement.
fn check_age(run: &TimedRun<'_>, recorded: &Timings) -> Result<()> {
    let name = &run.tier.name;
    if let Some(previous) = recorded.tiers.get(name)
        && previous.date > run.measurement.date
    {
        let message = format!(
            "the report is from {}, so the newer measurement of tier `{name}`, from {}, stays",
            run.measurement.date, previous.date
        );
        let help =
            "import a newer report, record this one separately with `--label`, or pass `--force`";
        return Err(Error::new(ErrorKind::RejectedRun, message).help(help));
    }
    Ok(())
}

/// Drops the times of the tests that a newer run of another tier has timed, since tiers share
/// tests.
///
/// For example, `fast` was measured today, and `run` is yesterday's report of `full`. It still
/// gives the time of `full` as a whole, but the costs of only those tests that are not in `fast`.
fn drop_outdated_test_times(run: &mut TimedRun<'_>, recorded: &Timings, inventory: &Inventory<'_>) {
    for tier in &inventory.definitions.tiers {
        if let Some(measurement) = recorded.tiers.get(&tier.name)
            && measurement.date > run.measurement.date
        {
            let members = inventory.members_on_any_platform(tier);
            run.test_times.retain(|id, _| {
                inventory
                    .index_of(id)
                    .is_none_or(|test| !members.contains(test))
            });
        }
    }
}

/// Rejects a run under load if the tier has a measurement from a quiet machine. If it has none, the
/// run is accepted, because a rough figure is better than no figure.
fn check_load(run: &TimedRun<'_>, recorded: &Timings) -> Result<()> {
    if run.measurement.was_under_load()
        && let Some(previous) = recorded.current(run.tier)
        && !previous.was_under_load()
    {
        let message = format!(
            "tier `{}` took {} under load ({}), so its quiet measurement of {} stays",
            run.tier.name,
            format_time(run.measurement.run),
            machine_load::describe(&run.measurement),
            format_time(previous.run)
        );
        let help = "measure on an idle machine, record this run separately with `--label`, \
            or pass `--force`";
        return Err(Error::new(ErrorKind::RejectedRun, message).help(help));
    }
    Ok(())
}
