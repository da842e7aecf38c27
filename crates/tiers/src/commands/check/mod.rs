mod deep;

use serde_json::json;
use tiers_core::{
    changes::Changes, finding::Finding, id::BuildName, inventory::Inventory, ledger::Ledger,
    reconcile::NoHints, text::count,
};

use super::{LevelArgs, ListingArgs, render::stale};
use crate::{
    error::Result,
    files::relative,
    invocation::Invocation,
    listed::Listed,
    output::{Document, Outcome, progress},
    project::Project,
    render, scratch, standing,
    store::{self, Stored},
};

/// The guard: fail if the workspace and the ledger disagree. Runs no test, writes no tracked file
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  ledger-check\n  \
        ledger-check --message-format github -W stale-measurement\n  ledger-check --deep")]
pub struct Args {
    #[command(flatten)]
    listing: ListingArgs,
    /// Also ask nextest what each committed profile selects
    #[arg(long, conflicts_with = "from")]
    deep: bool,
    #[command(flatten)]
    levels: LevelArgs,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.project()?;
    let (stored, listed) = std::thread::scope(|scope| {
        let stored = scope.spawn(|| Stored::read(&project));
        let listed = args.listing.list(&project);
        (stored.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), listed)
    });
    let (stored, listed) = (stored?, listed?);
    let inventory = listed.inventory_with(&project, &stored.ledger, &NoHints);
    let changes = Changes::between(&stored.ledger, &inventory);

    let mut findings = standing::guard(&project, &inventory).drift(&changes, &stored.ledger);
    findings.extend(stale_files(&project, &stored, &inventory, changes.is_empty())?);
    findings.extend(standing::findings(&project, &inventory, &listed.listings, &stored.timings)?);
    if args.deep {
        findings.extend(deep::findings(&project, &inventory, &stored)?);
    }

    let tests = inventory.built().count_ones(..);
    let mut outcome = Outcome::new(Document::default(), json!({ "tests": tests }))
        .with_findings(&project, findings, &args.levels.levels())
        .enforced();
    if !outcome.has_denied() {
        outcome.document.line(format!(
            "The books are in order: {} in {}.",
            count(tests, "test"),
            count(project.definitions.tiers.len(), "tier")
        ));
    } else {
        save_listings(&project, &listed, !changes.is_empty())?;
    }
    Ok(outcome)
}

/// Leaves this platform's listings where CI can upload them.
fn save_listings(project: &Project, listed: &Listed, say_so: bool) -> Result<()> {
    for (build, json) in &listed.json {
        let (name, flag) = match *build == BuildName::default_build() {
            true => ("listing.json".to_owned(), String::new()),
            false => (format!("listing-{build}.json"), format!(" --tier {build}")),
        };
        let path = scratch::save(&project.target_folder.join("tiers"), &name, json)?;
        if say_so {
            let path = relative(&path, &project.root);
            progress(
                "Saved",
                format!("{path}, which `ledger-update{flag} --from` takes on any machine"),
            );
        }
    }
    Ok(())
}

/// Generated files are judged by the recorded rows, so that a new test is one finding and not two.
fn stale_files(
    project: &Project,
    stored: &Stored,
    inventory: &Inventory<'_>,
    rows_agree: bool,
) -> Result<Vec<Finding>> {
    let recorded = (!rows_agree || inventory.ledger.platforms != stored.ledger.platforms)
        .then(|| project.recorded(&stored.ledger));
    let mut edits = render::edits(project, recorded.as_ref().unwrap_or(inventory), stored)?;
    if stored.ledger.tiers != inventory.ledger.tiers {
        let index = Ledger {
            platforms: stored.ledger.platforms.clone(),
            tiers: inventory.ledger.tiers.clone(),
            tests: Vec::new(),
        };
        edits.extend(store::index_edit(project, &index)?);
    }
    Ok(edits.iter().map(|edit| stale(project, edit, "ledger-update")).collect())
}
