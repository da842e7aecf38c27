//! `ledger-update` records which tests exist and which markers they have. It changes no time.
//!
//! 1. It reads the ledger. If a file holds a merge conflict, both sides are read and merged.
//! 2. It lists today's tests with nextest, or reads the saved listings that `--from` names.
//! 3. It works out the edits to the ledger and to the generated files, in [`plan`]. `init` and
//!    `suggest --apply` share that step.
//! 4. It makes the edits, unless this is a `--dry-run`.
//! 5. It prints the tests that changed, and the findings that an update cannot fix. Those do not
//!    make it fail.

use std::collections::BTreeMap;

use serde::Serialize;
use tiers_core::{
    cost::Costs,
    finding::Finding,
    inventory::{
        changes::{TestChange, TestChanges},
        source::prediction,
    },
    util::text::{count, format_time},
};

use super::{
    options::{ListingArgs, findings_to_print},
    written_files,
};
use crate::{
    error::Result,
    formats::{
        ledger::{LedgerContents, LedgerFolder},
        source::WorkspaceSource,
    },
    output::{Document, Outcome},
    session::{
        checks, generated, invocation::Invocation, listings::Listings, project::Project, source,
        writing,
    },
    sys::edit::Edit,
};

/// How many tests are named in a list of routine changes, such as new tests.
const MAX_ROUTINE_NAMES: usize = 20;
/// How many tests or files are named in a list that the user should check, such as removed tests.
const MAX_NOTABLE_NAMES: usize = 200;

/// Record the current tests in the ledger, update the generated files, and show what changed
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  ledger-update\n  ledger-update --from macos.json --from linux.json"
)]
pub struct Args {
    #[command(flatten)]
    listing: ListingArgs,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

/// What changes when today's tests are recorded.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Update {
    #[serde(flatten)]
    pub changes: TestChanges,
    /// How many tests the updated ledger holds, over all platforms.
    pub tests: usize,
    /// The edits to the ledger and the generated files, in the order in which to make them.
    #[serde(skip)]
    pub edits: Vec<Edit>,
    /// The findings that remain after the edits.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let (project, _lock) = invocation.open_and_lock_if(!args.dry_run)?;
    // `Project::read_ledger` would refuse the merge conflicts that this command repairs.
    let ledger_contents = project.ledger_folder().read()?;
    let listings = if args.listing.from.is_empty() {
        Listings::here_to_record(&project, &ledger_contents.ledger)?
    } else {
        args.listing.list(&project)?
    };

    let mut update = plan(&project, &ledger_contents, &listings)?;
    if args.dry_run {
        writing::check_config(&project, &update.edits)?;
    } else {
        writing::write(&project, &update.edits)?;
    }

    let mut document = describe_changes(&update.changes, &ledger_contents.default_timings().costs);
    if !ledger_contents.conflicts.is_empty() {
        document
            .heading("Merged both sides of the conflicts in:")
            .names(&ledger_contents.conflicts, MAX_NOTABLE_NAMES);
    }
    let verb = if args.dry_run { "Would write" } else { "Wrote" };
    document.line(written_files::describe(
        verb,
        &update.edits,
        project.ledger_folder(),
    ));

    let findings = findings_to_print(
        &project,
        std::mem::take(&mut update.findings),
        &BTreeMap::new(),
    );
    Ok(Outcome::new(document, update).with_findings(findings))
}

/// Works out what recording `listings` would change. It writes nothing.
pub fn plan(
    project: &Project,
    ledger_contents: &LedgerContents,
    listings: &Listings,
) -> Result<Update> {
    let sources = WorkspaceSource::new(&project.config.workspace);
    let source_tests = source::tests(project);
    let mut inventory = listings.inventory_with(&project.config, &ledger_contents.ledger, &sources);
    if listings.are_of_this_checkout() && inventory.ledger.platforms.len() > 1 {
        let ledger = prediction::predict(&inventory, &source_tests, &sources);
        inventory = project.config.inventory(ledger, &listings.platform());
    }
    let changes = TestChanges::between(&ledger_contents.ledger, &inventory, &sources);

    let ledger_folder = project.ledger_folder();
    let mut edits = ledger_folder.row_edits(&inventory.ledger)?;
    edits.extend(generated::edits(project, &inventory, ledger_contents)?);
    edits.extend(merged_timings_edits(ledger_folder, ledger_contents)?);
    // The index goes last, so that it is never ahead of the rows.
    edits.extend(ledger_folder.index_edit(&inventory.ledger)?);

    let findings = checks::findings_beyond_drift(
        project,
        &inventory,
        &listings.listings,
        &source_tests,
        &ledger_contents.timings,
    )?;
    Ok(Update {
        changes,
        tests: inventory.len(),
        edits,
        findings,
    })
}

/// The edits that repair the files of timings that hold a merge conflict. The others are left
/// alone.
fn merged_timings_edits(
    ledger_folder: LedgerFolder<'_>,
    ledger_contents: &LedgerContents,
) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for (label, timings) in &ledger_contents.timings {
        let path = ledger_folder.timings_path(label);
        if ledger_contents.conflicts.contains(&path) {
            edits.extend(ledger_folder.timings_edit(label, timings)?);
        }
    }
    Ok(edits)
}

/// The tests that have changed in one way. Their title is `VERB 3 tests QUALIFIER:`.
struct ChangeGroup {
    verb: &'static str,
    qualifier: &'static str,
    changes: Vec<TestChange>,
    max_names: usize,
}

fn describe_changes(changes: &TestChanges, costs: &Costs) -> Document {
    let mut document = Document::default();
    for group in group_changes(changes) {
        if group.changes.is_empty() {
            continue;
        }
        let tests = count(group.changes.len(), "test");
        let lines = group
            .changes
            .iter()
            .map(|change| change_line(change, costs));
        document
            .line(format!("{} {tests}{}:", group.verb, group.qualifier))
            .names(lines, group.max_names);
    }
    document
}

/// The tests that moved between tiers matter most. They come last, since the end of the output is
/// what a user reads first.
fn group_changes(changes: &TestChanges) -> [ChangeGroup; 5] {
    let changes = changes.clone().with_renames_as_moves();
    let (between_tiers, within_tiers): (Vec<_>, Vec<_>) = changes
        .moved
        .into_iter()
        .partition(|change| change.crosses_tiers);
    let (renamed, changed) = within_tiers
        .into_iter()
        .partition(|change| change.paired_with.is_some());
    [
        ChangeGroup::new("Added", "", changes.added, MAX_ROUTINE_NAMES),
        ChangeGroup::new(
            "Renamed",
            ", judging by the names",
            renamed,
            MAX_NOTABLE_NAMES,
        ),
        ChangeGroup::new(
            "Changed",
            " within the same tiers",
            changed,
            MAX_ROUTINE_NAMES,
        ),
        ChangeGroup::new("Removed", "", changes.removed, MAX_NOTABLE_NAMES),
        ChangeGroup::new("Moved", " between tiers", between_tiers, MAX_NOTABLE_NAMES),
    ]
}

impl ChangeGroup {
    fn new(
        verb: &'static str,
        qualifier: &'static str,
        changes: Vec<TestChange>,
        max_names: usize,
    ) -> Self {
        Self {
            verb,
            qualifier,
            changes,
            max_names,
        }
    }
}

fn change_line(change: &TestChange, costs: &Costs) -> String {
    let mut line = format!("{}: {}", change.title(), change.detail);
    if change.crosses_tiers
        && let Some(cost) = costs.of_change(change)
    {
        line += &format!("; takes {}", format_time(cost));
    }
    line
}
