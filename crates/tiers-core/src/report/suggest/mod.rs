//! Proposes the smallest change to the markers that agrees with the audit, the thresholds and the
//! budgets.
//!
//! Markers are proposed in three steps, and each step takes the earlier ones into account:
//!
//! 1. A test that the audit saw having an effect gets the marker that lists the effect.
//! 2. A test that costs more than a marker's `over` gets that marker.
//! 3. From a tier that is still over its budget, the costliest tests are marked out.
//!
//! # Which tests leave a tier
//!
//! Every test that costs at least some limit leaves. The limit is the highest of 250 ms, 500 ms,
//! 1 s, 2 s and so on that brings the tier within 90% of its budget.
//!
//! Take a tier with one worker and a budget of 5 s, so that the aim is 4.5 s. Its tests cost 9 s,
//! 3 s, 2.5 s and 0.1 s.
//!
//! | Limit | Tests that leave | Time of the rest | |
//! |---|---|---|---|
//! | 8 s, 4 s | 9 s | 5.6 s | Too slow |
//! | 2 s | 9 s, 3 s, 2.5 s | 0.1 s | Chosen |
//!
//! The test of 2.5 s leaves although there would be room for it. That is the price of a stable
//! answer: if tests left one by one, noise in the next measurement could swap it with the test of
//! 3 s.
//!
//! `budget` holds this rule and its exceptions. `draft` collects the markers and turns them into
//! entries, with one entry for a whole module where nearly all of it is slow.

mod budget;
mod draft;
#[cfg(test)]
mod tests;

use std::time::Duration;

use budget::Budget;
use draft::Draft;
use serde::Serialize;

use crate::{
    check::audit::Audit,
    config::Tier,
    cost::{Costs, Timings},
    id::{MarkerName, Scope, TestId, TierName},
    inventory::Inventory,
    plan::schedule::ScheduleModel,
    util::{serialization::Seconds, text::format_time},
};

/// The proposed entries, and what they would do to the tiers that have a budget.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Suggestion {
    pub additions: Vec<Addition>,
    pub projections: Vec<Projection>,
    /// Budgets that no marker change can meet, each with the reason.
    pub unmet: Vec<String>,
    /// Tests that an entry keeps out of a tier, although the tier has room for them.
    pub could_return: Vec<TestId>,
}

/// An entry to add to a marker's `tests` or `modules`.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Addition {
    pub marker: MarkerName,
    #[serde(serialize_with = "serialize_as_text")]
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub scope: Scope,
    /// The cost or the effects that call for the entry, in words.
    pub evidence: String,
}

fn serialize_as_text<S: serde::Serializer>(
    scope: &Scope,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(scope)
}

/// The size and predicted wall time of a tier once the additions are made.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Projection {
    pub tier: TierName,
    pub tests: usize,
    #[serde(with = "Seconds")]
    pub seconds: Duration,
    #[serde(rename = "budget-seconds", with = "Seconds")]
    pub budget: Duration,
    pub workers: usize,
}

/// Works out the suggestion. `model_of` makes the scheduler model that predicts a tier's time, and
/// `audit` is the last audit, if there has been one.
pub fn suggest<'a>(
    inventory: &'a Inventory<'a>,
    timings: &'a Timings,
    model_of: &dyn Fn(&Tier) -> ScheduleModel<'a>,
    audit: Option<&Audit>,
) -> Suggestion {
    let mut draft = Draft::new(inventory, &timings.costs);
    if let Some(audit) = audit {
        mark_effects(&mut draft, inventory, audit);
    }
    mark_tests_over_thresholds(&mut draft, inventory, &timings.costs);

    let tiers = &inventory.definitions.tiers;
    let budgets: Vec<Budget<'_>> = tiers
        .iter()
        .filter_map(|tier| Budget::of(tier, inventory, timings, model_of))
        .collect();
    let mut unmet = Vec::new();
    let mut has_room = inventory.empty_set();
    let mut lacks_room = inventory.empty_set();
    for budget in &budgets {
        let mut fitting = inventory.empty_set();
        if budget.is_met(&draft) {
            fitting = budget.could_return(&draft);
        } else if let Err(reason) = budget.meet(&mut draft) {
            unmet.push(reason);
        }
        lacks_room.extend(budget.would_return(&draft).difference(&fitting));
        has_room.union_with(&fitting);
    }
    // Without its entry, a test joins every tier that leaves the marker out, so all need room for
    // it.
    has_room.difference_with(&lacks_room);
    let could_return = inventory.ids(&has_room);

    // This comes before the projections, since an entry for a module also marks its quick tests.
    draft.add_entries_for_slow_tests();
    let projections = budgets
        .iter()
        .map(|budget| budget.projection(&draft))
        .collect();
    Suggestion {
        additions: draft.additions,
        projections,
        unmet,
        could_return,
    }
}

fn mark_effects<'a>(draft: &mut Draft<'a>, inventory: &Inventory<'a>, audit: &Audit) {
    for missing in audit.unmarked(inventory) {
        let scope = Scope::Test(inventory.id(missing.test).clone());
        draft.add_entry(&missing.marker.name, scope, missing.evidence);
    }
}

fn mark_tests_over_thresholds<'a>(draft: &mut Draft<'a>, inventory: &Inventory<'a>, costs: &Costs) {
    for marker in &inventory.definitions.markers {
        let Some(over) = marker.over else {
            continue;
        };
        let slow_tests = costs
            .tests
            .iter()
            .filter(|(_, cost)| **cost > over)
            .filter_map(|(id, _)| inventory.index_of(id));
        let reason = format!("over {}", format_time(over));
        draft.mark_slow(&marker.name, slow_tests, &reason);
    }
}
