use tiers_core::finding::{Code, Finding, Level};

use super::{options::with_levels, written_files};
use crate::{
    error::Result,
    output::{Document, Outcome},
    session::{generated, invocation::Invocation, writing},
    sys::edit::Edit,
};

/// Write the generated blocks from the definitions and the ledger, without building
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  render\n  render --check")]
pub struct Args {
    /// Write nothing, and fail with a diff if a block is stale
    #[arg(long)]
    check: bool,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let (project, _lock) = call.open_and_lock_if(!args.check)?;
    let contents = project.read_ledger()?;
    let edits = generated::edits(
        &project,
        &project.config.recorded_inventory(&contents.ledger),
        &contents,
    )?;
    let mut document = Document::default();
    if args.check && !edits.is_empty() {
        writing::check_config(&project, &edits)?;
        let stale = edits
            .iter()
            .map(|edit| stale(&project.program, edit, "render"))
            .collect();
        let denied = [(Code::StaleRender, Level::Deny)].into();
        return Ok(
            Outcome::new(document, written_files::WrittenFiles::new(&[]))
                .with_findings(with_levels(&project, stale, &denied))
                .failing_if_denied(),
        );
    }
    if !args.check {
        writing::write(&project, &edits)?;
    }
    document.line(written_files::describe(
        "Wrote",
        &edits,
        project.ledger_folder(),
    ));
    let no_findings = with_levels(&project, Vec::new(), &Default::default());
    Ok(Outcome::new(document, written_files::WrittenFiles::new(&edits)).with_findings(no_findings))
}

/// The finding for an edit that `verb` would make.
pub fn stale(program: &str, edit: &Edit, verb: &str) -> Finding {
    let message = format!("{} is not what the definitions give", edit.path);
    Finding::new(
        Code::StaleRender,
        message,
        format!("run `{} {verb}`", program),
    )
    .in_file(&edit.path)
    .with_details(edit.diff())
}
