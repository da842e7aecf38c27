use std::collections::BTreeSet;

use serde_json::json;
use tiers_core::{
    changes::Changes,
    cost::Timings,
    finding::{Code, Finding},
    id::TestId,
    inventory::Inventory,
    ledger::Ledger,
    narrow,
    reconcile::NoHints,
    text::count,
};

use super::{LevelArgs, ListingArgs, render::stale};
use crate::{
    books,
    error::Result,
    files,
    nextest::{self, Nextest, config, listing::RawListing},
    output::{Document, Outcome, progress},
    project::{Invocation, Project},
    render,
    store::{self, Plans, Stored},
};

/// The guard: fail if the workspace and the ledger disagree. Runs no test, writes no tracked file
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  ledger-check\n  ledger-check --message-format github -W stale-measurement\n  ledger-check --deep"
)]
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

    let mut findings = books::guard(&project, &inventory).drift(&changes, &stored.ledger);
    findings.extend(stale_files(&project, &stored, &inventory, changes.is_empty())?);
    findings.extend(books::standing_findings(
        &project,
        &inventory,
        &listed.listings,
        &stored.timings,
    )?);
    if args.deep {
        findings.extend(ask_nextest(
            &project,
            &inventory,
            stored.default_timings(),
            &stored.plans,
        )?);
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
        return Ok(outcome);
    }
    for (build, json) in &listed.json {
        let path = files::save(
            &project.target_folder.join("tiers"),
            &nextest::saved_listing_name(build),
            json,
        )?;
        if !changes.is_empty() {
            progress(
                "Saved",
                format!(
                    "{}, which `ledger-update --from` takes on any machine",
                    crate::cargo::relative(&path, &project.root)
                ),
            );
        }
    }
    Ok(outcome)
}

/// Generated files are judged by the recorded rows, so that a new test is one finding and not two.
fn stale_files(
    project: &Project,
    stored: &Stored,
    inventory: &Inventory<'_>,
    rows_agree: bool,
) -> Result<Vec<Finding>> {
    let recorded = (!rows_agree || inventory.ledger.platforms != stored.ledger.platforms)
        .then(|| books::recorded(project, &stored.ledger));
    let mut edits = render::edits(
        project,
        recorded.as_ref().unwrap_or(inventory),
        stored.default_timings(),
        &stored.plans,
    )?;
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

/// nextest is the oracle: each profile must select exactly what we say it does.
fn ask_nextest(
    project: &Project,
    inventory: &Inventory<'_>,
    timings: &Timings,
    stored_plans: &Plans,
) -> Result<Vec<Finding>> {
    let nextest = Nextest::find(project)?;
    let plans = render::current_plans(project, inventory, &timings.costs, stored_plans);
    let finding = |message: String| {
        let fix = format!(
            "run `{} ledger-update`; if this stays, look at your own part of the file",
            project.program
        );
        Finding::new(Code::StaleRender, message, fix).in_file(config::PATH)
    };
    let mut findings = Vec::new();
    for tier in &project.definitions.tiers {
        let members = inventory.tier(tier);
        let shards =
            plans.get(&tier.name).map(|plan| plan.split(inventory, &members)).unwrap_or_default();
        for (profile, expected) in [(tier.profile.clone(), members)]
            .into_iter()
            .chain(tier.shard_profiles().into_iter().zip(shards))
        {
            progress("Listing", format!("profile `{profile}`"));
            let Some(json) = nextest.list_as_committed(
                &tier.nextest_arguments(&profile, &narrow::lasting_flags(inventory, tier)),
            )?
            else {
                return Ok(vec![finding(format!(
                    "nextest refuses profile `{profile}` as it is committed; its own message is above"
                ))]);
            };
            let theirs: BTreeSet<TestId> =
                RawListing::parse(&json, "what nextest printed")?.matching().collect();
            let ours: BTreeSet<TestId> = inventory.ids(&expected).into_iter().collect();
            let verdict = |id: &TestId| {
                (
                    id.clone(),
                    if ours.contains(id) {
                        "nextest leaves it out"
                    } else {
                        "nextest selects it too"
                    }
                    .to_owned(),
                )
            };
            if ours != theirs {
                findings.push(
                    finding(format!("profile `{profile}` does not select its tier"))
                        .with_evidence(ours.symmetric_difference(&theirs).map(verdict)),
                );
            }
        }
    }
    Ok(findings)
}
