use std::{fs::OpenOptions, io::Write};

use serde_json::json;
use tiers_core::plan::pick::{Pick, pick};

use crate::{
    error::{Context, Result},
    output::{Document, Format, Outcome},
    session::{change, invocation::Invocation},
    sys::progress::progress,
};

/// Say which tiers a change calls for
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  pick --base origin/main\n  pick --base \"$BASE\" --message-format github"
)]
pub struct Args {
    /// Compare the work tree with where it left this revision [default: the main branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

pub fn run(call: &Invocation, args: Args, format: Option<Format>) -> Result<Outcome> {
    let project = call.open()?;
    let picks = pick(
        &change::since(&project, args.base.as_deref())?,
        &project.config.definitions,
        &project.config.workspace,
    );
    let picked: Vec<_> = picks
        .iter()
        .filter(|pick| pick.picked)
        .map(|pick| &pick.tier)
        .collect();
    let mut document = Document::default();
    for Pick {
        tier,
        picked,
        reason,
    } in &picks
    {
        progress(
            if *picked { "Picked" } else { "Skipped" },
            format!("{tier}: {reason}"),
        );
        if *picked {
            document.line(tier);
        }
    }
    let mut outcome = Outcome::new(document, json!({ "tiers": picked, "picks": picks }));
    if format == Some(Format::Github) {
        // Only tier names go into these, and those are plain words.
        let tiers = project.config.definitions.tiers.iter().zip(&picks);
        let each: String = tiers
            .map(|(tier, pick)| format!("{}={}\n", tier.github_output_name(), pick.picked))
            .collect();
        let outputs = format!(
            "{each}any={}\ntiers={}\n",
            !picked.is_empty(),
            json!(picked)
        );
        if let Some(path) = std::env::var_os("GITHUB_OUTPUT") {
            let file = OpenOptions::new().append(true).create(true).open(path);
            file.and_then(|mut file| file.write_all(outputs.as_bytes()))
                .context("cannot write to GITHUB_OUTPUT")?;
        }
        outcome.verbatim = Some(outputs);
    }
    Ok(outcome)
}
