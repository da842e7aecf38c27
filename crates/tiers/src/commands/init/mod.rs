//! The `init` command, which adopts a workspace. It creates files or adds to them, and replaces
//! nothing of the user's.
//!
//! 1. If the workspace has no tiers.toml, it drafts one ([`starter`]), lists the tests, and plans
//!    the ledger and the generated files, as `ledger-update` would.
//! 2. With `--xtask`, it plans an xtask crate that embeds this tool ([`xtask`]).
//! 3. With `--github`, it plans a GitHub Actions workflow ([`github`]).
//! 4. It writes all of that in one go, and says which command to run next.

mod github;
mod starter;
mod xtask;

use tiers_core::{
    finding::{Code, Finding},
    util::text::count,
};

use super::{
    ledger_update, options::findings_to_print, written_files, written_files::WrittenFiles,
};
use crate::{
    error::{ErrorKind, Result},
    formats::{config::Config, definitions, nextest_config},
    output::{Document, Outcome},
    session::{invocation::Invocation, listings::Listings, project::Project, writing},
    sys::{edit::Edit, lock::WriteLock, progress::progress},
};

/// Set up a workspace: create tiers.toml, nextest profiles, just recipes and the ledger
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
    /// Also create an xtask crate that embeds this tool, and the `cargo xtask` alias
    #[arg(long)]
    xtask: bool,
    /// Also write a GitHub Actions workflow, which is then yours to edit
    #[arg(long)]
    github: bool,
    /// The git repository from which the xtask or the workflow gets this tool
    #[arg(long, value_name = "URL")]
    tiers_git: Option<String>,
}

/// What `init` is going to write and print. Each step adds to it.
#[derive(Default)]
struct Plan {
    edits: Vec<Edit>,
    document: Document,
    findings: Vec<Finding>,
}

pub fn run(invocation: &Invocation, mut args: Args) -> Result<Outcome> {
    let cargo = invocation.cargo.find_workspace()?;
    let _lock = WriteLock::acquire(&cargo.paths())?;
    let root = cargo.paths().root;
    let existing_file = definitions::find(&root)?;
    let is_new = existing_file.is_none();
    let definitions_file = match existing_file {
        Some(file) => file,
        None => starter::definitions_file(&root, &args)?,
    };
    let mut project = invocation.open_with_definitions(cargo, definitions_file)?;

    let mut plan = Plan::default();
    if is_new {
        plan_definitions_and_ledger(&mut plan, &mut project, &mut args)?;
    } else {
        let path = &project.config.definitions_file.path;
        plan.document
            .line(format!("Kept {path}, which exists already."));
    }
    plan_xtask_and_workflow(&mut plan, &project, &args)?;

    let next_command = if is_new { "measure" } else { "ledger-check" };
    carry_out(plan, &project, next_command)
}

/// Lists the tests, and plans the first ledger, the generated files and tiers.toml itself.
fn plan_definitions_and_ledger(
    plan: &mut Plan,
    project: &mut Project,
    args: &mut Args,
) -> Result<()> {
    let listings = first_listing(project, args, &mut plan.document)?;
    let update = ledger_update::plan(project, &project.read_ledger()?, &listings)?;
    plan.document
        .line(format!("Recorded {}.", count(update.tests, "test")));
    plan.edits.extend(update.edits);

    // tiers.toml is written after the ledger, so that an `init` that is cut short can be run again.
    let file = &project.config.definitions_file;
    let text = file.text.to_string();
    plan.edits
        .extend(Edit::replace(&project.paths.root, &file.path, Some(text))?);

    // `measure`, which the user is told to run next, fixes `unmeasured`. The workflow that is about
    // to be written fixes `ci-drift`.
    plan.findings = update.findings;
    plan.findings
        .retain(|finding| !matches!(finding.code, Code::Unmeasured | Code::CiDrift));
    Ok(())
}

/// Lists the tests, and tries once more if nextest cannot list a binary.
///
/// nextest's users keep it from such a binary with a default filter. So if the user has not passed
/// `--unlisted`, the binaries that their default filter leaves out entirely are taken to be those.
/// They go under `unlisted` in the drafted tiers.toml, which changes both `args` and `project`.
fn first_listing(
    project: &mut Project,
    args: &mut Args,
    document: &mut Document,
) -> Result<Listings> {
    let error = match Listings::here(project) {
        Ok(listings) => return Ok(listings),
        Err(error) => error,
    };
    if error.kind != ErrorKind::UnlistableHarness || !args.unlisted.is_empty() {
        return Err(error);
    }
    args.unlisted = binaries_outside_default_filter(&project.config)?;
    if args.unlisted.is_empty() {
        return Err(error);
    }

    progress(
        "Listing",
        "again, without the binaries that your default filter leaves out",
    );
    let new_draft = starter::definitions_file(&project.paths.root, args)?;
    project.config.replace_definitions(&new_draft.text)?;
    let names = args.unlisted.join(", ");
    document.line(format!(
        "nextest cannot list these binaries, so they are in no tier and are named under \
         `unlisted`: {names}."
    ));
    Listings::here(project)
}

/// The ids of the test binaries of which the user's default filter can select no test.
fn binaries_outside_default_filter(config: &Config) -> Result<Vec<String>> {
    let Some(filter) = nextest_config::general_filter(&config.nextest_file, &config.nextest)?
    else {
        return Ok(Vec::new());
    };
    let workspace = &config.workspace;
    Ok(workspace
        .targets
        .values()
        .filter(|target| target.tested && filter.expr.on_target(target, workspace) == Some(false))
        .map(|target| target.id.to_string())
        .collect())
}

/// Plans what `--xtask` and `--github` ask for.
fn plan_xtask_and_workflow(plan: &mut Plan, project: &Project, args: &Args) -> Result<()> {
    let Project { paths, config, .. } = project;
    if args.xtask {
        let tiers_git = args.tiers_git.as_deref();
        let edits = xtask::edits(
            &paths.root,
            &config.workspace,
            tiers_git,
            &mut plan.document,
        )?;
        plan.edits.extend(edits);
    }
    if args.github {
        let edit = github::edit(&paths.root, config, args, &mut plan.document)?;
        plan.edits.extend(edit);
    }
    Ok(())
}

/// Writes the files, and tells the user to run `next_command`.
fn carry_out(plan: Plan, project: &Project, next_command: &str) -> Result<Outcome> {
    let Plan {
        edits,
        mut document,
        findings,
    } = plan;
    writing::write(project, &edits)?;

    document.line(written_files::describe(
        "Wrote",
        &edits,
        project.ledger_folder(),
    ));
    document.line(format!("Next, run `{} {next_command}`.", project.program));
    let findings = findings_to_print(project, findings, &Default::default());
    Ok(Outcome::new(document, WrittenFiles::new(&edits)).with_findings(findings))
}
