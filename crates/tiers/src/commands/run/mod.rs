mod doctests;
mod runner;
mod scope;
mod summary;

use nextest_metadata::NextestExitCode;
use runner::Launch;
use scope::RunScope;
#[cfg(feature = "schema")]
pub use summary::RunResult;
use tiers_core::{
    inventory::hints::NoHints,
    plan::{nextest_flags::NextestFlags, request::RunRequest},
    render::{FiltersetWriter, ProfileRenderer, StartOrder},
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

const NO_TESTS: u8 = NextestExitCode::NO_TESTS_RUN as u8;

/// Build only what a selection needs, then hand over to nextest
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
    /// Only the tests that failed when they last ran, here or through a recipe
    #[arg(long)]
    last_failed: bool,
    /// Start tests in a random order, which the printed seed repeats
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
    /// Passed on to `cargo nextest run`
    #[arg(last = true, value_name = "NEXTEST_ARGS")]
    passed: Vec<String>,
}

impl Args {
    /// Our own names and `--package` mean what nextest's do.
    fn nextest_flags(&self) -> NextestFlags {
        let mut words = self.names.clone();
        words.extend(self.packages.iter().map(|name| format!("--package={name}")));
        words.extend(self.passed.iter().cloned());
        NextestFlags::parse(&words)
    }
}

pub fn run(call: &Invocation, args: Args, format: Option<Format>) -> Result<Outcome> {
    let project = &call.open()?;
    let tier = project.config.tier_or_expression(&args.selection)?;
    let request = RunRequest::new(&tier, args.nextest_flags(), &project.config.workspace)?;
    let nextest = project.nextest()?.with_flags_of(&request);
    let contents = project.ledger_folder().read()?;
    let inventory = project.config.recorded_inventory(&contents.ledger);

    let mut scope = RunScope::new(&inventory, &request);
    if let Some(base) = &args.changed {
        scope.keep_changed(project, base.as_deref())?;
    }
    // Always read, since this run is about to overwrite a report.
    let mut failures = Failures::load(&project.paths, &project.config.nextest, &inventory);
    if args.last_failed {
        scope.keep_failed(
            project,
            &nextest,
            &mut failures,
            &FiltersetWriter::new(&inventory),
        )?;
    }
    failures.save(&project.paths)?;

    let launch = Launch {
        project,
        nextest: &nextest,
        inventory: &inventory,
        scope: &scope,
        coverage: args.coverage,
        wants_json: format == Some(Format::Json),
    };
    let mut ran = runner::Ran::nothing(if scope.may_be_empty {
        output::CLEAN
    } else {
        NO_TESTS
    });
    if !scope.targets.is_empty() {
        let targets = scope.target_flags(project, args.coverage);
        let config = run_config(&launch, &contents, &targets, args.shuffle)?;
        ran = launch.run(&config, &targets, &mut failures)?;
    } else if !scope.may_be_empty {
        let among = if args.last_failed {
            " among those that last failed"
        } else {
            ""
        };
        let message = format!("`{}` has no test to run{among}", args.selection);
        return Ok(summary::outcome(ran, None).with_errors([Error::new(ErrorKind::Usage, message)]));
    }
    if ran.exit == output::CLEAN && tier.doctests && !args.last_failed && !scope.is_unaffected {
        ran.exit = doctests::run(&launch)?;
    }
    if ran.exit == output::CLEAN && !ran.cases.is_empty() {
        lockfile::remember(&project.paths, scope.is_whole().then_some(&tier))?;
    }
    Ok(summary::outcome(ran, args.durations))
}

fn run_config(
    &Launch {
        project,
        nextest,
        inventory,
        scope,
        ..
    }: &Launch<'_>,

    contents: &LedgerContents,
    targets: &[String],
    shuffle: Option<Option<u64>>,
) -> Result<RunConfig> {
    let tier = &scope.request.tier;
    let costs = &contents.default_timings().costs;
    let Some(seed) = shuffle else {
        let renderer = ProfileRenderer::new(project.config.planner(inventory, costs));
        let members = inventory.members_on_any_platform(tier);
        let profile = renderer.profile_for_run(
            tier,
            &scope.restriction,
            &members,
            StartOrder::CostliestFirst,
        );
        return Ok(RunConfig::new(
            &project.paths,
            &project.config.nextest,
            &tier.profile,
            profile,
        ));
    };
    // A shuffle must cover tests that the ledger has not seen, so it lists first.
    let listed = Listings::of_tier(project, nextest, tier, targets)?;
    let today = listed.inventory_with(&project.config, &contents.ledger, &NoHints);
    let renderer = ProfileRenderer::new(project.config.planner(&today, costs));
    let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
    progress(
        "Shuffling",
        format!("with seed {seed}; repeat this order with --shuffle={seed}"),
    );
    let profile = renderer.profile_for_run(
        tier,
        &scope.restriction,
        &today.built_tests(),
        StartOrder::Shuffled { seed },
    );
    Ok(RunConfig::new(
        &project.paths,
        &project.config.nextest,
        &tier.profile,
        profile,
    ))
}
