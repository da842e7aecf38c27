use std::{
    cell::OnceCell,
    cmp::Reverse,
    collections::BTreeSet,
    process::{Command, ExitStatus, Stdio},
};

use nextest_metadata::NextestExitCode;
use serde_json::json;
use tiers_core::{
    definitions::Tier,
    expr::Expr,
    id::{Scope, TestId},
    ledger::Ledger,
    narrow, pick,
    priority::Priorities,
    reconcile::NoHints,
    spell::Spelling,
    text::{count, time},
    workspace::Target,
};

use crate::{
    books,
    error::{Error, Result},
    git,
    nextest::{
        Nextest,
        junit::{Case, Run},
        listing::RawListing,
        reports,
    },
    output::{
        self,
        Column::{Name, Number},
        Document, Format, Outcome, progress,
    },
    process,
    project::{Invocation, Project},
    render::{
        profiles::{Renderer, Selection},
        scratch::RunConfig,
    },
    store::Stored,
};

/// With one of these the user chooses the targets, and cargo would add ours to theirs.
const TARGET_FLAGS: [&str; 10] = [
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
#[command(
    after_help = "Examples:\n  run fast\n  run fast --last-failed\n  run 'unit and not slow' parser -- --no-capture\n  run full --changed=origin/main"
)]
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

pub fn run(call: &Invocation, args: Args, format: Option<Format>) -> Result<Outcome> {
    let mut project = call.project()?;
    if args.changed.is_some() {
        project.cargo.resolve_reach(&mut project.workspace)?;
    }
    let project = &project;
    let tier = project.tier_or_expression(&args.selection)?;
    let nextest = Nextest::find(project)?;
    let stored = Stored::read_merging(project)?;
    let inventory = books::recorded(project, &stored.ledger);
    let renderer = Renderer::new(project, &inventory, &stored.default_timings().costs);

    let mut scope = RunScope {
        filter: renderer.speller.select(&tier.select),
        targets: narrow::touched_targets(&inventory, &tier),
    };
    if let Some(base) = &args.changed {
        scope.keep_changed(project, base.as_deref())?;
    }
    // Always asked, since this run is about to overwrite a report.
    let failed = reports::failures(project, &inventory, None)?;
    if args.last_failed {
        scope.keep_failed(&renderer, failed);
    }
    if scope.targets.is_empty() {
        output::print_error(
            &Error::new(format!("`{}` selects no test to run", args.selection)),
            false,
        );
        return Ok(outcome(NextestExitCode::NO_TESTS_RUN as u8, Vec::new(), None));
    }
    let has_flag = |flags: &[&str]| {
        args.passed.iter().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
    };
    let flags = if has_flag(&TARGET_FLAGS) { Vec::new() } else { scope.flags(project, &tier) };

    let config = match args.shuffle {
        None => {
            let members = inventory.tier_anywhere(&tier);
            let selection = Selection {
                filter: scope.filter,
                members: &members,
                priorities: &renderer.priorities(&members),
                imposed: false,
            };
            RunConfig::new(project, &renderer.profile(&tier, &tier.profile, &selection, None))
        }
        Some(seed) => {
            shuffled(project, &nextest, &stored.ledger, &tier, scope.filter, &flags, seed)?
        }
    };
    let file = config.write(project)?;
    let mut command =
        nextest.command(if args.coverage { coverage_words(project)? } else { &["nextest", "run"] });
    command.args(tier.nextest_arguments(&tier.profile, &flags)).arg("--config-file").arg(&file.0);
    command
        .args((!has_flag(&["--no-tests"])).then_some("--no-tests=fail"))
        .args(&args.names)
        .args(&args.passed);
    let report = reports::path(project, &tier, &tier.profile);
    let before = reports::modified(&report);
    let wants_json = format == Some(Format::Json);
    let hand_over = |command: &mut Command| {
        process::status(if wants_json { command.stdout(std::io::stderr()) } else { command })
    };
    let mut status = hand_over(&mut command)?;
    if status.success() && tier.doctests && args.names.is_empty() && !args.last_failed {
        status = hand_over(
            project.cargo.command(tier.build.doctest_arguments()).args(&project.cargo.flags),
        )?;
    }
    let has_report =
        (wants_json || args.durations.is_some()) && reports::modified(&report) != before;
    let cases = if has_report { Run::read(&report, &inventory)?.cases } else { Vec::new() };
    Ok(outcome(exit_code(status), cases, args.durations))
}

