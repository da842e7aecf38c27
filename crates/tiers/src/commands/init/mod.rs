//! The `init` command, which adopts a workspace. It creates files or adds to them, and replaces
//! nothing of the user's.
//!
//! 1. If the workspace has no tiers.toml, it drafts one ([`super::starter`]). If it has no ledger,
//!    it lists the tests, and plans the ledger and the generated files, as `ledger-update` would.
//! 2. With `--xtask`, it plans an xtask crate that embeds this tool ([`xtask`]).
//! 3. With `--github`, it plans a GitHub Actions workflow ([`github`]).
//! 4. It writes all of that in one go, and says which command to run next.

mod github;
mod xtask;

use tiers_core::{
    finding::{Code, Finding},
    inventory::hints::NoHints,
    ledger::Ledger,
    util::text::count,
};

use super::{
    ledger_update,
    options::{BuildArgs, findings_to_print},
    starter::Draft,
    users_profiles,
    written_files::{self, WrittenFiles},
};
use crate::{
    error::Result,
    formats::definitions,
    output::{Document, Outcome},
    session::{harnesses, invocation::Invocation, listings::Listings, project::Project, writing},
    sys::{edit::Edit, lock::WriteLock},
};

/// Set up a workspace: create tiers.toml, nextest profiles, just recipes and the ledger
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  init\n  init --features full,test-util\n  init --xtask --github"
)]
pub struct Args {
    #[command(flatten)]
    build: BuildArgs,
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

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let cargo = invocation.cargo.find_workspace()?;
    let _lock = WriteLock::acquire(&cargo.paths())?;
    let root = cargo.paths().root;

    let mut plan = Plan::default();
    let project = match definitions::find(&root)? {
        Some(file) => {
            plan.document
                .line(format!("Kept {}, which exists already.", file.path));
            let project = invocation.open_with_definitions(cargo, file)?;
            if project.ledger_folder().recorded_platforms().is_empty() {
                plan_ledger(&mut plan, &project, &Listings::here(&project)?)?;
            }
            project
        }
        None => {
            let draft = Draft {
                gets_xtask: args.xtask,
                gets_workflow: args.github,
                ..Draft::new(&args.build)
            };
            let mut project = invocation.open_with_definitions(cargo, draft.to_file(&root)?)?;
            plan_definitions_and_ledger(&mut plan, &mut project, draft)?;
            project
        }
    };
    let next_command = if plan.edits.is_empty() {
        "ledger-check"
    } else {
        "measure"
    };
    plan_xtask_and_workflow(&mut plan, &project, &args)?;
    carry_out(plan, &project, next_command)
}

/// Lists the tests, and plans the first ledger, the generated files and tiers.toml itself. What the
/// listing shows goes back into the `draft`, and so into `project`.
fn plan_definitions_and_ledger(
    plan: &mut Plan,
    project: &mut Project,
    mut draft: Draft<'_>,
) -> Result<()> {
    let root = project.paths.root.clone();
    draft.unlistable = harnesses::find_unlistable(project)?;
    if !draft.unlistable.is_empty() {
        project
            .config
            .replace_definitions(&draft.to_file(&root)?.text)?;
        let binaries = count(draft.unlistable.len(), "test binary");
        plan.document
            .line(format!(
                "Tier `full` runs {binaries} that nextest cannot list, with `cargo test`:"
            ))
            .names(&draft.unlistable, usize::MAX);
    }

    let listings = Listings::here(project)?;
    let inventory = listings.inventory_with(&project.config, &Ledger::default(), &NoHints);
    users_profiles::describe(&inventory, &project.config.nextest, &mut plan.document);
    draft.empty_profiles = users_profiles::without_tests(&inventory);
    if !draft.empty_profiles.is_empty() {
        project
            .config
            .replace_definitions(&draft.to_file(&root)?.text)?;
    }
    plan_ledger(plan, project, &listings)?;

    // tiers.toml is written after the ledger, so that an `init` that is cut short can be run again.
    let file = &project.config.definitions_file;
    plan.edits.extend(Edit::replace(
        &root,
        &file.path,
        Some(file.text.to_string()),
    )?);
    Ok(())
}

fn plan_ledger(plan: &mut Plan, project: &Project, listings: &Listings) -> Result<()> {
    let update = ledger_update::plan(project, &project.read_ledger()?, listings)?;
    plan.document
        .line(format!("Recorded {}.", count(update.tests, "test")));
    plan.edits.extend(update.edits);

    // `measure`, which the user is told to run next, fixes `unmeasured`. The workflow that is about
    // to be written fixes `ci-drift`.
    plan.findings = update.findings;
    plan.findings
        .retain(|finding| !matches!(finding.code, Code::Unmeasured | Code::CiDrift));
    Ok(())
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
