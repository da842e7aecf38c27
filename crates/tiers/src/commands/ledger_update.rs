use serde::Serialize;
use tiers_core::{
    cost::Costs,
    finding::Finding,
    inventory::changes::{TestChange, TestChanges},
    util::text::{count, format_time},
};

use super::{
    options::{ListingArgs, with_levels},
    written_files,
};
use crate::{
    error::Result,
    formats::{ledger::LedgerContents, source::Sources},
    output::{Document, Outcome},
    session::{
        checks, generated, invocation::Invocation, listings::Listings, project::Project, writing,
    },
    sys::edit::Edit,
};

const SHOWN_OF_HARMLESS: usize = 20;
const SHOWN_OF_OTHERS: usize = 200;

/// Record which tests exist and what marks them, render, and print what moved
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  ledger-update\n  ledger-update --from macos.json --from linux.json"
)]
pub struct Args {
    #[command(flatten)]
    listing: ListingArgs,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

/// All that recording today's tests would do.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Update {
    #[serde(flatten)]
    pub changes: TestChanges,
    pub tests: usize,
    #[serde(skip)]
    pub edits: Vec<Edit>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let (project, _lock) = call.open_and_lock_if(!args.dry_run)?;
    let contents = project.ledger_folder().read()?;
    let listed = if args.listing.from.is_empty() {
        Listings::here_to_record(&project, &contents.ledger)?
    } else {
        args.listing.list(&project)?
    };
    let mut update = plan(&project, &contents, &listed)?;
    if args.dry_run {
        writing::check_config(&project, &update.edits)?;
    } else {
        writing::write(&project, &update.edits)?;
    }
    let mut document = Document::default();
    describe(
        &mut document,
        &update.changes,
        &contents.default_timings().costs,
    );
    if !contents.conflicts.is_empty() {
        document
            .heading("Merged both sides of the conflicts in:")
            .names(&contents.conflicts, SHOWN_OF_OTHERS);
    }
    document.line(written_files::describe(
        if args.dry_run { "Would write" } else { "Wrote" },
        &update.edits,
        project.ledger_folder(),
    ));
    let findings = std::mem::take(&mut update.findings);
    Ok(Outcome::new(document, update).with_findings(with_levels(
        &project,
        findings,
        &Default::default(),
    )))
}

pub fn plan(project: &Project, contents: &LedgerContents, listed: &Listings) -> Result<Update> {
    let sources = Sources::new(&project.config.workspace);
    let inventory = listed.inventory_with(&project.config, &contents.ledger, &sources);
    let changes = TestChanges::between(&contents.ledger, &inventory, &sources);
    // The index goes last, so that it is never ahead of the rows.
    let mut edits = project.ledger_folder().row_edits(&inventory.ledger)?;
    edits.extend(generated::edits(project, &inventory, contents)?);
    for (label, timings) in contents.timings.iter().filter(|(label, _)| {
        contents
            .conflicts
            .contains(&project.ledger_folder().timings_path(label))
    }) {
        edits.extend(project.ledger_folder().timings_edit(label, timings)?);
    }
    edits.extend(project.ledger_folder().index_edit(&inventory.ledger)?);
    let findings =
        checks::remaining_findings(project, &inventory, &listed.listings, &contents.timings)?;
    Ok(Update {
        changes,
        tests: inventory.len(),
        edits,
        findings,
    })
}

/// What changed tier comes last, where it is read first.
fn describe(document: &mut Document, changes: &TestChanges, costs: &Costs) {
    let TestChanges {
        added,
        removed,
        moved,
        ..
    } = changes.clone().with_renames_as_moves();
    let (moved, stayed): (Vec<_>, Vec<_>) = moved.into_iter().partition(|own| own.crosses_tiers);
    let (renamed, changed) = stayed
        .into_iter()
        .partition(|own| own.paired_with.is_some());
    let line = |change: &TestChange| {
        let cost = costs.of_change(change).filter(|_| change.crosses_tiers);
        let cost = cost
            .map(|cost| format!("; takes {}", format_time(cost)))
            .unwrap_or_default();
        format!("{}: {}{cost}", change.title(), change.detail)
    };
    for (verb, how, changes, most) in [
        ("Added", "", added, SHOWN_OF_HARMLESS),
        ("Renamed", ", it seems", renamed, SHOWN_OF_OTHERS),
        (
            "Changed",
            " within the same tiers",
            changed,
            SHOWN_OF_HARMLESS,
        ),
        ("Removed", "", removed, SHOWN_OF_OTHERS),
        ("Moved", " between tiers", moved, SHOWN_OF_OTHERS),
    ] {
        if !changes.is_empty() {
            document
                .line(format!("{verb} {}{how}:", count(changes.len(), "test")))
                .names(changes.iter().map(line), most);
        }
    }
}
