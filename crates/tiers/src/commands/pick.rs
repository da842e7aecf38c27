//! `pick` says which tiers a change calls for. It builds nothing, and needs no nextest.
//!
//! 1. It asks git what has changed since the base, and works out what those files affect.
//! 2. It picks or skips each tier, and gives the reason on stderr.
//! 3. It prints the names of the picked tiers. With `--message-format github`, it prints step
//!    outputs instead, and also appends them to the file that `GITHUB_OUTPUT` names.

use std::{fs::OpenOptions, io::Write};

use serde::Serialize;
use serde_json::json;
use tiers_core::{
    config::Definitions,
    id::TierName,
    plan::pick::{Pick, pick},
};

use crate::{
    error::{Context, Result},
    output::{Document, Format, Outcome},
    session::{change, invocation::Invocation},
    sys::progress::progress,
};

/// Show which tiers need to run after a change
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  pick --base origin/main\n  pick --base \"$BASE\" --message-format \
        github"
)]
pub struct Args {
    /// Compare the working tree with the merge base of this revision [default: the main branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PickResult {
    /// The tiers to run.
    tiers: Vec<TierName>,
    /// Every tier, with the reason why it is picked or not.
    picks: Vec<Pick>,
}

pub fn run(invocation: &Invocation, args: Args, format: Option<Format>) -> Result<Outcome> {
    let project = invocation.open()?;
    let definitions = &project.config.definitions;
    let diff = change::since(&project, args.base.as_deref())?;
    let picks = pick(&diff, definitions, &project.config.workspace);

    let mut document = Document::default();
    let mut tiers = Vec::new();
    for pick in &picks {
        let verb = if pick.picked { "Picked" } else { "Skipped" };
        progress(verb, format!("{}: {}", pick.tier, pick.reason));
        if pick.picked {
            document.line(&pick.tier);
            tiers.push(pick.tier.clone());
        }
    }

    let mut verbatim = None;
    if format == Some(Format::Github) {
        let outputs = github_outputs(definitions, &tiers);
        append_to_github_output(&outputs).context("cannot write to GITHUB_OUTPUT")?;
        verbatim = Some(outputs);
    }
    let mut outcome = Outcome::new(document, PickResult { tiers, picks });
    outcome.verbatim = verbatim;
    Ok(outcome)
}

/// The step outputs, as `NAME=VALUE` lines. Tier names are plain words, so nothing needs escaping.
fn github_outputs(definitions: &Definitions, picked: &[TierName]) -> String {
    let mut outputs = String::new();
    for tier in &definitions.tiers {
        outputs += &format!(
            "{}={}\n",
            tier.github_output_name(),
            picked.contains(&tier.name)
        );
    }
    outputs + &format!("any={}\ntiers={}\n", !picked.is_empty(), json!(picked))
}

/// Does nothing outside of GitHub Actions, where the variable is not set.
fn append_to_github_output(outputs: &str) -> std::io::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_OUTPUT") else {
        return Ok(());
    };
    let mut file = OpenOptions::new().append(true).create(true).open(path)?;
    file.write_all(outputs.as_bytes())
}
