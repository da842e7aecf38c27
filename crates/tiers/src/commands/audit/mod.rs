mod summary;

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde::Serialize;
use tiers_core::{
    TestSet,
    check::audit::{Audit, Observation},
    config::effects::EffectPattern,
    id::TestId,
    inventory::Inventory,
    ledger::Ledger,
    plan::{nextest_flags::NextestFlags, request::RunRequest},
    util::text::join,
};

use super::options::{LevelArgs, with_levels};
use crate::{
    error::{Context, Error, ErrorKind, Result},
    formats::junit::Run,
    output,
    output::Outcome,
    session::{invocation::Invocation, listings::Listings, project::Project, recent, whole_run},
    sys::paths::Paths,
    tools::{
        nextest::require_version,
        observer::{ObserverConfig, Session},
    },
};

/// The first nextest that tells a wrapper which test it wraps.
const NAMES_THE_TEST: Version = Version::new(0, 9, 116);

/// Run a tier under observation, and compare what its tests do with their markers (Linux)
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  audit fast\n  audit full --deny-network")]
pub struct Args {
    /// A tier or a marker expression [default: every test that is neither ignored nor excused]
    #[arg(value_name = "TIER|EXPR")]
    selection: Option<String>,
    /// Make calls that would leave the machine, and name look-ups, fail
    #[arg(long)]
    deny_network: bool,
    #[command(flatten)]
    levels: LevelArgs,
    /// Passed on to `cargo nextest run`
    #[arg(last = true, value_name = "NEXTEST_ARGS")]
    passed: Vec<String>,
}

#[derive(Serialize)]
struct AuditResult {
    tests: BTreeMap<TestId, Observation>,
    /// Each path that several tests write, with those tests.
    races: BTreeMap<String, Vec<TestId>>,
    /// The tests that have no marker, and were seen to have no effect.
    pure: Vec<TestId>,
    failed: Vec<TestId>,
}

/// `leading_words` stand between this program's name and our subcommand.
pub fn run(call: &Invocation, args: Args, leading_words: Vec<String>) -> Result<Outcome> {
    tiers_watch::probe().context("cannot observe tests on this machine")?;
    // Asked now: the build below may replace this very file.
    let exe = std::env::current_exe().context("cannot find this program")?;
    let launcher = [vec![exe.display().to_string()], leading_words].concat();
    let project = call.open()?;
    let unexcused = join(project.config.definitions.not_excused_operands(), " and ");
    let by_default = if unexcused.is_empty() {
        "all".to_owned()
    } else {
        unexcused
    };
    let selection = args.selection.as_ref().unwrap_or(&by_default);
    let tier = project.config.tier_or_expression(selection)?;
    let request = RunRequest::new(
        &tier,
        NextestFlags::parse(&args.passed),
        &project.config.workspace,
    )?;
    let nextest = project.nextest()?.with_flags_of(&request);
    require_version(&nextest.version, &NAMES_THE_TEST, "`audit`")?;
    let contents = project.read_ledger()?;
    let inventory = Listings::of_tier(&project, &nextest, &request.tier, &request.target_flags())?
        .inventory(&project.config, &contents.ledger);

    let planner = project
        .config
        .planner(&inventory, &contents.default_timings().costs);
    let mut config = whole_run::run_config(&project.paths, planner, &request)?;
    let markers = &project.config.definitions.markers;
    let patterns: Vec<&EffectPattern> = markers
        .iter()
        .flat_map(|marker| marker.effects.iter().chain(&marker.forbids))
        .collect();
    let orders = orders(&project, &request, &inventory, &patterns, args.deny_network)?;
    let session = Session::prepare(&project.paths, &orders, &launcher, &mut config)?;
    let run = whole_run::run(&project, &nextest, &inventory, &request, config)?.report;
    let mut audit = session.collect(&patterns)?;
    let expected = request.expected_tests(&inventory);
    complete(&mut audit, &run, &inventory, &expected, &orders.opted_out);
    remember(&project.paths, &contents.ledger, &audit)?;

    let failed: Vec<&TestId> = run
        .cases
        .iter()
        .filter(|case| case.failure.is_some())
        .map(|case| &case.id)
        .collect();
    let (pure, findings) = (
        audit.pure_tests(&inventory),
        audit.findings(&inventory, &project.program),
    );
    let document = summary::describe(selection, &audit, &pure, &failed);
    let mut races = BTreeMap::new();
    for (path, tests) in audit.shared_writes() {
        races.insert(path.to_owned(), tests.into_iter().cloned().collect());
    }
    let result = AuditResult {
        tests: audit.tests,
        races,
        pure,
        failed: failed.iter().copied().cloned().collect(),
    };
    let outcome = Outcome::new(document, result);
    // A test that failed may have stopped short of its effects, so this is no clean bill.
    let exit = if failed.is_empty() {
        output::CLEAN
    } else {
        output::FAILED
    };
    Ok(outcome
        .with_exit(exit)
        .with_findings(with_levels(&project, findings, &args.levels.levels()))
        .failing_if_denied())
}

fn orders(
    project: &Project,
    request: &RunRequest,
    inventory: &Inventory<'_>,
    patterns: &[&EffectPattern],
    deny_network: bool,
) -> Result<ObserverConfig> {
    let unobserved = project
        .config
        .definitions
        .markers
        .iter()
        .filter(|marker| !marker.observe);
    Ok(ObserverConfig {
        root: project
            .paths
            .root
            .canonicalize()
            .context("cannot find the workspace")?,
        cargo_folders: [
            project.paths.target_folder.clone(),
            project.paths.build_folder.clone(),
        ]
        .into_iter()
        .chain(
            request
                .flags
                .value("--target-dir")
                .map(|folder| project.paths.root.join(folder)),
        )
        .filter_map(|folder| folder.canonicalize().ok())
        .collect(),
        opens: patterns.iter().any(|pattern| pattern.watches_opens()),
        deny_network,
        opted_out: unobserved
            .flat_map(|own| inventory.ids(&inventory.tests_with_marker(&own.name)))
            .collect(),
    })
}

/// Gives every test an entry, so that one without a record can never look clean.
fn complete(
    audit: &mut Audit,
    run: &Run,
    inventory: &Inventory<'_>,
    expected: &TestSet,
    opted_out: &BTreeSet<TestId>,
) {
    let verdicts = run
        .cases
        .iter()
        .map(|case| (case.id.clone(), case.failure.is_none()));
    for (id, passed) in inventory
        .ids(expected)
        .into_iter()
        .map(|id| (id, false))
        .chain(verdicts)
    {
        let (has_record, opted_out) = (audit.tests.contains_key(&id), opted_out.contains(&id));
        let seen = audit.tests.entry(id).or_default();
        (seen.passed, seen.opted_out) = (passed, opted_out);
        if !has_record && !opted_out {
            seen.blind_spots.insert(
                "it left no record: it did not run, or a runner displaced the observer".to_owned(),
            );
        }
    }
}

/// Keeps what earlier audits saw of other tests, for `suggest`, `explain` and `report`.
fn remember(paths: &Paths, recorded: &Ledger, audit: &Audit) -> Result<()> {
    if audit.tests.is_empty() {
        return Err(Error::new(
            ErrorKind::Usage,
            "no test ran, so nothing was audited",
        ));
    }
    let mut all = recent::audit(paths).unwrap_or_default();
    all.tests.retain(|id, _| recorded.index_of(id).is_some());
    all.tests.extend(audit.tests.clone());
    recent::save_audit(paths, &all)
}
