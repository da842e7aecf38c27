//! The `run` command, which builds only what a selection needs and then hands over to nextest.
//!
//! One run goes through these steps:
//!
//! 1. **Scope.** The tier or expression, `--package`, `--changed` and `--last-failed` decide which
//!    tests are to run, and which targets can hold them ([`scope`]).
//! 2. **Build.** Only those targets are named to cargo. The programs that their tests may start are
//!    built first, since cargo would leave them out of date ([`runner`]).
//! 3. **nextest.** It builds those targets and runs the tests, with a profile that is rendered for
//!    this run. The failures in its report are saved for `--last-failed`.
//! 4. **Missing tests.** If nothing failed, the report is compared with the ledger. If a test is
//!    missing because its binary is stale, that package is cleaned and steps 2 and 3 are repeated
//!    once. Tests that are still missing are named in a warning ([`summary`]).
//! 5. **`cargo test`.** If the tests passed, cargo runs the tier's unlisted harnesses and doctests,
//!    if it has any ([`cargo_test`]).
//!
//! The exit code is nextest's, or cargo's if the last step fails.

mod cargo_test;
mod runner;
mod scope;
mod summary;

use nextest_metadata::NextestExitCode;
use runner::{Runner, TestResults};
use scope::RunScope;
#[cfg(feature = "schema")]
pub use summary::RunResult;
use tiers_core::{
    TestSet,
    inventory::{Inventory, hints::NoHints},
    plan::{nextest_flags::NextestFlags, request::RunRequest},
    render::{ProfileRenderer, StartOrder},
};

use crate::{
    error::{Error, ErrorKind, Result},
    formats::ledger::LedgerContents,
    output,
    output::{Format, Outcome},
    session::{change::lockfile, failures::Failures, invocation::Invocation, listings::Listings},
    sys::progress::progress,
    tools::nextest::RunConfig,
};

/// nextest's exit code for a selection without tests.
const NO_TESTS: u8 = NextestExitCode::NO_TESTS_RUN as u8;

/// Run a tier with nextest, and build only the targets that it needs
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  run fast\n  run fast -p engine --last-failed\n  \
        run 'unit and not slow' parser -- --no-capture\n  run full --changed=origin/main"
)]
pub struct Args {
    /// A tier or a marker expression
    #[arg(value_name = "TIER|EXPR")]
    selection: String,
    /// Only tests whose names contain one of these
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only this package's tests, built with the features of the whole workspace
    #[arg(long = "package", short, value_name = "PACKAGE")]
    packages: Vec<String>,
    /// Only the tests that failed when they last ran, with this tool or a just recipe
    #[arg(long)]
    last_failed: bool,
    /// Start tests in a random order. Pass the printed seed to repeat it
    #[arg(long, value_name = "SEED", require_equals = true)]
    shuffle: Option<Option<u64>>,
    /// Afterwards, show the N slowest tests; 0 shows all
    #[arg(long, value_name = "N")]
    durations: Option<usize>,
    /// Only the packages that changes since REV can affect [default: the main branch]
    #[arg(long, value_name = "REV", require_equals = true)]
    changed: Option<Option<String>>,
    /// Run under cargo-llvm-cov
    #[arg(long)]
    coverage: bool,
    /// Arguments for `cargo nextest run`
    #[arg(last = true, value_name = "NEXTEST_ARGS")]
    passed: Vec<String>,
}

impl Args {
    /// The flags after `--`, together with the names and `--package` before it, which mean the same
    /// as nextest's.
    fn nextest_flags(&self) -> NextestFlags {
        let mut words = self.names.clone();
        words.extend(self.packages.iter().map(|name| format!("--package={name}")));
        words.extend(self.passed.iter().cloned());
        NextestFlags::parse(&words)
    }
}

