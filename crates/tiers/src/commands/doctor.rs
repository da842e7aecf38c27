//! `doctor` makes every check of the guard that needs no ledger. It works on a workspace that has
//! no tiers.toml, and writes no tracked file.
//!
//! 1. Without a tiers.toml, it drafts the one that `init` would write, and keeps that in memory.
//! 2. It finds the binaries that nextest cannot list, and leaves them out from here on.
//! 3. It lists the tests with nextest, and meanwhile reads the source.
//! 4. It reports the findings, and ends with the next step.

use serde::Serialize;
use tiers_core::{
    finding::Code,
    inventory::{Inventory, hints::NoHints, source::SourceTests},
    ledger::{Ledger, TestState},
    util::text::count,
};

use super::{
    options::{BuildArgs, LevelArgs, findings_to_print},
    starter::Draft,
    users_profiles,
};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::definitions,
    output::{Document, Outcome},
    session::{
        checks, harnesses, invocation::Invocation, listings::Listings, project::Project, source,
    },
    sys::process,
};

/// Find tests that run nowhere and filters that match nothing. Needs no setup, and writes nothing
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  doctor\n  doctor --all-features --exclude fuzz\n  \
    doctor -D unbuilt-test"
)]
pub struct Args {
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    levels: LevelArgs,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Diagnosis {
    /// How many tests nextest lists on this platform.
    tests: usize,
    /// What to do now.
    next_step: String,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let cargo = invocation.cargo.find_workspace()?;
    let root = cargo.paths().root;
    let existing_file = definitions::find(&root)?;
    let is_set_up = existing_file.is_some();
    let file = match existing_file {
        Some(file) if !args.build.to_flags().is_empty() => {
            let message = format!("{} already says how the tests are built", file.path);
            return Err(Error::new(ErrorKind::Usage, message)
                .help("change it there, and leave out the flags"));
        }
        Some(file) => file,
        None => Draft::new(&args.build).to_file(&root)?,
    };
    let mut project = invocation.open_with_definitions(cargo, file)?;
    let unlistable = harnesses::find_unlistable(&project)?;
    project
        .config
        .definitions
        .settings
        .unlisted
        .extend_from_slice(&unlistable);

    let (source, listings) =
        process::in_parallel(|| source::tests(&project), || Listings::here(&project));
    let listings = listings?;
    // The ledger, if there is one, says which tests the other platforms have.
    let recorded = if is_set_up {
        project.read_ledger()?.ledger
    } else {
        Ledger::default()
    };
    let inventory = listings.inventory_with(&project.config, &recorded, &NoHints);

    let mut findings = checks::findings_without_ledger(
        &project,
        &inventory,
        &listings.listings,
        &source,
        &unlistable,
    );
    if !is_set_up {
        // The others are about the drafted tiers and markers, which the user has never seen.
        findings.retain(|finding| {
            matches!(
                finding.code,
                Code::UnbuiltTest | Code::UnrunHarness | Code::DeadFilter
            )
        });
    }
    let findings = findings_to_print(&project, findings, &args.levels.by_code());

    let diagnosis = Diagnosis {
        tests: inventory.built_tests().count_ones(..),
        next_step: next_step(&project, &args, is_set_up),
    };
    let closing_line = diagnosis.next_step.clone();
    let mut document = describe(&inventory, &source, is_set_up);
    users_profiles::describe(&inventory, &project.config.nextest, &mut document);
    let mut outcome = Outcome::new(document, diagnosis);
    outcome.closing_line = Some(closing_line);
    Ok(outcome.with_findings(findings).failing_if_denied())
}

fn describe(inventory: &Inventory<'_>, source: &SourceTests, is_set_up: bool) -> Document {
    let built = inventory.built_tests().count_ones(..);
    let ignored =
        inventory.tests_by_best_state(&inventory.platform, |state| state == TestState::Ignored);
    let mut document = Document::default();
    match ignored.count_ones(..) {
        0 => document.line(format!("nextest lists {}.", count(built, "test"))),
        ignored => document.line(format!(
            "nextest lists {}, and skips {ignored} of them as ignored.",
            count(built, "test")
        )),
    };

    let mut packages = Vec::new();
    for library in source
        .with_doctests
        .iter()
        .filter_map(|id| inventory.workspace.targets.get(id))
    {
        let is_run = is_set_up && inventory.definitions.runs_doctests_of(&library.package);
        if library.doctested && !is_run && !inventory.definitions.build.excludes(&library.package) {
            packages.push(&library.package);
        }
    }
    if !packages.is_empty() {
        document.line(format!(
            "It does not run the doctests of {}; a tier with `doctests = true` does.",
            count(packages.len(), "package")
        ));
    }

    document
}

fn next_step(project: &Project, args: &Args, is_set_up: bool) -> String {
    let program = &project.program;
    if is_set_up {
        format!("Next, run `{program} ledger-check`, which also checks the ledger and the budgets.")
    } else {
        format!(
            "Next, run `{program} init{}` to set up tiers, and to keep these checks in CI.",
            args.build.to_flags()
        )
    }
}
