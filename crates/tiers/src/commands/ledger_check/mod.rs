//! `ledger-check` is the guard: it fails if the workspace and the ledger disagree.
//!
//! 1. It lists today's tests with nextest, and meanwhile reads the ledger.
//! 2. It compares today's tests with the recorded ones.
//! 3. It reports the tests that differ, the generated files that are out of date, and whatever
//!    breaks one of the guard's other rules. With `--deep`, it also asks nextest what each profile
//!    selects.
//! 4. If it fails, it saves the listings, so that the ledger can be updated on another machine.
//!
//! # What runs on the second thread
//!
//! The guard should take little longer than nextest's listing, which it cannot do without. While
//! nextest lists, the main thread only waits for it. So a second thread does all the work that
//! needs no listing, in [`RecordedState::read`]:
//!
//! - It reads and parses the ledger.
//! - It evaluates every marker over the recorded tests, which gives the recorded inventory.
//! - It renders the generated files from that inventory, and compares them with those on disk.
//!
//! All three grow with the number of tests, so moving one of them after the listing adds its whole
//! time to the guard's. New work that needs only the ledger and the definitions belongs there too.
//!
//! The same thread then reads the tests in the source.
//!
//! Usually no test has changed. Then the recorded inventory is also today's, and the markers are
//! not evaluated a second time; see [`current_inventory`].

mod deep;

use serde::Serialize;
use tiers_core::{
    finding::Finding,
    id::{BuildName, Platform},
    inventory::{Inventory, changes::TestChanges, hints::NoHints, source::SourceTests},
    ledger::Ledger,
    util::text::count,
};

use super::{
    options::{LevelArgs, ListingArgs, findings_to_print},
    render::stale_file_finding,
};
use crate::{
    error::Result,
    formats::{
        config::Config,
        ledger::{LedgerContents, LedgerFolder},
        listing::with_marks,
        source::WorkspaceSource,
    },
    output::{Document, Findings, Outcome},
    session::{
        checks, generated, invocation::Invocation, listings::Listings, project::Project, source,
        writing,
    },
    sys::{edit::Edit, paths::Paths, process, progress::progress, temp},
};

/// Check that the tests match the ledger and the tiers meet their budgets. Runs no tests
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ledger-check\n  \
        ledger-check --message-format github -W stale-measurement\n  ledger-check --deep")]
pub struct Args {
    #[command(flatten)]
    listing: ListingArgs,
    /// Also check that nextest selects the right tests with each committed profile
    #[arg(long, conflicts_with = "from")]
    deep: bool,
    #[command(flatten)]
    levels: LevelArgs,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CheckResult {
    /// How many tests are built on this platform.
    tests: usize,
}

/// Everything that follows from the ledger and the definitions, without a listing.
struct RecordedState<'a> {
    ledger_contents: LedgerContents,
    /// The recorded tests, with the markers that today's definitions put on them.
    inventory: Inventory<'a>,
    /// The edits that the generated files need. They are rendered from the recorded tests and not
    /// from today's, so that a new test is one finding, and not also a stale file.
    pending_edits: Vec<Edit>,
}

impl<'a> RecordedState<'a> {
    /// This runs on the second thread, while nextest lists.
    fn read(project: &'a Project) -> Result<Self> {
        let ledger_contents = project.read_ledger()?;
        let inventory = project.config.recorded_inventory(&ledger_contents.ledger);
        let pending_edits = generated::edits(project, &inventory, &ledger_contents)?;
        Ok(Self {
            ledger_contents,
            inventory,
            pending_edits,
        })
    }
}

/// How the workspace differs from the ledger.
struct Comparison<'a> {
    ledger_contents: LedgerContents,
    /// Today's tests.
    inventory: Inventory<'a>,
    changes: TestChanges,
    /// The edits that the generated files and the ledger's index need.
    pending_edits: Vec<Edit>,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let project = invocation.open()?;
    let ((recorded, source), listings) = process::in_parallel(
        || (RecordedState::read(&project), source::tests(&project)),
        || args.listing.list(&project),
    );
    let recorded = recorded?;
    let listings = listings?;

    let comparison = Comparison::new(&project, recorded, &listings)?;
    let mut findings = comparison.findings(&project, &listings, &source)?;
    if args.deep {
        findings.extend(deep::findings(
            &project,
            &comparison.inventory,
            &comparison.ledger_contents,
        )?);
    }

    let findings = findings_to_print(&project, findings, &args.levels.by_code());
    if findings.has_denied() {
        save_listings(&project.paths, &listings, &comparison.changes)?;
    }
    Ok(outcome(&comparison.inventory, findings))
}

