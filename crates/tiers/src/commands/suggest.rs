//! `suggest` proposes entries for markers, so that the tiers meet their budgets and agree with the
//! last audit.
//!
//! 1. It reads the recorded timings and the last audit, and fails if there are neither.
//! 2. It lists today's tests with nextest.
//! 3. It works out the entries; [`tiers_core::report::suggest`] has the rules.
//! 4. It prints them, with each tier's predicted time, and advice where entries do not help.
//! 5. With `--apply`, it adds them to tiers.toml, and updates the ledger and the generated files in
//!    the same write.

use tiers_core::{
    check::audit::Audit,
    cost::{Measurement, Timings},
    finding::Code,
    report::suggest::{Addition, Suggestion, suggest},
    util::text::{count, format_time},
};

use super::{ledger_update, ledger_update::Update, written_files};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{config::Config, definitions::editor, ledger::LedgerContents},
    output::{
        Column::{Name, Text},
        Document, Outcome,
    },
    session::{invocation::Invocation, listings::Listings, project::Project, recent, writing},
    sys::{edit, edit::Edit, files},
};

/// How many of the tests that could return to a tier are named.
const MAX_RETURNING_NAMES: usize = 50;

/// Propose markers for the tests that break a budget, or that the last audit flagged
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  suggest\n  suggest --apply")]
pub struct Args {
    /// Add the tests to their markers in tiers.toml, add a tier `slow` if needed, and update the
    /// ledger and the generated files
    #[arg(long)]
    apply: bool,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let (mut project, _lock) = invocation.open_and_lock_if(args.apply)?;
    let ledger_contents = project.read_ledger()?;
    let timings = ledger_contents.default_timings();
    let audit = recent::load_audit(&project.paths);
    if timings.tiers.is_empty() && audit.is_none() {
        return Err(no_evidence(&project.program));
    }

    let listings = Listings::here_to_record(&project, &ledger_contents.ledger)?;
    let suggestion = make_suggestion(&project.config, &ledger_contents, &listings, audit.as_ref());
    let mut document = describe(&suggestion);
    advise_on_unmet_budgets(&mut document, &suggestion, timings, &project.program);

    if suggestion.additions.is_empty() {
        advise_measuring_again(&mut document, &suggestion, timings, &project.program);
    } else if args.apply {
        let update = apply(
            &mut project,
            &ledger_contents,
            &listings,
            &suggestion.additions,
        )?;
        describe_update(&mut document, &project, &update);
    } else {
        document.heading(format!(
            "To make this change, run `{} suggest --apply`.",
            project.program
        ));
    }
    Ok(Outcome::new(document, suggestion))
}

fn no_evidence(program: &str) -> Error {
    Error::new(ErrorKind::Usage, "nothing has been measured or audited yet").help(format!(
        "run `{program} measure` or `{program} audit` first"
    ))
}

fn make_suggestion(
    config: &Config,
    ledger_contents: &LedgerContents,
    listings: &Listings,
    audit: Option<&Audit>,
) -> Suggestion {
    let inventory = listings.inventory(config, &ledger_contents.ledger);
    let timings = ledger_contents.default_timings();
    // These are the ledger's rounded costs, and not the exact times of the last run. They change
    // less from run to run, and so does the answer.
    let test_costs = timings.costs.per_test(&inventory);
    let planner = config.planner(&inventory, &timings.costs);
    suggest(
        &inventory,
        timings,
        &|tier| planner.schedule(tier, &test_costs),
        audit,
    )
}

/// Adds the entries to the project's definitions and to tiers.toml, and updates the ledger.
fn apply(
    project: &mut Project,
    ledger_contents: &LedgerContents,
    listings: &Listings,
    additions: &[Addition],
) -> Result<Update> {
    let original = project.config.definitions_file.clone();
    let amended_text = editor::add_entries(
        &original.text,
        &project.config.definitions,
        additions,
        &project.config.nextest.profile_names(),
    )?;
    project.config.replace_definitions(&amended_text)?;
    let definitions_edit = Edit::replace(&project.paths.root, &original.path, Some(amended_text))?;

    // The build may have taken minutes, and the user may have edited the file in that time.
    if let Some(definitions_edit) = &definitions_edit {
        let text_on_disk = definitions_edit.before.clone().map(files::normalized);
        if text_on_disk.as_deref() != Some(&original.text) {
            return Err(edit::changed_meanwhile(&original.path));
        }
    }

    let mut update = ledger_update::plan(project, ledger_contents, listings)?;
    // tiers.toml goes last. If this run is cut short, the next then makes the same suggestion, and
    // completes the job.
    update.edits.extend(definitions_edit);
    writing::write(project, &update.edits)?;
    Ok(update)
}

