//! What a branch does to the tiers, for its pull request.

use std::time::Duration;

use serde::Serialize;
use tiers_core::{
    id::TierName,
    inventory::changes::{TestChange, TestChanges},
    util::text::{count, format_time, list_or},
};

use super::inputs::Inputs;
use crate::{
    error::Result,
    formats::source::Sources,
    output::{
        Column::{Name, Number, Text},
        Document,
    },
    tools::git,
};

const SHOWN: usize = 50;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Comparison {
    revision: String,
    /// Costliest first.
    tests: Vec<Moved>,
    tiers: Vec<Balance>,
    /// Likely renames that change no tier.
    renamed: Vec<TestChange>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Moved {
    #[serde(flatten)]
    change: TestChange,
    seconds: Option<f64>,
    new: bool,
    removed: bool,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Balance {
    tier: TierName,
    joined: usize,
    left: usize,
    /// The change in summed test time, as far as it is known.
    seconds: f64,
}

pub fn compare(inputs: &Inputs<'_>, revision: &str) -> Result<Comparison> {
    let project = inputs.project;
    let before = project.ledger_folder().parse_membership(&git::files_at(
        &project.paths.root,
        revision,
        &project.config.definitions.settings.ledger,
    )?)?;
    let sources = Sources::new(&project.config.workspace);
    let changes = TestChanges::between(&before, inputs.inventory, &sources).with_renames_as_moves();
    let all = [changes.moved, changes.added, changes.removed]
        .into_iter()
        .flatten();
    let (mut renamed, crossing): (Vec<_>, Vec<_>) =
        all.partition(|own| own.tiers_before == own.tiers_after);
    renamed.retain(|change| change.paired_with.is_some());
    let moved = |change: TestChange| Moved {
        seconds: cost(inputs, &change).map(|cost| cost.as_secs_f64()),
        new: change.paired_with.is_none() && before.index_of(&change.test).is_none(),
        removed: inputs.inventory.index_of(&change.test).is_none(),
        change,
    };
    let mut tests: Vec<Moved> = crossing.into_iter().map(moved).collect();
    tests.sort_by(|a, b| {
        b.seconds
            .unwrap_or_default()
            .total_cmp(&a.seconds.unwrap_or_default())
    });
    let balance = |tier: &TierName| {
        let step = |test: &Moved| {
            i8::from(test.change.tiers_after.contains(tier))
                - i8::from(test.change.tiers_before.contains(tier))
        };
        let [joined, left] =
            [1, -1].map(|direction| tests.iter().filter(|test| step(test) == direction).count());
        Balance {
            tier: tier.clone(),
            joined,
            left,
            seconds: tests
                .iter()
                .map(|test| f64::from(step(test)) * test.seconds.unwrap_or_default())
                .sum(),
        }
    };
    let tiers = project
        .config
        .definitions
        .tiers
        .iter()
        .map(|tier| balance(&tier.name))
        .collect();
    Ok(Comparison {
        revision: revision.to_owned(),
        tests,
        tiers,
        renamed,
    })
}

/// A known test without a cost of its own has its binary's. Nothing is assumed of a new one.
fn cost(inputs: &Inputs<'_>, change: &TestChange) -> Option<Duration> {
    let estimate = || {
        let test = inputs.inventory.index_of(&change.test)?;
        Some(inputs.per_test[test])
            .filter(|cost| !cost.is_zero() && !change.tiers_before.is_empty())
    };
    inputs.costs.of_change(change).or_else(estimate)
}

pub fn describe(
    Comparison {
        revision,
        tests,
        tiers,
        renamed,
    }: &Comparison,
) -> Document {
    let mut document = Document::default();
    document.heading(format!(
        "{} changed tier since `{revision}`",
        count(tests.len(), "test")
    ));
    if !tests.is_empty() {
        tables(&mut document, tests, tiers);
    }
    if !renamed.is_empty() {
        document
            .line(format!(
                "Likely renamed, within the same tiers: {}.",
                count(renamed.len(), "test")
            ))
            .names(renamed.iter().map(TestChange::title), SHOWN);
    }
    document
}

fn tables(document: &mut Document, tests: &[Moved], tiers: &[Balance]) {
    let shown = |seconds: f64| format_time(Duration::from_secs_f64(seconds.abs()));
    let balance = |own: &Balance| {
        [
            own.tier.to_string(),
            own.joined.to_string(),
            own.left.to_string(),
            format!(
                "{}{}",
                if own.seconds < 0.0 { '-' } else { '+' },
                shown(own.seconds)
            ),
        ]
    };
    document.table(
        [
            Name("Tier"),
            Number("Joined"),
            Number("Left"),
            Number("Summed time"),
        ],
        tiers.iter().map(balance),
    );
    let row = |Moved {
                   change,
                   seconds,
                   new,
                   removed,
               }: &Moved| {
        [
            change.title(),
            list_or(&change.tiers_before, if *new { "new" } else { "no tier" }),
            list_or(
                &change.tiers_after,
                if *removed { "removed" } else { "no tier" },
            ),
            seconds.map_or("not measured".to_owned(), shown),
        ]
    };
    document.table(
        [Name("Test"), Text("Before"), Text("After"), Number("Time")],
        tests.iter().take(SHOWN).map(row),
    );
    if tests.len() > SHOWN {
        document.line(format!("… and {} cheaper ones.", tests.len() - SHOWN));
    }
}
