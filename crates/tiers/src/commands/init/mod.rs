//! Adopting a workspace. Files are created or added to; nothing of the user's is replaced.

mod github;
mod starter;
mod xtask;

use serde_json::json;
use tiers_core::{finding::Code, text::count};

use super::update;
use crate::{
    definitions,
    edit::{self, Edit},
    error::Result,
    invocation::{self, Invocation},
    listed::Listed,
    output::{Document, Outcome},
    store::Stored,
};

/// Adopt a workspace: starter definitions, profiles, recipes and ledger. Overwrites nothing
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  init\n  init --features full,test-util\n  init --xtask --github"
)]
pub struct Args {
    /// Features that the tests need, for the `[build]` table
    #[arg(long, short = 'F', value_delimiter = ',')]
    features: Vec<String>,
    /// Build the tests with all features
    #[arg(long, conflicts_with = "features")]
    all_features: bool,
    /// Also make an xtask crate that embeds this tool, and the `cargo xtask` alias
    #[arg(long)]
    xtask: bool,
    /// Also write a GitHub Actions workflow, which is then yours to edit
    #[arg(long)]
    github: bool,
    /// The git repository from which the xtask or the workflow gets this tool
    #[arg(long, value_name = "URL")]
    tiers_git: Option<String>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let members = call.cargo.members()?;
    let _lock = invocation::lock(&members)?;
    let root = members.root.clone();
    let existing = definitions::find(&root)?;
    let is_new = existing.is_none();
    let source = existing.map_or_else(|| starter::source(&root, &args), Ok)?;
    let project = call.project_from(members, source)?;

    let (mut document, mut edits, mut findings) = (Document::default(), Vec::new(), Vec::new());
    if is_new {
        let update = update::plan(&project, &Stored::read(&project)?, &Listed::here(&project)?)?;
        document.line(format!("Recorded {}.", count(update.tests, "test")));
        // Last, so that an `init` that is cut short can be run again.
        edits.extend(update.edits.into_iter().chain(Edit::replace(
            &root,
            &project.source.path,
            Some(project.source.text.to_string()),
        )?));
        // The next step cures the first of these, and the workflow that is written below the
        // second.
        findings.extend(
            update
                .findings
                .into_iter()
                .filter(|finding| ![Code::Unmeasured, Code::CiDrift].contains(&finding.code)),
        );
    } else {
        document.line(format!("Kept {}, which exists already.", project.source.path));
    }
    if args.xtask {
        edits.extend(xtask::edits(&project, args.tiers_git.as_deref(), &mut document)?);
    }
    if args.github {
        edits.extend(github::edit(&project, &args, &mut document)?);
    }
    edit::apply(&root, &edits)?;
    super::say_written(&mut document, &project, &edits, "Wrote");
    let next = if is_new { "measure" } else { "ledger-check" };
    document.line(format!("Next, run `{} {next}`.", project.program));
    Ok(Outcome::new(document, json!({ "written": super::paths(&edits) })).with_findings(
        &project,
        findings,
        &Default::default(),
    ))
}