fn describe(suggestion: &Suggestion) -> Document {
    let mut document = Document::default();
    if !suggestion.additions.is_empty() {
        describe_additions(&mut document, &suggestion.additions);
    } else if suggestion.unmet.is_empty() {
        document.line("No marker needs to be added.");
    } else {
        document.line("Adding markers is not enough to meet the budgets.");
    }

    for projection in &suggestion.projections {
        document.line(format!(
            "Tier `{}`: {}, about {} on {}, against a budget of {}.",
            projection.tier,
            count(projection.tests, "test"),
            format_time(projection.seconds),
            count(projection.workers, "thread"),
            format_time(projection.budget)
        ));
    }
    for unmet in &suggestion.unmet {
        document.line(format!("Warning: {unmet}."));
    }
    if !suggestion.could_return.is_empty() {
        document
            .heading("These tests now fit the budget, so you could delete their marker entries")
            .names(&suggestion.could_return, MAX_RETURNING_NAMES);
    }
    document
}

fn describe_additions(document: &mut Document, additions: &[Addition]) {
    let columns = [
        Name("Marker"),
        Name("Test, module or binary"),
        Text("Evidence"),
    ];
    let rows = additions.iter().map(|addition| {
        [
            addition.marker.to_string(),
            addition.scope.to_string(),
            addition.evidence.clone(),
        ]
    });
    document
        .heading(format!("Add {}", count(additions.len(), "entry")))
        .table(columns, rows);
}

/// Says what to do about budgets that no entry can meet, and what may have inflated the times.
fn advise_on_unmet_budgets(
    document: &mut Document,
    suggestion: &Suggestion,
    timings: &Timings,
    program: &str,
) {
    if suggestion.unmet.is_empty() {
        return;
    }
    document.line(format!(
        "Raise the budget, or list whole modules under a marker; \
         `{program} report` shows the slowest."
    ));
    if timings.tiers.values().any(Measurement::was_under_load) {
        document.line("This was measured under load, which makes every test slower.");
    }
    if timings.tiers.values().any(had_backtraces) {
        document.line(
            "RUST_BACKTRACE was set when this was measured, \
             which makes tests that panic much slower.",
        );
    }
}

fn had_backtraces(measurement: &Measurement) -> bool {
    let rust_backtrace = measurement.conditions.rust_backtrace.as_deref();
    rust_backtrace.is_some_and(|value| value != "0" && value != "unset")
}

/// Names the tiers whose last run was over the budget, but whose next is predicted to fit.
fn advise_measuring_again(
    document: &mut Document,
    suggestion: &Suggestion,
    timings: &Timings,
    program: &str,
) {
    for projection in &suggestion.projections {
        let tier = &projection.tier;
        if let Some(measurement) = timings.tiers.get(tier)
            && measurement.run > projection.budget
            && projection.seconds <= projection.budget
        {
            document.line(format!(
                "The last run of `{tier}` was over its budget, but the next should fit: \
                 run `{program} measure {tier}`."
            ));
        }
    }
}

fn describe_update(document: &mut Document, project: &Project, update: &Update) {
    document.heading("Applied");
    document.line(written_files::describe(
        "Wrote",
        &update.edits,
        project.ledger_folder(),
    ));
    if needs_measuring(update) {
        document.line(format!("Next, run `{} measure`.", project.program));
    }
}

/// True if a test has changed tier, or a finding remains that a new measurement may clear.
fn needs_measuring(update: &Update) -> bool {
    let timing_codes = [Code::Unmeasured, Code::StaleMeasurement, Code::OverBudget];
    let has_timing_finding = update
        .findings
        .iter()
        .any(|finding| timing_codes.contains(&finding.code));
    has_timing_finding
        || update
            .changes
            .moved
            .iter()
            .any(|change| change.crosses_tiers)
}
