//! `report --base` says what a branch does to the tiers, for its pull request.
//!
//! It reads the ledger of the base revision from git, and compares the recorded tests with it. The
//! costs are those of the work tree.

use std::time::Duration;

use serde::Serialize;
use tiers_core::{
    id::TierName,
    inventory::changes::{TestChange, TestChanges},
    ledger::Ledger,
    util::text::{count, format_time, list_or},
};

use super::inputs::Inputs;
use crate::{
    error::Result,
    formats::source::WorkspaceSource,
    output::{
        Column::{Name, Number, Text},
        Document,
    },
    session::project::Project,
    tools::git,
};

const MAX_NAMED_TESTS: usize = 50;

/// How the tiers have changed since another revision.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Comparison {
    revision: String,
    /// The tests that have joined or left a tier, costliest first.
    tests: Vec<Moved>,
    /// What each tier has gained and lost.
    tiers: Vec<Balance>,
    /// The tests that were likely renamed, and are in the same tiers as before.
    renamed: Vec<TestChange>,
}

/// A test that has joined or left a tier.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Moved {
    #[serde(flatten)]
    change: TestChange,
    /// The test's cost, if it is known.
    seconds: Option<f64>,
    /// True if the base revision does not have the test, even under another name.
    new: bool,
    /// True if only the base revision has the test.
    removed: bool,
}

/// What one tier has gained and lost.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Balance {
    tier: TierName,
    /// How many tests have joined the tier.
    joined: usize,
    /// How many tests have left the tier.
    left: usize,
    /// The change in summed test time, as far as it is known.
    seconds: f64,
}

pub fn compare(inputs: &Inputs<'_>, revision: &str) -> Result<Comparison> {
    let base_ledger = ledger_at(inputs.project, revision)?;
    let sources = WorkspaceSource::new(inputs.inventory.workspace);
    let changes =
        TestChanges::between(&base_ledger, &inputs.inventory, &sources).with_renames_as_moves();

    let mut tests = Vec::new();
    let mut renamed = Vec::new();
    for change in itertools::chain!(changes.moved, changes.added, changes.removed) {
        if change.tiers_before != change.tiers_after {
            tests.push(Moved::new(inputs, &base_ledger, change));
        } else if change.paired_with.is_some() {
            renamed.push(change);
        }
    }
    tests.sort_by(|a, b| b.seconds_or_zero().total_cmp(&a.seconds_or_zero()));

    let tiers = &inputs.inventory.definitions.tiers;
    Ok(Comparison {
        revision: revision.to_owned(),
        tiers: tiers
            .iter()
            .map(|tier| Balance::new(&tier.name, &tests))
            .collect(),
        tests,
        renamed,
    })
}

fn ledger_at(project: &Project, revision: &str) -> Result<Ledger> {
    let ledger_path = &project.config.definitions.settings.ledger;
    let files = git::files_at_base(&project.paths.root, revision, ledger_path)?;
    project.ledger_folder().parse_membership(&files)
}

impl Moved {
    fn new(inputs: &Inputs<'_>, base_ledger: &Ledger, change: TestChange) -> Self {
        Self {
            seconds: cost_of(inputs, &change).map(|cost| cost.as_secs_f64()),
            new: change.paired_with.is_none() && base_ledger.index_of(&change.test).is_none(),
            removed: inputs.inventory.index_of(&change.test).is_none(),
            change,
        }
    }

    fn seconds_or_zero(&self) -> f64 {
        self.seconds.unwrap_or_default()
    }

    /// 1 if the test has joined `tier`, -1 if it has left it, and otherwise 0.
    fn direction(&self, tier: &TierName) -> i8 {
        let was_member = self.change.tiers_before.contains(tier);
        let is_member = self.change.tiers_after.contains(tier);
        i8::from(is_member) - i8::from(was_member)
    }

    fn to_row(&self) -> [String; 4] {
        let no_tier_before = if self.new { "new" } else { "no tier" };
        let no_tier_after = if self.removed { "removed" } else { "no tier" };
        [
            self.change.title(),
            list_or(&self.change.tiers_before, no_tier_before),
            list_or(&self.change.tiers_after, no_tier_after),
            self.seconds
                .map_or("not measured".to_owned(), format_magnitude),
        ]
    }
}

/// The test's own cost if it has one, and otherwise the mean of its binary's cheap tests.
///
/// That mean says nothing about a test that was in no tier, such as a new one, since it may never
/// have been run.
fn cost_of(inputs: &Inputs<'_>, change: &TestChange) -> Option<Duration> {
    if let Some(cost) = inputs.costs.of_change(change) {
        return Some(cost);
    }
    if change.tiers_before.is_empty() {
        return None;
    }
    let estimate = inputs.test_costs[inputs.inventory.index_of(&change.test)?];
    (!estimate.is_zero()).then_some(estimate)
}

impl Balance {
    fn new(tier: &TierName, tests: &[Moved]) -> Self {
        Self {
            tier: tier.clone(),
            joined: tests.iter().filter(|test| test.direction(tier) > 0).count(),
            left: tests.iter().filter(|test| test.direction(tier) < 0).count(),
            seconds: tests
                .iter()
                .map(|test| f64::from(test.direction(tier)) * test.seconds_or_zero())
                .sum(),
        }
    }

    fn to_row(&self) -> [String; 4] {
        let sign = if self.seconds < 0.0 { '-' } else { '+' };
        [
            self.tier.to_string(),
            self.joined.to_string(),
            self.left.to_string(),
            format!("{sign}{}", format_magnitude(self.seconds)),
        ]
    }
}

/// `seconds` as a time, without its sign.
fn format_magnitude(seconds: f64) -> String {
    format_time(Duration::from_secs_f64(seconds.abs()))
}

pub fn describe(comparison: &Comparison) -> Document {
    let mut document = Document::default();
    document.heading(format!(
        "{} changed tier since `{}`",
        count(comparison.tests.len(), "test"),
        comparison.revision
    ));
    if !comparison.tests.is_empty() {
        add_tables(&mut document, &comparison.tiers, &comparison.tests);
    }

    let renamed = &comparison.renamed;
    if !renamed.is_empty() {
        document
            .line(format!(
                "Likely renamed, within the same tiers: {}.",
                count(renamed.len(), "test")
            ))
            .names(renamed.iter().map(TestChange::title), MAX_NAMED_TESTS);
    }
    document
}

fn add_tables(document: &mut Document, tiers: &[Balance], tests: &[Moved]) {
    document.table(
        [
            Name("Tier"),
            Number("Joined"),
            Number("Left"),
            Number("Summed time"),
        ],
        tiers.iter().map(Balance::to_row),
    );
    document.table(
        [Name("Test"), Text("Before"), Text("After"), Number("Time")],
        tests.iter().take(MAX_NAMED_TESTS).map(Moved::to_row),
    );
    if tests.len() > MAX_NAMED_TESTS {
        document.line(format!(
            "… and {} quicker ones.",
            tests.len() - MAX_NAMED_TESTS
        ));
    }
}
