//! The `audit` command, which compares what tests really do with their markers.
//!
//! 1. It builds and lists the selected tests.
//! 2. It runs them with the observer as a nextest wrapper. The observer is this same program, and
//!    leaves a record of each test's effects, such as using the network or starting a program.
//! 3. It collects the records, and adds an entry for each test that left none ([`auditor`]).
//! 4. It saves the observations in the target folder, for `suggest`, `explain` and `report`.
//! 5. It reports the effects that a test's markers do not list or that they forbid, and prints a
//!    [`summary`].

mod auditor;
mod summary;

use std::collections::BTreeMap;

use auditor::Auditor;
use itertools::Itertools;
use semver::Version;
use serde::Serialize;
use tiers_core::{
    check::audit::{Audit, Observation},
    config::Definitions,
    id::TestId,
    inventory::Inventory,
    ledger::Ledger,
    plan::{nextest_flags::NextestFlags, request::RunRequest},
};

use super::options::{LevelArgs, findings_to_print};
use crate::{
    error::{Context, Error, ErrorKind, Result},
    formats::junit::JunitReport,
    output,
    output::Outcome,
    session::{invocation::Invocation, listings::Listings, recent},
    sys::paths::Paths,
    tools::nextest::require_version,
};

/// The first nextest that tells a wrapper which test it wraps.
const MIN_NEXTEST_VERSION: Version = Version::new(0, 9, 116);

/// Run tests, and check their use of network, processes and files against markers (Linux)
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  audit fast\n  audit full --deny-network")]
pub struct Args {
    /// A tier or a marker expression [default: all tests but ignored ones and those with an
    /// `excuses` marker]
    #[arg(value_name = "TIER|EXPR")]
    selection: Option<String>,
    /// Make DNS lookups, and connections to other machines, fail
    #[arg(long)]
    deny_network: bool,
    #[command(flatten)]
    levels: LevelArgs,
    /// Arguments for `cargo nextest run`
    #[arg(last = true, value_name = "NEXTEST_ARGS")]
    passed: Vec<String>,
}

/// The result of `audit` in JSON.
#[derive(Serialize)]
struct AuditResult {
    tests: BTreeMap<TestId, Observation>,
    /// Each path that several tests write, with those tests.
    races: BTreeMap<String, Vec<TestId>>,
    /// The tests that have no marker, and were seen to have no effect.
    pure: Vec<TestId>,
    failed: Vec<TestId>,
}

/// `leading_words` are the arguments between this program's name and our subcommand, such as
/// `tiers` in `cargo-tiers tiers audit`. nextest needs them to start this program as the observer.
pub fn run(invocation: &Invocation, args: Args, leading_words: Vec<String>) -> Result<Outcome> {
    tiers_watch::probe().context("cannot observe tests on this machine")?;
    // This comes first, because the build may replace this very program.
    let own_command = command_for_this_program(leading_words)?;

    let project = invocation.open()?;
    let config = &project.config;
    let selection = match &args.selection {
        Some(selection) => selection.clone(),
        None => default_selection(&config.definitions),
    };
    let tier = config.tier_or_expression(&selection)?;
    let request = RunRequest::new(&tier, NextestFlags::parse(&args.passed), &config.workspace)?;
    let nextest = project.nextest()?.with_flags_of(&request);
    require_version(&nextest.version, &MIN_NEXTEST_VERSION, "`audit`")?;

    let ledger_contents = project.read_ledger()?;
    let listings = Listings::of_tier(&project, &nextest, &request.tier, &request.target_flags())?;
    let inventory = listings.inventory(config, &ledger_contents.ledger);

    let auditor = Auditor {
        project: &project,
        nextest: &nextest,
        inventory: &inventory,
        request: &request,
        deny_network: args.deny_network,
    };
    let (audit, report) = auditor.observe(&ledger_contents, &own_command)?;
    save_observations(&project.paths, &ledger_contents.ledger, &audit)?;

    let findings = audit.findings(&inventory, &project.program);
    Ok(outcome(&selection, audit, &report, &inventory)
        .with_findings(findings_to_print(
            &project,
            findings,
            &args.levels.by_code(),
        ))
        .failing_if_denied())
}

/// The command line that reaches our subcommands.
fn command_for_this_program(leading_words: Vec<String>) -> Result<Vec<String>> {
    let program = std::env::current_exe().context("cannot find this program")?;
    let mut words = vec![program.display().to_string()];
    words.extend(leading_words);
    Ok(words)
}

/// The marker expression for every test that is not excused, such as `not quarantine`.
fn default_selection(definitions: &Definitions) -> String {
    let not_excused = definitions.not_excused_operands().join(" and ");
    if not_excused.is_empty() {
        "all".to_owned()
    } else {
        not_excused
    }
}

/// Saves `audit`, and keeps what earlier audits saw of other tests that are still in the ledger. It
/// fails if `audit` is empty.
fn save_observations(paths: &Paths, ledger: &Ledger, audit: &Audit) -> Result<()> {
    if audit.tests.is_empty() {
        return Err(Error::new(
            ErrorKind::Usage,
            "no test ran, so nothing was audited",
        ));
    }
    let mut saved = recent::load_audit(paths).unwrap_or_default();
    saved.tests.retain(|id, _| ledger.index_of(id).is_some());
    saved.tests.extend(audit.tests.clone());
    recent::save_audit(paths, &saved)
}

/// The summary, the JSON result and the exit code, before any findings are added.
fn outcome(
    selection: &str,
    audit: Audit,
    report: &JunitReport,
    inventory: &Inventory<'_>,
) -> Outcome {
    let failed: Vec<TestId> = report
        .cases
        .iter()
        .filter(|case| case.failure.is_some())
        .map(|case| case.id.clone())
        .collect();
    // A test that failed may have stopped before its other effects, so the audit is incomplete.
    let exit = if failed.is_empty() {
        output::CLEAN
    } else {
        output::FAILED
    };

    let pure = audit.pure_tests(inventory);
    let document = summary::describe(selection, &audit, &pure, &failed);
    let mut races = BTreeMap::new();
    for (path, tests) in audit.shared_writes() {
        races.insert(path.to_owned(), tests.into_iter().cloned().collect());
    }
    let result = AuditResult {
        tests: audit.tests,
        races,
        pure,
        failed,
    };
    Outcome::new(document, result).with_exit(exit)
}
