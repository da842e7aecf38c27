use serde::Serialize;
use tiers_core::{
    changes::{Change, Changes},
    finding::Finding,
    reconcile::SourceHints,
    text::count,
};

use super::ListingArgs;
use crate::{
    books::{self, Listed},
    error::Result,
    files::{self, Edit},
    output::{Document, Outcome},
    project::{Invocation, Project},
    render,
    source::Sources,
    store::{self, Stored},
};

const SHOWN_OF_ADDED: usize = 20;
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
pub struct Update {
    #[serde(flatten)]
    pub changes: Changes,
    pub tests: usize,
    #[serde(skip)]
    pub edits: Vec<Edit>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let (project, _lock) = call.locked_project()?;
    let stored = Stored::read_merging(&project)?;
    let mut update = plan(&project, &stored, &args.listing.list(&project)?)?;
    if !args.dry_run {
        files::apply(&project.root, &update.edits)?;
    }
    let mut document = Document::default();
    describe(&mut document, &update.changes);
    if !stored.conflicts.is_empty() {
        document
            .heading("Merged both sides of the conflicts in:")
            .names(&stored.conflicts, SHOWN_OF_OTHERS);
    }
    super::say_written(
        &mut document,
        &project,
        &update.edits,
        if args.dry_run { "Would write" } else { "Wrote" },
    );
    let findings = std::mem::take(&mut update.findings);
    Ok(Outcome::new(document, update).with_findings(&project, findings, &Default::default()))
}

pub fn plan(project: &Project, stored: &Stored, listed: &Listed) -> Result<Update> {
    let sources = Sources::new(&project.workspace, &listed.listings);
    let inventory = listed.inventory_with(project, &stored.ledger, &sources);
    let mut changes = Changes::between(&stored.ledger, &inventory);
    for change in changes.removed.iter_mut().filter(|change| sources.is_defined(&change.test)) {
        change.detail +=
            "; still in the source, but no recorded platform builds it with any tier's features";
    }
    // The index goes last, so that it is never ahead of the rows.
    let mut edits = store::row_edits(project, &inventory.ledger)?;
    edits.extend(render::edits(project, &inventory, stored.default_timings(), &stored.plans)?);
    for (label, timings) in stored
        .timings
        .iter()
        .filter(|(label, _)| stored.conflicts.contains(&store::timings_path(project, label)))
    {
        edits.extend(store::timings_edit(project, label, timings)?);
    }
    edits.extend(store::index_edit(project, &inventory.ledger)?);
    let findings =
        books::standing_findings(project, &inventory, &listed.listings, &stored.timings)?;
    Ok(Update { changes, tests: inventory.len(), edits, findings })
}

fn describe(document: &mut Document, changes: &Changes) {
    let line = |change: &Change| format!("{}: {}", change.test, change.detail);
    for (verb, changes, most) in [
        ("Added", &changes.added, SHOWN_OF_ADDED),
        ("Removed", &changes.removed, SHOWN_OF_OTHERS),
        ("Moved", &changes.moved, SHOWN_OF_OTHERS),
    ] {
        if !changes.is_empty() {
            document
                .line(format!("{verb} {}:", count(changes.len(), "test")))
                .names(changes.iter().map(line), most);
        }
    }
}
