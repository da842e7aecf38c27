//! The `measure` command, which is the only one that writes times to the ledger.
//!
//! 1. It gets a timed run of each tier, either by running the tier here ([`local`]) or, with
//!    `--from`, by reading the JUnit reports that CI wrote ([`import`]).
//! 2. It rejects each run that failed or is incomplete, or that would replace a better measurement
//!    ([`acceptance`]).
//! 3. It writes the other runs to the ledger, and updates the generated files ([`record`]).
//! 4. It runs the guard's checks, so that a tier over its budget is reported at once.
//! 5. It prints the times, and offers quarantine entries for the failed tests ([`summary`]).
//!
//! Runs take long, so a problem with one tier does not discard the others. Once a tier has been
//! run, errors are collected and printed with the result, and the exit code is 2.

mod acceptance;
mod conditions;
mod import;
mod local;
mod machine_load;
mod preflight;
mod record;
mod summary;

use std::{collections::BTreeSet, path::PathBuf};

use acceptance::Rejection;
use itertools::Itertools;
use record::Recorder;
use summary::MeasureResult;
use tiers_core::{
    config::Tier,
    cost::{DEFAULT_LABEL, Measurement, TestTimes},
    finding::Finding,
    id::TestId,
    inventory::Inventory,
};

use super::{options::findings_to_print, written_files};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{
        definitions::{PLAIN_NAME_HELP, is_plain_name},
        junit::JunitReport,
        ledger::LedgerContents,
    },
    output,
    output::{Document, Outcome},
    session::{checks, invocation::Invocation, listings::Listings, project::Project, source},
};

/// Run tiers and record how long they take, or import the times from JUnit reports
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  measure\n  measure fast --runs 3\n  \
        measure full --label serial -- --test-threads 1\n  \
        measure full --label ci --from shard-1.xml shard-2.xml")]
pub struct Args {
    /// The tiers to measure [default: all; with --from, the one that the reports are from]
    #[arg(value_name = "TIER")]
    tiers: Vec<String>,
    /// Import the JUnit report of a run, instead of running. For shards, give one file each
    #[arg(long, value_name = "JUNIT", num_args = 1..)]
    #[arg(conflicts_with_all = ["runs", "cold", "passed"])]
    from: Vec<PathBuf>,
    /// Run this many times, and record the median
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Record under this label. Budgets apply only to the label `default`
    #[arg(long, default_value = DEFAULT_LABEL, hide_default_value = true)]
    label: String,
    /// Build from nothing, in a temporary target folder
    #[arg(long)]
    cold: bool,
    /// Record even if the machine was busy, or the report is older than the recorded time
    #[arg(long)]
    force: bool,
    /// Arguments for `cargo nextest run`
    #[arg(last = true, value_name = "NEXTEST_ARGS")]
    passed: Vec<String>,
}

impl Args {
    /// What to type to measure `tier` this way again. `--from` is left out, because the path of a
    /// report means nothing on another machine.
    fn command_to_repeat(&self, tier: &Tier) -> String {
        let mut words = vec![format!("measure {}", tier.name)];
        if self.runs > 1 {
            words.push(format!("--runs {}", self.runs));
        }
        if self.label != DEFAULT_LABEL {
            words.push(format!("--label {}", self.label));
        }
        if self.cold {
            words.push("--cold".to_owned());
        }
        if !self.passed.is_empty()
            && let Ok(quoted) = shlex::try_join(self.passed.iter().map(String::as_str))
        {
            words.push(format!("-- {quoted}"));
        }
        words.join(" ")
    }
}

/// The times of a run in which every test of one tier ran and passed.
struct TimedRun<'a> {
    tier: &'a Tier,
    /// The time of the tier as a whole, and the conditions under which it was taken.
    measurement: Measurement,
    test_times: TestTimes,
    /// The tests that passed only on a retry.
    flaky: BTreeSet<TestId>,
}

/// A tier's timed run, or the reason why it has none to record.
type RunOrRejection<'a> = Result<TimedRun<'a>, Rejection>;

/// The workspace's tests and its ledger, as they are once the tiers have been timed.
struct Suite<'a> {
    inventory: Inventory<'a>,
    /// Empty for an import, which builds nothing.
    listings: Listings,
    ledger_contents: LedgerContents,
    /// Set if the ledger became unreadable while the tiers ran. `ledger_contents` is then from
    /// before they ran, and must not be written back.
    ledger_error: Option<Error>,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    check_label(&args.label)?;
    let (project, _lock) = invocation.open_and_lock_if(true)?;

    let (runs, mut suite) = time_tiers(&project, &args)?;
    let (mut accepted, rejections) = accept_or_reject(runs, &suite, &args);

    // The times are printed even if they cannot be recorded.
    let mut document = summary::describe_runs(&accepted);
    let recorded = record_and_check(&project, &args, &mut suite, &mut accepted, &mut document);
    summary::offer_quarantine(
        &mut document,
        &project.config,
        &project.program,
        &rejections,
    );
    let outcome = Outcome::new(document, MeasureResult::new(accepted, &rejections));

    let mut errors = Vec::from_iter(suite.ledger_error);
    let mut findings = Vec::new();
    match recorded {
        Ok(remaining_findings) => findings = remaining_findings,
        Err(error) => errors.push(error),
    }
    errors.extend(rejections.into_iter().map(|rejection| *rejection.error));

    let outcome = outcome.with_findings(findings_to_print(&project, findings, &Default::default()));
    if errors.is_empty() {
        return Ok(outcome);
    }
    Ok(outcome.with_errors(errors).with_exit(output::FAILED))
}

