//! The part of the ledger that says what tiers and tests took when they were measured.
//!
//! Times are recorded under a label, so that those from CI or from a release build can stand beside
//! the default ones. Each label has its own [`Timings`]: a [`Measurement`] for each tier, and the
//! [`Costs`] of single tests.

mod measurement;
mod per_test;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use measurement::{Cache, Conditions, Measurement, median};
pub use per_test::{COSTLY, CheapTests, Costs, TestTimes};

use crate::{
    config::{Select, Tier},
    id::{TestId, TierName},
    ledger::{Ledger, RecordedTier, Row},
};

/// The label of the measurements that are compared with budgets.
pub const DEFAULT_LABEL: &str = "default";
/// The label for measurements with a cold build. `no-headroom` checks these, and those labelled
/// `ci`.
pub const COLD_LABEL: &str = "cold";

/// The label to which a cold measurement moves when a warm one replaces it under `label`.
pub fn cold_label(label: &str) -> String {
    if label == DEFAULT_LABEL {
        COLD_LABEL.to_owned()
    } else {
        format!("{label}-{COLD_LABEL}")
    }
}

/// Everything recorded under one label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timings {
    pub tiers: BTreeMap<TierName, Measurement>,
    pub costs: Costs,
}

impl Timings {
    /// The date of the latest measurement of any tier.
    pub fn newest(&self) -> Option<DateTime<Utc>> {
        self.tiers
            .values()
            .map(|measurement| measurement.date)
            .max()
    }

    /// The measurement of `tier`, unless the tier has been redefined since.
    pub fn current(&self, tier: &Tier) -> Option<&Measurement> {
        self.tiers
            .get(&tier.name)
            .filter(|measurement| measurement.matches_definition_of(tier))
    }

    /// How many workers `tier` is likely to have. If it has never been measured, the costs of its
    /// tests come from the runs of other tiers, so the number of workers is taken from one too.
    pub fn workers_of(&self, tier: &Tier) -> Option<usize> {
        let of_any_tier = self.tiers.values().next();
        let measurement = self.tiers.get(&tier.name).or(of_any_tier)?;
        Some(measurement.conditions.total_workers())
    }

    /// Records `measurement` for `tier`, unless the tier already has a newer one.
    pub fn keep_newer(&mut self, tier: TierName, measurement: Measurement) {
        if let Some(recorded) = self.tiers.get(&tier)
            && recorded.date > measurement.date
        {
            return;
        }
        self.tiers.insert(tier, measurement);
    }

    /// Combines the two sides of a merge conflict. Of two figures for the same thing, the newer one
    /// stays. If they are equally new, the one from the side with the latest measurement stays, or
    /// else the one from `other`.
    pub fn merged(mut self, mut other: Self, ledger: &Ledger) -> Self {
        if self.newest() <= other.newest() {
            self.update_from_newer(other, ledger);
            self
        } else {
            other.update_from_newer(self, ledger);
            other
        }
    }

    /// Takes in the figures of `newer`, the side that has the latest measurement.
    ///
    /// A test's cost has no date, and that latest run may not have included the test. Say that this
    /// side measured `full` on Monday, and `newer` measured only `fast` on Tuesday. For a slow
    /// test, `newer` then still has some earlier cost, so Monday's must stay.
    fn update_from_newer(&mut self, newer: Self, ledger: &Ledger) {
        for (id, newer_cost) in &newer.costs.tests {
            if let Some(cost) = self.costs.tests.get(id)
                && cost != newer_cost
                && self.last_timed(id, ledger) > newer.last_timed(id, ledger)
            {
                continue;
            }
            self.costs.tests.insert(id.clone(), *newer_cost);
        }
        self.costs.cheap.extend(newer.costs.cheap);

        // This comes last, because `last_timed` must see only this side's own measurements.
        for (tier, measurement) in newer.tiers {
            self.keep_newer(tier, measurement);
        }
    }

    /// The date of the latest measurement of a tier that selects `test`.
    fn last_timed(&self, test: &TestId, ledger: &Ledger) -> Option<DateTime<Utc>> {
        let (_, row) = &ledger.tests[ledger.index_of(test)?];
        self.tiers
            .values()
            .filter(|measurement| selects(&measurement.definition, row))
            .map(|measurement| measurement.date)
            .max()
    }
}

/// True if the `select` of `tier` matches the markers in `row`.
fn selects(tier: &RecordedTier, row: &Row) -> bool {
    match Select::parse_recorded(&tier.select) {
        Ok(select) => select.matches(|marker| row.markers.contains(marker)),
        Err(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::fixture;

    /// Records that `tier` took `ms` milliseconds, `day` days after the fixture's date.
    fn measure(timings: &mut Timings, tier: &Tier, day: i64, ms: u64) {
        timings.tiers.extend(fixture::timings(tier, ms, 1).tiers);
        timings.tiers.get_mut(&tier.name).unwrap().date += TimeDelta::days(day);
    }

    fn with_costs(costs: &[(&str, u64)]) -> Timings {
        Timings {
            costs: fixture::costs(costs),
            ..Timings::default()
        }
    }

    #[test]
    fn a_merge_keeps_the_newer_of_each() {
        let tiers = fixture::definitions(&[], &[("x", "all"), ("y", "all")]).tiers;
        // Every time in `first` is 1 ms, and every time in `second` is 2 ms.
        let mut first = with_costs(&[("a t", 1), ("a only1", 1)]);
        measure(&mut first, &tiers[0], 2, 1);
        measure(&mut first, &tiers[1], 0, 1);
        let mut second = with_costs(&[("a t", 2), ("a only2", 2)]);
        measure(&mut second, &tiers[0], 1, 2);
        measure(&mut second, &tiers[1], 3, 2);

        let ledger = Ledger::default();
        let merged = first.clone().merged(second.clone(), &ledger);
        assert_eq!(merged.tiers["x"], first.tiers["x"]);
        assert_eq!(merged.tiers["y"], second.tiers["y"]);
        assert_eq!(
            merged.costs,
            fixture::costs(&[("a only1", 1), ("a only2", 2), ("a t", 2)])
        );
        assert_eq!(second.merged(first, &ledger), merged);
    }

    #[test]
    fn an_unmeasured_tier_borrows_the_workers_of_another() {
        let tiers = fixture::definitions(&[], &[("x", "all"), ("y", "all")]).tiers;
        let mut timings = fixture::timings(&tiers[1], 1, 1);
        let conditions = &mut timings.tiers.get_mut("y").unwrap().conditions;
        conditions.workers = 2;
        conditions.shards = Some(3);

        assert_eq!(timings.workers_of(&tiers[0]), Some(6));
        assert_eq!(Timings::default().workers_of(&tiers[0]), None);
    }

    #[test]
    fn a_merge_takes_each_cost_from_the_side_that_last_ran_the_test() {
        let definitions = fixture::definitions(
            &[("slow", "test(heavy)")],
            &[("fast", "not slow"), ("full", "all")],
        );
        let workspace = fixture::workspace(["a"]);
        let ledger = fixture::inventory(&definitions, &workspace, &["a heavy"]).ledger;

        let mut ran_full = with_costs(&[("a heavy", 1_500)]);
        measure(&mut ran_full, definitions.tier("full").unwrap(), 0, 1_500);
        let mut ran_fast_later = with_costs(&[("a heavy", 300)]);
        measure(
            &mut ran_fast_later,
            definitions.tier("fast").unwrap(),
            1,
            300,
        );

        let merged = ran_full.merged(ran_fast_later, &ledger);
        assert_eq!(merged.costs, fixture::costs(&[("a heavy", 1_500)]));
    }
}
