//! `render` brings the generated files up to date, without building anything.
//!
//! 1. It reads the ledger, and applies today's definitions to the recorded tests.
//! 2. It works out the edits to the shard plans, the nextest config, the justfile and the docs.
//! 3. It makes those edits. With `--check`, it reports each as a finding with a diff instead.

use std::collections::BTreeMap;

use tiers_core::finding::{Code, Finding, Level};

use super::{options::findings_to_print, written_files, written_files::WrittenFiles};
use crate::{
    error::Result,
    output::{Document, Outcome},
    session::{generated, invocation::Invocation, project::Project, writing},
    sys::edit::Edit,
};

/// Update the generated profiles, recipes and table from the ledger, without building
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  render\n  render --check")]
pub struct Args {
    /// Write nothing, and fail with a diff if a generated file is out of date
    #[arg(long)]
    check: bool,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let (project, _lock) = invocation.open_and_lock_if(!args.check)?;
    let ledger_contents = project.read_ledger()?;
    let inventory = project.config.recorded_inventory(&ledger_contents.ledger);
    let edits = generated::edits(&project, &inventory, &ledger_contents)?;

    if !args.check {
        writing::write(&project, &edits)?;
    } else if !edits.is_empty() {
        return report_stale_files(&project, &edits);
    }

    let mut document = Document::default();
    document.line(written_files::describe(
        "Wrote",
        &edits,
        project.ledger_folder(),
    ));
    // With this, the JSON result has a list `findings` whether or not anything is stale.
    let no_findings = findings_to_print(&project, Vec::new(), &BTreeMap::new());
    Ok(Outcome::new(document, WrittenFiles::new(&edits)).with_findings(no_findings))
}

/// The outcome of a `--check` that fails. It does so whatever level `[guard]` gives `stale-render`.
fn report_stale_files(project: &Project, edits: &[Edit]) -> Result<Outcome> {
    writing::check_config(project, edits)?;
    let findings = edits
        .iter()
        .map(|edit| stale_file_finding(&project.program, edit, "render"))
        .collect();
    let levels = BTreeMap::from([(Code::StaleRender, Level::Deny)]);
    Ok(Outcome::new(Document::default(), WrittenFiles::new(&[]))
        .with_findings(findings_to_print(project, findings, &levels))
        .failing_if_denied())
}

/// The finding for a file that is out of date. It tells the user to run `subcommand`, which would
/// make `edit`.
pub fn stale_file_finding(program: &str, edit: &Edit, subcommand: &str) -> Finding {
    let message = format!("{} is out of date", edit.path);
    let fix = format!("run `{program} {subcommand}`");
    Finding::new(Code::StaleRender, message, fix)
        .in_file(&edit.path)
        .with_details(edit.diff())
}