/// A label becomes part of a file name, so it must be a plain name.
fn check_label(label: &str) -> Result<()> {
    if !is_plain_name(label) {
        let message = format!("`{label}` is not a valid label");
        return Err(Error::new(ErrorKind::Usage, message).help(PLAIN_NAME_HELP));
    }
    Ok(())
}

/// Runs the tiers here, or imports their times if `--from` is given.
fn time_tiers<'a>(
    project: &'a Project,
    args: &Args,
) -> Result<(Vec<RunOrRejection<'a>>, Suite<'a>)> {
    let config = &project.config;
    let named_tiers: Vec<&Tier> = args
        .tiers
        .iter()
        .map(|name| config.tier(name))
        .try_collect()?;
    let ledger_contents = project.read_ledger()?;
    if !args.from.is_empty() {
        return import::measure(
            config,
            &project.program,
            ledger_contents,
            &named_tiers,
            args,
        );
    }

    let tiers = if named_tiers.is_empty() {
        config.definitions.tiers.iter().collect()
    } else {
        named_tiers
    };
    let (runs, mut suite) = local::measure(project, ledger_contents, &tiers, args)?;
    // That took long enough for a `git pull` to bring in somebody else's measurements.
    match project.ledger_folder().read() {
        Ok(latest) => suite.ledger_contents = latest,
        Err(error) => suite.ledger_error = Some(error),
    }
    Ok((runs, suite))
}

/// Separates the runs to record from the rejected ones. Without `--force`, it also rejects a run
/// that would replace a better measurement.
fn accept_or_reject<'a>(
    runs: Vec<RunOrRejection<'a>>,
    suite: &Suite<'_>,
    args: &Args,
) -> (Vec<TimedRun<'a>>, Vec<Rejection>) {
    let runs = runs.into_iter();
    match suite.ledger_contents.timings.get(&args.label) {
        Some(recorded) if !args.force => runs
            .map(|run| acceptance::check_against_recorded(run?, recorded, &suite.inventory))
            .partition_result(),
        _ => runs.partition_result(),
    }
}

/// Records `runs`, says in `document` which files that wrote, and returns the guard's findings. It
/// does nothing if there are no runs.
fn record_and_check(
    project: &Project,
    args: &Args,
    suite: &mut Suite<'_>,
    runs: &mut [TimedRun<'_>],
    document: &mut Document,
) -> Result<Vec<Finding>> {
    if runs.is_empty() {
        return Ok(Vec::new());
    }
    let recorder = Recorder {
        project,
        inventory: &suite.inventory,
        label: &args.label,
        is_ledger_readable: suite.ledger_error.is_none(),
        is_forced: args.force,
    };
    let edits = recorder.record(&mut suite.ledger_contents, runs)?;
    document.line(written_files::describe(
        "Wrote",
        &edits,
        project.ledger_folder(),
    ));

    remaining_findings(project, suite, runs)
}

/// The guard's findings once `runs` are recorded, such as a tier that is over its budget.
fn remaining_findings(
    project: &Project,
    suite: &Suite<'_>,
    runs: &[TimedRun<'_>],
) -> Result<Vec<Finding>> {
    let LedgerContents {
        ledger, timings, ..
    } = &suite.ledger_contents;
    let has_extra_build_flags = runs
        .iter()
        .any(|run| !run.measurement.conditions.build_flags.is_empty());
    // With the user's build flags, nextest may have listed other tests than the tiers' own builds
    // have. The ledger's tests are checked in that case.
    let inventory = if has_extra_build_flags {
        &project.config.recorded_inventory(ledger)
    } else {
        &suite.inventory
    };
    let source = source::tests(project);
    checks::findings_beyond_drift(
        project,
        inventory,
        &suite.listings.listings,
        &source,
        timings,
    )
}

/// The tests in `reports` that passed only on a retry.
fn flaky_tests<'a>(reports: impl IntoIterator<Item = &'a JunitReport>) -> BTreeSet<TestId> {
    reports
        .into_iter()
        .flat_map(|report| &report.cases)
        .filter(|case| case.flaky)
        .map(|case| case.id.clone())
        .collect()
}
