use std::io::IsTerminal;

use serde::Serialize;
use tiers_core::{
    finding::{Code, Finding},
    id::TestId,
    util::text::{count, printable},
};

use super::options::{InventoryArgs, with_levels};
use crate::{
    error::Result,
    output,
    output::{Document, Outcome},
    session::invocation::Invocation,
    sys::progress::progress,
};

/// Print test ids, one a line
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  list fast\n  list 'slow and not network'")]
pub struct Args {
    /// A tier, for the tests that it runs; or a marker expression, for all that match, ignored or
    /// not
    #[arg(value_name = "TIER|EXPR", default_value = "all")]
    selection: String,
    #[command(flatten)]
    source: InventoryArgs,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ListResult {
    tests: Vec<TestId>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.open()?;
    let tier = project.config.tier_or_expression(&args.selection)?;
    let (_, inventory) = args.source.read(&project)?;
    let members = if project.config.definitions.tier(&args.selection).is_some() {
        let (members, whole) = (
            inventory.members(&tier),
            inventory.members_before_default_filter(&tier, &inventory.platform),
        );
        if members != whole {
            progress(
                "Note",
                format!(
                    "your default filter for this platform leaves out {}",
                    count(whole.difference_count(&members), "test")
                ),
            );
        }
        members
    } else {
        &inventory.matching_selection(&tier, &inventory.platform) & &inventory.built_tests()
    };
    let tests = inventory.ids(&members);
    // A pipe gets the exact ids; a terminal must not be given anything to act on.
    let is_terminal = std::io::stdout().is_terminal();
    let text = tests
        .iter()
        .map(|id| {
            if is_terminal {
                format!("{}\n", printable(&id.to_string()))
            } else {
                format!("{id}\n")
            }
        })
        .collect();
    let mut outcome = Outcome::new(Document::default(), ListResult { tests });
    outcome.verbatim = Some(text);
    if members.is_clear() {
        let message = format!("`{}` selects no test", args.selection);
        progress("Empty", &message);
        outcome = outcome
            .with_findings(with_levels(
                &project,
                vec![Finding::new(
                    Code::EmptyTier,
                    message,
                    format!("see `{} markers`", project.program),
                )],
                &Default::default(),
            ))
            .with_exit(output::DENIED);
    }
    Ok(outcome)
}
