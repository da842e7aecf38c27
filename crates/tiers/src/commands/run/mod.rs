mod scope;
mod summary;

use std::process::{Command, ExitStatus, Stdio};

use nextest_metadata::NextestExitCode;
use scope::RunScope;
use tiers_core::{definitions::Tier, hints::NoHints, inventory::Inventory, narrow};

use crate::{
    error::{Error, Result},
    failures,
    invocation::Invocation,
    listed::Listed,
    nextest::{Nextest, junit::Run},
    output::{self, Format, Outcome, progress},
    process,
    project::Project,
    render::{
        renderer::{Renderer, report_path},
        run_config::RunConfig,
    },
    store::Stored,
};

/// With one of these the user chooses the targets, and cargo would add ours to theirs.
const TARGET_FLAGS: &[&str] = &[
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--tests",
    "--example",
    "--examples",
    "--bench",
    "--benches",
    "--all-targets",
];

/// Build only what a selection needs, then hand over to nextest
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  run fast\n  run fast --last-failed\n  \
        run 'unit and not slow' parser -- --no-capture\n  run full --changed=origin/main")]
pub struct Args {
    /// A tier or a marker expression
    #[arg(value_name = "TIER|EXPR")]
    selection: String,
    /// Only tests whose names contain one of these
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only the tests that failed when they last ran, here or through a recipe
    #[arg(long)]
    last_failed: bool,
    /// Start tests in a random order, which the printed seed repeats
    #[arg(long, value_name = "SEED", require_equals = true)]
    shuffle: Option<Option<u64>>,
    /// Afterwards, show the N slowest tests; 0 shows all
    #[arg(long, value_name = "N")]
    durations: Option<usize>,
    /// Only packages changed since REV, and those that depend on them [default: the main branch]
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
    /// Whether one of `flags` is passed on to nextest.
    fn passes(&self, flags: &[&str]) -> bool {
        self.passed.iter().filter_map(|word| word.split('=').next()).any(|own| flags.contains(&own))
    }
}

pub fn run(call: &Invocation, args: Args, format: Option<Format>) -> Result<Outcome> {
    let mut project = call.project()?;
    if args.changed.is_some() {
        project.cargo.resolve_reach(&mut project.workspace)?;
    }
    let project = &project;
    let tier = project.tier_or_expression(&args.selection)?;
    let nextest = Nextest::find(project)?;
    let stored = Stored::read_merging(project)?;
    let inventory = project.recorded(&stored.ledger);
    let renderer = Renderer::new(project, &inventory, &stored.default_timings().costs);

    let mut scope = RunScope {
        filter: renderer.speller.select(&tier.select),
        targets: narrow::touched_targets(&inventory, &tier),
    };
    if let Some(base) = &args.changed {
        scope.keep_changed(project, base.as_deref())?;
    }
    // Always asked, since this run is about to overwrite a report.
    let failed = failures::update(project, &inventory, None)?;
    if args.last_failed {
        scope.keep_failed(&renderer.speller, failed);
    }
    if scope.targets.is_empty() {
        let among = match (args.last_failed, &args.changed) {
            (true, _) => " among those that last failed",
            (_, Some(_)) => " in the packages that a change affects",
            _ => "",
        };
        let message = format!("`{}` has no test to run{among}", args.selection);
        let outcome = summary::outcome(NextestExitCode::NO_TESTS_RUN as u8, Vec::new(), None);
        return Ok(outcome.with_errors([Error::new(message)]));
    }
    let targets = if args.passes(TARGET_FLAGS) { Vec::new() } else { scope.flags(project, &tier) };
    let profile = match args.shuffle {
        None => renderer.for_run(&tier, scope.filter, &inventory.tier_anywhere(&tier), None),
        Some(seed) => {
            // A shuffle must cover tests that the ledger has not seen, so it lists first.
            let today = Listed::of_tier(project, &nextest, &tier, &targets)?.inventory_with(
                project,
                &stored.ledger,
                &NoHints,
            );
            let renderer = Renderer::new(project, &today, &stored.default_timings().costs);
            renderer.for_run(&tier, scope.filter, &today.built(), Some(announced(seed)))
        }
    };

    let file = RunConfig::new(project, &profile).write(project)?;
    let mut command =
        nextest.command(if args.coverage { coverage_words(project)? } else { &["nextest", "run"] });
    command.args(tier.nextest_arguments(&tier.profile, &targets)).arg("--config-file").arg(&file.0);
    command.args((!args.passes(&["--no-tests"])).then_some("--no-tests=fail"));
    command.args(&args.names).args(&args.passed);
    hand_over(project, &inventory, &tier, command, &args, format == Some(Format::Json))
}

/// Runs nextest and then the doctests, and reads the report if anybody wants it.
fn hand_over(
    project: &Project,
    inventory: &Inventory<'_>,
    tier: &Tier,
    mut nextest: Command,
    args: &Args,
    wants_json: bool,
) -> Result<Outcome> {
    let report = report_path(project, tier, &tier.profile);
    let before = failures::modified(&report);
    let finish = |command: &mut Command| {
        process::status(if wants_json { command.stdout(std::io::stderr()) } else { command })
    };
    let mut status = finish(&mut nextest)?;
    // A recipe may overwrite the report before our next run has read it.
    failures::update(project, inventory, None)?;
    if status.success() && tier.doctests && args.names.is_empty() && !args.last_failed {
        let mut doctests = project.cargo.command(tier.build.doctest_arguments());
        status = finish(doctests.args(&project.cargo.flags))?;
    }
    let has_report =
        (wants_json || args.durations.is_some()) && failures::modified(&report) != before;
    let cases = if has_report { Run::read(&report, inventory)?.cases } else { Vec::new() };
    Ok(summary::outcome(exit_code(status), cases, args.durations))
}

fn announced(seed: Option<u64>) -> u64 {
    let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
    progress("Shuffling", format!("with seed {seed}; repeat this order with --shuffle={seed}"));
    seed
}

fn coverage_words(project: &Project) -> Result<&'static [&'static str]> {
    match process::stdout(project.cargo.command(["llvm-cov", "--version"]).stderr(Stdio::null()))? {
        Some(_) => Ok(&["llvm-cov", "nextest"]),
        None => Err(Error::new("cargo-llvm-cov is not installed")
            .help("install it with `cargo install --locked cargo-llvm-cov`".to_owned())),
    }
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(output::FAILED)
}