impl<'a> Comparison<'a> {
    fn new(project: &'a Project, recorded: RecordedState<'a>, listings: &Listings) -> Result<Self> {
        let config = &project.config;
        let recorded_ledger = &recorded.ledger_contents.ledger;
        // The source has no part in the verdict, so it gives no hints here. Below, it only says why
        // a test is missing.
        let current_ledger = listings.ledger(config, recorded_ledger, &NoHints);

        let mut pending_edits = recorded.pending_edits;
        writing::check_config(project, &pending_edits)?;
        pending_edits.extend(index_edit(
            project.ledger_folder(),
            recorded_ledger,
            &current_ledger,
        )?);

        let inventory = current_inventory(
            config,
            recorded.inventory,
            current_ledger,
            &listings.platform(),
        );
        let sources = WorkspaceSource::new(&config.workspace);
        let changes = TestChanges::between(recorded_ledger, &inventory, &sources);
        Ok(Self {
            ledger_contents: recorded.ledger_contents,
            inventory,
            changes,
            pending_edits,
        })
    }

    /// Every finding but those of `--deep`.
    fn findings(
        &self,
        project: &Project,
        listings: &Listings,
        source: &SourceTests,
    ) -> Result<Vec<Finding>> {
        let guard = checks::guard(&project.program, &self.inventory);
        let mut findings = guard.check_drift(&self.changes, &self.ledger_contents.ledger);
        for edit in &self.pending_edits {
            findings.push(stale_file_finding(&project.program, edit, "ledger-update"));
        }
        findings.extend(checks::findings_beyond_drift(
            project,
            &self.inventory,
            &listings.listings,
            source,
            &self.ledger_contents.timings,
        )?);
        Ok(findings)
    }
}

/// The inventory of today's tests. Making one evaluates every marker over every test, so the
/// `recorded` one is used again if it has the same tests.
fn current_inventory<'a>(
    config: &'a Config,
    recorded: Inventory<'a>,
    current_ledger: Ledger,
    platform: &Platform,
) -> Inventory<'a> {
    if recorded.platform == *platform && recorded.ledger.agrees_with(&current_ledger) {
        recorded
    } else {
        config.inventory(current_ledger, platform)
    }
}

/// The edit that the ledger's index needs, if the tiers have changed.
///
/// The index also lists the recorded platforms. Those are left as they are, because it is no fault
/// to run the guard on a platform that nobody has recorded.
fn index_edit(
    ledger_folder: LedgerFolder<'_>,
    recorded: &Ledger,
    current: &Ledger,
) -> Result<Option<Edit>> {
    if recorded.tiers == current.tiers {
        return Ok(None);
    }
    ledger_folder.index_edit(&Ledger {
        platforms: recorded.platforms.clone(),
        tiers: current.tiers.clone(),
        tests: Vec::new(),
    })
}

/// Leaves this platform's listings where CI can upload them. The user is told about them only if
/// there are `changes` for `ledger-update --from` to record.
fn save_listings(paths: &Paths, listings: &Listings, changes: &TestChanges) -> Result<()> {
    for ((build, json), listing) in listings.json.iter().zip(&listings.listings) {
        let (file_name, tier_flag) = if *build == BuildName::default_build() {
            ("listing.json".to_owned(), String::new())
        } else {
            (format!("listing-{build}.json"), format!(" --tier {build}"))
        };
        let path = paths.tiers_folder().join(file_name);
        temp::write_atomically(&path, &with_marks(json, listing))?;

        if !changes.is_empty() {
            let path = paths.relative(&path);
            progress(
                "Saved",
                format!(
                    "{path}; to record it from another machine, pass it to \
                     `ledger-update{tier_flag} --from`"
                ),
            );
        }
    }
    Ok(())
}

fn outcome(inventory: &Inventory<'_>, findings: Findings) -> Outcome {
    let tests = inventory.built_tests().count_ones(..);
    let mut document = Document::default();
    if !findings.has_denied() {
        document.line(format!(
            "The ledger is up to date: {}, {}.",
            count(tests, "test"),
            count(inventory.definitions.tiers.len(), "tier")
        ));
    }
    Outcome::new(document, CheckResult { tests })
        .with_findings(findings)
        .failing_if_denied()
}
