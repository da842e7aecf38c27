//! `report` shows where the time goes. It reads the ledger, and builds nothing.
//!
//! 1. It reads the recorded tests, and their costs under `--label`, into the `inputs`.
//! 2. It sums those by tier, marker, module and binary. These `figures` are the JSON result.
//! 3. With `--base`, it also compares the ledger with that of another revision, in `base`.
//! 4. It lays the figures out for people, in `sections`.
//! 5. With `--html`, it writes those sections to a `page`, below three charts.
//! 6. It prints the sections. With `--base`, it prints only the comparison instead, by default as
//!    Markdown.

mod base;
mod figures;
mod inputs;
mod page;
mod sections;

use std::path::{Path, PathBuf};

pub use figures::Figures;
use inputs::Inputs;
use tiers_core::cost::DEFAULT_LABEL;

use crate::{
    error::{Context, Result},
    output::{Format, Outcome},
    session::{invocation::Invocation, project::Project},
    sys::{progress::progress, temp},
};

/// Show which tiers, markers and tests take the time, without building
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  report\n  report --select 'network and not slow'\n  \
        report --base origin/main\n  report --html target/tiers.html"
)]
pub struct Args {
    /// Also show the time of the tests that match this marker expression
    #[arg(long, value_name = "EXPR")]
    pub select: Vec<String>,
    /// Show which tests changed tier since this revision, as Markdown for a pull request
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Also write a self-contained HTML page with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Use the measurements kept under this label
    #[arg(long, default_value = DEFAULT_LABEL, hide_default_value = true)]
    pub label: String,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    run_in(&invocation.open()?, &args)
}

/// Runs the command in a project that is already open.
pub fn run_in(project: &Project, args: &Args) -> Result<Outcome> {
    let ledger_contents = project.read_ledger()?;
    let inputs = Inputs::new(project, &ledger_contents, &args.label)?;
    let mut figures = Figures::gather(&inputs, &args.select)?;
    if let Some(revision) = &args.base {
        figures.base = Some(base::compare(&inputs, revision)?);
    }

    let full_report = sections::describe(&figures, &project.program);
    if let Some(path) = &args.html {
        write_page(path, &page::html(&inputs, &figures, &full_report))?;
        progress("Wrote", path.display());
    }

    let Some(comparison) = &figures.base else {
        return Ok(Outcome::new(full_report, figures));
    };
    let mut outcome = Outcome::new(base::describe(comparison), figures);
    outcome.preferred_format = Format::Markdown;
    Ok(outcome)
}

fn write_page(path: &Path, html: &str) -> Result<()> {
    // An atomic write replaces the file, which must not happen to a device or a pipe.
    if path.exists() && !path.is_file() {
        return std::fs::write(path, html).context(format_args!("cannot write {}", path.display()));
    }
    // A symlink stays, and the file that it leads to is replaced.
    let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    temp::write_atomically(real_path, html)
}
