//! `list` prints the ids of the tests that a tier or a marker expression selects.
//!
//! 1. It lists today's tests with nextest, or takes the ledger's with `--recorded`.
//! 2. For a tier, it selects the tests that the tier runs on this platform. For an expression, it
//!    selects every test that is built here and matches, even an ignored one.
//! 3. It prints one id a line. If there are none, it exits with 1.

use std::{collections::BTreeMap, io::IsTerminal};

use serde::Serialize;
use tiers_core::{
    TestSet,
    config::Tier,
    finding::{Code, Finding},
    id::TestId,
    inventory::Inventory,
    util::text::{count, printable},
};

use super::options::{InventoryArgs, findings_to_print};
use crate::{
    error::Result,
    output,
    output::{Document, Outcome},
    session::invocation::Invocation,
    sys::progress::progress,
};

/// List the tests of a tier or a marker expression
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
    /// The ids of the selected tests.
    tests: Vec<TestId>,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let project = invocation.open()?;
    // This comes before the listing, so that a typo does not cost a build.
    let tier = project.config.tier_or_expression(&args.selection)?;
    let (_, inventory) = args.source.read(&project)?;

    let names_a_tier = project.config.definitions.tier(&args.selection).is_some();
    let selected = if names_a_tier {
        let members = inventory.members(&tier);
        note_default_filter(&inventory, &tier, &members);
        members
    } else {
        &inventory.matching_selection(&tier, &inventory.platform) & &inventory.built_tests()
    };

    let tests = inventory.ids(&selected);
    let text = one_id_a_line(&tests);
    let mut outcome = Outcome::new(Document::default(), ListResult { tests });
    outcome.verbatim = Some(text);
    if !selected.is_clear() {
        return Ok(outcome);
    }

    // Only JSON shows the finding, since the other formats print the ids and nothing else.
    let message = format!("`{}` selects no test", args.selection);
    progress("Empty", &message);
    let fix = format!("see `{} markers`", project.program);
    let finding = Finding::new(Code::EmptyTier, message, fix);
    Ok(outcome
        .with_findings(findings_to_print(&project, vec![finding], &BTreeMap::new()))
        .with_exit(output::DENIED))
}

/// Tells the user if `tier` would have more than `members` without their default filter.
fn note_default_filter(inventory: &Inventory<'_>, tier: &Tier, members: &TestSet) {
    let unfiltered = inventory.members_before_default_filter(tier, &inventory.platform);
    if *members != unfiltered {
        let left_out = count(unfiltered.difference_count(members), "test");
        progress(
            "Note",
            format!("your default filter for this platform leaves out {left_out}"),
        );
    }
}

/// A pipe gets the exact ids. For a terminal they are escaped, so that it has nothing to act on.
fn one_id_a_line(tests: &[TestId]) -> String {
    if std::io::stdout().is_terminal() {
        tests
            .iter()
            .map(|id| format!("{}\n", printable(&id.to_string())))
            .collect()
    } else {
        tests.iter().map(|id| format!("{id}\n")).collect()
    }
}