fn outcome(exit: u8, mut cases: Vec<Case>, durations: Option<usize>) -> Outcome {
    cases.sort_by_key(|case| Reverse(case.time));
    let slowest = &cases
        [..durations.map_or(0, |most| if most == 0 { cases.len() } else { most.min(cases.len()) })];
    let mut document = Document::default();
    if !slowest.is_empty() {
        document.heading("Slowest tests").table(
            [Number("Time"), Name("Test")],
            slowest.iter().map(|case| [time(case.time), case.id.to_string()]),
        );
    }
    let failed: Vec<_> =
        cases.iter().filter(|case| case.failure.is_some()).map(|case| &case.id).collect();
    let slowest: Vec<_> = slowest
        .iter()
        .map(|case| json!({ "test": case.id, "seconds": case.time.as_secs_f64() }))
        .collect();
    Outcome::new(
        document,
        json!({ "exit": exit, "ran": cases.len(), "failed": failed, "slowest": slowest }),
    )
    .with_exit(exit)
}

/// The tests to run, and the targets that may hold them.
struct RunScope<'a> {
    filter: Spelling,
    targets: Vec<&'a Target>,
}

impl RunScope<'_> {
    fn keep_changed(&mut self, project: &Project, base: Option<&str>) -> Result<()> {
        match pick::affected_packages(
            &git::diff(project, base)?,
            &project.definitions,
            &project.workspace,
        ) {
            Err(why) => progress("Changed", format!("possibly everything: {why}")),
            Ok(packages) => {
                progress("Changed", tiers_core::text::list_or(&packages, "no package"));
                self.targets.retain(|target| packages.contains(target.package.as_str()));
                self.filter = Expr::and([
                    self.filter.clone(),
                    Expr::or(packages.iter().map(|name| Expr::Leaf(format!("package(={name})")))),
                ]);
            }
        }
        Ok(())
    }

    fn keep_failed(&mut self, renderer: &Renderer<'_>, failed: BTreeSet<TestId>) {
        progress(
            "Rerunning",
            format!("from {} whose latest run failed", count(failed.len(), "test")),
        );
        self.targets.retain(|target| failed.iter().any(|id| id.binary == target.id));
        self.filter = Expr::and([
            self.filter.clone(),
            renderer.speller.scopes(&failed.into_iter().map(Scope::Test).collect()),
        ]);
    }

    fn flags(&self, project: &Project, tier: &Tier) -> Vec<String> {
        // A full resolve is slow, and only targets with `required-features` need it.
        let unified = OnceCell::new();
        let may_build = |target: &Target| {
            let features = unified.get_or_init(|| project.cargo.unified_features(&tier.build).ok());
            let on = features.as_ref().and_then(|features| features.get(&target.package));
            on.is_none_or(|on| {
                target
                    .required_features
                    .iter()
                    .all(|feature| feature.contains('/') || on.contains(feature))
            })
        };
        narrow::target_flags(&project.workspace, &tier.build, &self.targets, &may_build)
    }
}

/// A shuffle must cover tests that the ledger has not seen, so it lists first.
fn shuffled(
    project: &Project,
    nextest: &Nextest<'_>,
    recorded: &Ledger,
    tier: &Tier,
    filter: Spelling,
    flags: &[String],
    seed: Option<u64>,
) -> Result<RunConfig> {
    let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
    progress("Shuffling", format!("with seed {seed}; repeat this order with --shuffle={seed}"));
    let listing = RawListing::parse(&nextest.list(&tier.build, flags)?, "what nextest printed")?
        .to_listing(&tier.build_name);
    let inventory = books::Listed { listings: vec![listing], json: Vec::new() }
        .inventory_with(project, recorded, &NoHints);
    let (members, no_costs) = (inventory.built(), Default::default());
    let selection = Selection {
        filter,
        members: &members,
        priorities: &Priorities::shuffled(&inventory, &members, seed),
        imposed: true,
    };
    Ok(RunConfig::new(
        project,
        &Renderer::new(project, &inventory, &no_costs).profile(
            tier,
            &tier.profile,
            &selection,
            None,
        ),
    ))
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