pub fn run(invocation: &Invocation, args: Args, format: Option<Format>) -> Result<Outcome> {
    let project = &invocation.open()?;
    let tier = project.config.tier_or_expression(&args.selection)?;
    let request = RunRequest::new(&tier, args.nextest_flags(), &project.config.workspace)?;
    let nextest = project.nextest()?.with_flags_of(&request);
    let ledger_contents = project.ledger_folder().read()?;
    let inventory = project.config.recorded_inventory(&ledger_contents.ledger);

    let mut scope = RunScope::new(&inventory, &request);
    if let Some(base) = &args.changed {
        scope.keep_changed(project, base.as_deref())?;
    }
    // Failures are read even without `--last-failed`, since this run will overwrite a report.
    let mut failures = Failures::load(&project.paths, &project.config.nextest, &inventory);
    if args.last_failed {
        scope.keep_failed(project, &nextest, &mut failures)?;
    }
    failures.save(&project.paths)?;
    if scope.targets.is_empty() && !scope.may_be_empty {
        return Ok(no_tests_outcome(&args));
    }

    let runner = Runner {
        project,
        nextest: &nextest,
        inventory: &inventory,
        scope: &scope,
        coverage: args.coverage,
        keeps_stdout_clean: format.is_some_and(Format::is_structured),
    };
    let mut results = run_tests(&runner, &args, &ledger_contents, &mut failures)?;
    if results.exit == output::CLEAN && !args.last_failed && !scope.nothing_is_affected {
        results.exit = cargo_test::run(&runner)?;
    }

    // A later `--changed` compares the dependencies with those of the tier's last whole pass.
    if results.exit == output::CLEAN && !results.cases.is_empty() {
        lockfile::save_hash(&project.paths, scope.is_whole_tier().then_some(&tier))?;
    }
    Ok(summary::outcome(results, args.durations))
}

/// The outcome when no target can hold a selected test, so that nextest is not even started.
fn no_tests_outcome(args: &Args) -> Outcome {
    let mut message = format!("`{}` has no tests to run", args.selection);
    if args.last_failed {
        message += " among those that last failed";
    }
    summary::outcome(TestResults::empty(NO_TESTS), None)
        .with_errors([Error::new(ErrorKind::Usage, message)])
}

/// Builds and runs the tests in the runner's scope. A scope without targets passes.
fn run_tests(
    runner: &Runner<'_>,
    args: &Args,
    ledger_contents: &LedgerContents,
    failures: &mut Failures,
) -> Result<TestResults> {
    if runner.scope.targets.is_empty() {
        return Ok(TestResults::empty(output::CLEAN));
    }
    let target_flags = runner.scope.target_flags(runner.project, args.coverage);
    let config = match args.shuffle {
        Some(seed) => shuffled_config(runner, ledger_contents, &target_flags, seed)?,
        None => costliest_first_config(runner, ledger_contents),
    };
    runner.run(&config, &target_flags, failures)
}

fn costliest_first_config(runner: &Runner<'_>, ledger_contents: &LedgerContents) -> RunConfig {
    let inventory = runner.inventory;
    let members = inventory.members_on_any_platform(&runner.scope.request.tier);
    run_config(
        runner,
        ledger_contents,
        inventory,
        &members,
        StartOrder::CostliestFirst,
    )
}

/// The config for `--shuffle`. It draws a seed if the user gave none.
fn shuffled_config(
    runner: &Runner<'_>,
    ledger_contents: &LedgerContents,
    target_flags: &[String],
    seed: Option<u64>,
) -> Result<RunConfig> {
    // A shuffle must also cover tests that are not in the ledger yet, so the tests are listed
    // first.
    let tier = &runner.scope.request.tier;
    let listings = Listings::of_tier(runner.project, runner.nextest, tier, target_flags)?;
    let inventory =
        listings.inventory_with(&runner.project.config, &ledger_contents.ledger, &NoHints);

    let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
    progress(
        "Shuffling",
        format!("with seed {seed}; repeat this order with --shuffle={seed}"),
    );
    let tests = inventory.built_tests();
    let order = StartOrder::Shuffled { seed };
    Ok(run_config(
        runner,
        ledger_contents,
        &inventory,
        &tests,
        order,
    ))
}

/// The user's nextest config, with a profile that selects the tests in the runner's scope and
/// starts `tests_to_order` in `order`.
fn run_config(
    runner: &Runner<'_>,
    ledger_contents: &LedgerContents,
    inventory: &Inventory<'_>,
    tests_to_order: &TestSet,
    order: StartOrder,
) -> RunConfig {
    let Runner { project, scope, .. } = runner;
    let tier = &scope.request.tier;
    let costs = &ledger_contents.default_timings().costs;
    let renderer = ProfileRenderer::new(project.config.planner(inventory, costs));
    let profile = renderer.profile_for_run(tier, &scope.restriction, tests_to_order, order);
    RunConfig::new(
        &project.paths,
        &project.config.nextest,
        &tier.profile,
        profile,
    )
}
