use tiers_core::{
    cost::Timings,
    finding::Code,
    report::suggest::{Projection, Suggestion, suggest},
    util::text::{count, format_time},
};

use super::{ledger_update, ledger_update::Update, written_files};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{definitions::amend, ledger::LedgerContents},
    output::{
        Column::{Name, Text},
        Document, Outcome,
    },
    session::{invocation::Invocation, listings::Listings, project::Project, recent, writing},
    sys::{edit, edit::Edit, files},
};

/// Propose the smallest change to markers that meets the budgets and the last audit
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  suggest\n  suggest --apply")]
pub struct Args {
    /// Edit the definitions, keeping their comments, and update the ledger and the generated files
    #[arg(long)]
    apply: bool,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let (mut project, _lock) = call.open_and_lock_if(args.apply)?;
    let contents = project.read_ledger()?;
    let (timings, audit) = (contents.default_timings(), recent::audit(&project.paths));
    if timings.tiers.is_empty() && audit.is_none() {
        return Err(
            Error::new(ErrorKind::Usage, "there is no evidence to go by").help(format!(
                "run `{0} measure` or `{0} audit` first",
                project.program
            )),
        );
    }
    let listed = Listings::here_to_record(&project, &contents.ledger)?;
    let inventory = listed.inventory(&project.config, &contents.ledger);
    // The ledger's costs, not the last run's: they move less, and so does the answer.
    let costs = timings.costs.per_test(&inventory);
    let model_of = |tier: &_| {
        project
            .config
            .planner(&inventory, &timings.costs)
            .schedule(tier, &costs)
    };
    let suggestion = suggest(&inventory, timings, &model_of, audit.as_ref());

    let mut document = describe(&suggestion);
    advise(&mut document, &suggestion, timings, &project.program);
    if suggestion.additions.is_empty() {
        return Ok(Outcome::new(document, suggestion));
    }
    if !args.apply {
        document.heading(format!(
            "To make this change, run `{} suggest --apply`.",
            project.program
        ));
        return Ok(Outcome::new(document, suggestion));
    }
    let update = apply(&mut project, &contents, &listed, &suggestion)?;
    document.heading("Applied");
    document.line(written_files::describe(
        "Wrote",
        &update.edits,
        project.ledger_folder(),
    ));
    let needs_timing = [Code::Unmeasured, Code::StaleMeasurement, Code::OverBudget];
    if update
        .changes
        .moved
        .iter()
        .any(|change| change.crosses_tiers)
        || update
            .findings
            .iter()
            .any(|finding| needs_timing.contains(&finding.code))
    {
        document.line(format!("Next, run `{} measure`.", project.program));
    }
    Ok(Outcome::new(document, suggestion))
}

/// What to do where entries are not the answer.
fn advise(document: &mut Document, suggestion: &Suggestion, timings: &Timings, program: &str) {
    if !suggestion.unmet.is_empty() {
        document.line(format!(
            "Raise the budget, or list whole modules under a marker; \
             `{program} report` shows the costliest."
        ));
        if timings
            .tiers
            .values()
            .any(|measured| measured.was_under_load())
        {
            document.line("This was measured under load, which makes every test slower.");
        }
        let mut values = timings
            .tiers
            .values()
            .flat_map(|own| &own.conditions.rust_backtrace);
        if values.any(|value| value != "0" && value != "unset") {
            document.line(
                "RUST_BACKTRACE was set when this was measured, \
                 which makes tests that panic much slower.",
            );
        }
    }
    for Projection {
        tier,
        seconds,
        budget,
        ..
    } in &suggestion.projections
    {
        let was_over = timings
            .tiers
            .get(tier)
            .is_some_and(|measured| measured.run > *budget);
        if was_over && seconds <= budget && suggestion.additions.is_empty() {
            document.line(format!(
                "The last run of `{tier}` was over its budget, but the next should fit: \
                 run `{program} measure {tier}`."
            ));
        }
    }
}

fn apply(
    project: &mut Project,
    contents: &LedgerContents,
    listed: &Listings,
    suggestion: &Suggestion,
) -> Result<Update> {
    let original = project.config.definitions_file.clone();
    let text = amend::add_entries(
        &original.text,
        &project.config.definitions,
        &suggestion.additions,
        &project.config.nextest.profile_names(),
    )?;
    project.config.replace_definitions(&text)?;
    let edits = Vec::from_iter(Edit::replace(
        &project.paths.root,
        &original.path,
        Some(text),
    )?);
    // The build may have taken minutes, and the user may have been editing.
    if edits
        .iter()
        .any(|edit| edit.before.clone().map(files::normalized).as_deref() != Some(&original.text))
    {
        return Err(edit::changed_meanwhile(&original.path));
    }
    let mut update = ledger_update::plan(project, contents, listed)?;
    // Last, so that a run that is cut short is completed by the next.
    update.edits.extend(edits);
    writing::write(project, &update.edits)?;
    Ok(update)
}

fn describe(suggestion: &Suggestion) -> Document {
    let mut document = Document::default();
    if suggestion.additions.is_empty() {
        document.line(if suggestion.unmet.is_empty() {
            "No marker needs to be added."
        } else {
            "No marker entry is enough."
        });
    } else {
        let rows = suggestion.additions.iter().map(|addition| {
            [
                addition.marker.to_string(),
                addition.scope.to_string(),
                addition.evidence.clone(),
            ]
        });
        document
            .heading(format!(
                "Add {}",
                count(suggestion.additions.len(), "entry")
            ))
            .table(
                [
                    Name("Marker"),
                    Name("Test, module or binary"),
                    Text("Evidence"),
                ],
                rows,
            );
    }
    for projection in &suggestion.projections {
        let (tests, workers) = (
            count(projection.tests, "test"),
            count(projection.workers, "worker"),
        );
        document.line(format!(
            "Tier `{}`: {tests}, about {} on {workers}, against a budget of {}.",
            projection.tier,
            format_time(projection.seconds),
            format_time(projection.budget)
        ));
    }
    for unmet in &suggestion.unmet {
        document.line(format!("Warning: {unmet}."));
    }
    if !suggestion.could_return.is_empty() {
        document
            .heading("These could come back, if you delete their entries")
            .names(&suggestion.could_return, 50);
    }
    document
}
