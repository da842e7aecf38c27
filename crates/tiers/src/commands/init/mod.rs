//! Adopting a workspace. Files are created or added to; nothing of the user's is replaced.

mod github;
mod starter;
mod xtask;

use tiers_core::{
    finding::Code,
    util::text::{count, join},
};

use super::{ledger_update, options::with_levels, written_files};
use crate::{
    error::{ErrorKind, Result},
    formats::{definitions, nextest_config},
    output::{Document, Outcome},
    session::{invocation::Invocation, listings::Listings, project::Project, writing},
    sys::{edit::Edit, lock::WriteLock, progress::progress},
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
    /// Test binaries whose harness nextest cannot list, by id
    #[arg(long, value_name = "BINARY", value_delimiter = ',')]
    unlisted: Vec<String>,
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

pub fn run(call: &Invocation, mut args: Args) -> Result<Outcome> {
    let cargo = call.cargo.find_workspace()?;
    let _lock = WriteLock::acquire(&cargo.paths())?;
    let root = cargo.paths().root;
    let existing = definitions::find(&root)?;
    let is_new = existing.is_none();
    let source = existing.map_or_else(|| starter::source(&root, &args), Ok)?;
    let mut project = call.open_with_definitions(cargo, source)?;

    let (mut document, mut edits, mut findings) = (Document::default(), Vec::new(), Vec::new());
    if is_new {
        let listed = first_listing(&mut project, &mut args, &mut document)?;
        let update = ledger_update::plan(&project, &project.read_ledger()?, &listed)?;
        document.line(format!("Recorded {}.", count(update.tests, "test")));
        // Last, so that an `init` that is cut short can be run again.
        edits.extend(update.edits.into_iter().chain(Edit::replace(
            &root,
            &project.config.definitions_file.path,
            Some(project.config.definitions_file.text.to_string()),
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
        document.line(format!(
            "Kept {}, which exists already.",
            project.config.definitions_file.path
        ));
    }
    if args.xtask {
        edits.extend(xtask::edits(
            &project.paths,
            &project.config,
            args.tiers_git.as_deref(),
            &mut document,
        )?);
    }
    if args.github {
        edits.extend(github::edit(
            &project.paths,
            &project.config,
            &args,
            &mut document,
        )?);
    }
    writing::write(&project, &edits)?;
    document.line(written_files::describe(
        "Wrote",
        &edits,
        project.ledger_folder(),
    ));
    let next = if is_new { "measure" } else { "ledger-check" };
    document.line(format!("Next, run `{} {next}`.", project.program));
    Ok(
        Outcome::new(document, written_files::WrittenFiles::new(&edits))
            .with_findings(with_levels(&project, findings, &Default::default())),
    )
}

/// A default filter is how nextest's users keep it from a binary that it cannot list. If listing
/// fails, the binaries that theirs leaves out whole are taken to be such.
fn first_listing(
    project: &mut Project,
    args: &mut Args,
    document: &mut Document,
) -> Result<Listings> {
    let error = match Listings::here(project) {
        Err(error) if error.kind == ErrorKind::UnlistableHarness && args.unlisted.is_empty() => {
            error
        }
        other => return other,
    };
    let Some(filter) =
        nextest_config::general_filter(&project.config.nextest_file, &project.config.nextest)?
    else {
        return Err(error);
    };
    let workspace = &project.config.workspace;
    let targets = workspace.targets.values().filter(|target| target.tested);
    let left_out = targets.filter(|own| filter.expr.on_target(own, workspace) == Some(false));
    args.unlisted = left_out.map(|target| target.id.to_string()).collect();
    if args.unlisted.is_empty() {
        return Err(error);
    }
    progress(
        "Listing",
        "again, without the binaries that your default filter leaves out",
    );
    project
        .config
        .replace_definitions(&starter::source(&project.paths.root, args)?.text)?;
    let names = join(&args.unlisted, ", ");
    document.line(format!(
        "Named under `unlisted`, and so in no tier: {names}."
    ));
    Listings::here(project)
}
