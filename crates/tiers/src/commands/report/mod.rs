//! Where the time goes. It reads the ledger, and builds nothing.

mod base;
mod figures;
mod inputs;
mod page;
mod sections;

use std::path::{Path, PathBuf};

pub use figures::Figures;
use tiers_core::{cost::DEFAULT_LABEL, util::text::did_you_mean};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    output::{Format, Outcome},
    session::{invocation::Invocation, project::Project, recent},
    sys::{progress::progress, temp},
};

/// Show where the time goes, from the ledger and without building
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  report\n  report --select 'network and not slow'\n  \
        report --base origin/main\n  report --html target/tiers.html"
)]
pub struct Args {
    /// Also weigh the tests that match this marker expression
    #[arg(long, value_name = "EXPR")]
    pub select: Vec<String>,
    /// Say which tests changed tier since this revision and what that costs, as Markdown
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Also write a self-contained page with charts
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Use the measurements kept under this label
    #[arg(long, default_value = DEFAULT_LABEL, hide_default_value = true)]
    pub label: String,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    of(&call.open()?, &args)
}

pub fn of(project: &Project, args: &Args) -> Result<Outcome> {
    let contents = project.read_ledger()?;
    let labels = contents.timings.keys().map(String::as_str);
    let timings = contents.timings.get(&args.label).ok_or_else(|| {
        Error::new(
            ErrorKind::Usage,
            format!("nothing is recorded under the label `{}`", args.label),
        )
        .help(did_you_mean(&args.label, labels))
    })?;
    let inventory = project.config.recorded_inventory(&contents.ledger);
    if inventory.is_empty() {
        return Err(Error::new(ErrorKind::Usage, "the ledger holds no test")
            .help(format!("run `{} ledger-update`", project.program)));
    }
    let costs = recent::best_costs(&project.paths, &args.label, timings);
    let per_test = costs.per_test(&inventory);
    let inputs = inputs::Inputs {
        project,
        contents: &contents,
        inventory: &inventory,
        timings,
        costs: &costs,
        per_test: &per_test,
    };
    let mut figures = Figures::gather(&inputs, &args.select)?;
    figures.base = args
        .base
        .as_deref()
        .map(|base| base::compare(&inputs, base))
        .transpose()?;

    let whole = sections::describe(&figures, &project.program);
    if let Some(path) = &args.html {
        write_page(path, &page::html(&inputs, &figures, &whole))?;
        progress("Wrote", path.display());
    }
    let (document, preferred_format) = figures
        .base
        .as_ref()
        .map_or((whole, Format::Human), |base| {
            (base::describe(base), Format::Markdown)
        });
    let mut outcome = Outcome::new(document, figures);
    outcome.preferred_format = preferred_format;
    Ok(outcome)
}

fn write_page(path: &Path, html: &str) -> Result<()> {
    // A device or a pipe must not be replaced, and through a link we replace what it leads to.
    if path.exists() && !path.is_file() {
        return std::fs::write(path, html).context(format_args!("cannot write {}", path.display()));
    }
    temp::write_atomically(
        path.canonicalize().unwrap_or_else(|_| path.to_owned()),
        html,
    )
}
