mod deep;

use serde::Serialize;
use tiers_core::{
    id::BuildName,
    inventory::{Inventory, changes::TestChanges, hints::NoHints},
    ledger::Ledger,
    util::text::count,
};

use super::{
    options::{LevelArgs, ListingArgs, with_levels},
    render::stale,
};
use crate::{
    error::Result,
    formats::{ledger::LedgerContents, listing::with_marks, source::Sources},
    output::{Document, Outcome},
    session::{
        checks, generated, invocation::Invocation, listings::Listings, project::Project, writing,
    },
    sys::{edit::Edit, paths::Paths, process, progress::progress, temp},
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

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CheckResult {
    /// How many tests are built on this platform.
    tests: usize,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.open()?;
    let (books, listed) =
        process::together(|| Books::open(&project), || args.listing.list(&project));
    let (
        Books {
            contents,
            recorded,
            mut stale_files,
        },
        listed,
    ) = (books?, listed?);
    let (today, platform) = (
        listed.ledger(&project.config, &contents.ledger, &NoHints),
        listed.platform(),
    );
    writing::check_config(&project, &stale_files)?;
    stale_files.extend(stale_index(&project, &contents.ledger, &today)?);
    let inventory = if recorded.platform == platform && recorded.ledger.agrees_with(&today) {
        recorded
    } else {
        project.config.inventory(today, &platform)
    };
    // The source only says why a test is missing. It has no part in the verdict.
    let changes = TestChanges::between(
        &contents.ledger,
        &inventory,
        &Sources::new(&project.config.workspace),
    );

    let mut findings =
        checks::guard(&project.program, &inventory).check_drift(&changes, &contents.ledger);
    findings.extend(
        stale_files
            .iter()
            .map(|edit| stale(&project.program, edit, "ledger-update")),
    );
    findings.extend(checks::remaining_findings(
        &project,
        &inventory,
        &listed.listings,
        &contents.timings,
    )?);
    if args.deep {
        findings.extend(deep::findings(&project, &inventory, &contents)?);
    }

    let tests = inventory.built_tests().count_ones(..);
    let mut outcome = Outcome::new(Document::default(), CheckResult { tests })
        .with_findings(with_levels(&project, findings, &args.levels.levels()))
        .failing_if_denied();
    if !outcome.has_denied() {
        outcome.document.line(format!(
            "The books are in order: {} in {}.",
            count(tests, "test"),
            count(project.config.definitions.tiers.len(), "tier")
        ));
    } else {
        save_listings(&project.paths, &listed, !changes.is_empty())?;
    }
    Ok(outcome)
}

/// Leaves this platform's listings where CI can upload them.
fn save_listings(paths: &Paths, listed: &Listings, say_so: bool) -> Result<()> {
    for ((build, json), listing) in listed.json.iter().zip(&listed.listings) {
        let (name, flag) = match *build == BuildName::default_build() {
            true => ("listing.json".to_owned(), String::new()),
            false => (format!("listing-{build}.json"), format!(" --tier {build}")),
        };
        let path = paths.tiers_folder().join(name);
        temp::write_atomically(&path, &with_marks(json, listing))?;
        if say_so {
            let path = paths.relative(&path);
            progress(
                "Saved",
                format!("{path}, which `ledger-update{flag} --from` takes on any machine"),
            );
        }
    }
    Ok(())
}

/// What follows from the ledger alone, and is worked out while nextest lists.
struct Books<'a> {
    contents: LedgerContents,
    recorded: Inventory<'a>,
    /// Judged by the recorded rows, so that a new test is one finding and not two.
    stale_files: Vec<Edit>,
}

impl<'a> Books<'a> {
    fn open(project: &'a Project) -> Result<Self> {
        let contents = project.read_ledger()?;
        let recorded = project.config.recorded_inventory(&contents.ledger);
        Ok(Self {
            stale_files: generated::edits(project, &recorded, &contents)?,
            contents,
            recorded,
        })
    }
}

/// A platform that nobody has recorded is no fault, but a tier is.
fn stale_index(project: &Project, recorded: &Ledger, today: &Ledger) -> Result<Option<Edit>> {
    if recorded.tiers == today.tiers {
        return Ok(None);
    }
    let (platforms, tiers) = (recorded.platforms.clone(), today.tiers.clone());
    project.ledger_folder().index_edit(&Ledger {
        platforms,
        tiers,
        tests: Vec::new(),
    })
}
