//! The cost half of the ledger: what tiers and tests took when they were measured.

mod measurement;
mod per_test;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use measurement::{Cache, Conditions, Measurement, median};
pub use per_test::{COSTLY, CheapTests, Costs, TestTimes};

use crate::{
    config::{Select, Tier},
    id::{TestId, TierName},
    ledger::Ledger,
};

/// The label of the measurements that budgets judge.
pub const DEFAULT_LABEL: &str = "default";
/// What `no-headroom` goes by, beside `ci`.
pub const COLD_LABEL: &str = "cold";

/// Where a cold measurement of `label` goes when a warm one takes its place.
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
    pub fn newest(&self) -> Option<DateTime<Utc>> {
        self.tiers.values().map(|measured| measured.date).max()
    }

    /// The measurement of `tier`, unless the tier has been redefined since.
    pub fn current(&self, tier: &Tier) -> Option<&Measurement> {
        self.tiers
            .get(&tier.name)
            .filter(|measured| measured.describes(tier))
    }

    /// The workers that `tier` is likely to have. Costs may come from another tier's run, and then
    /// so does this.
    pub fn workers_of(&self, tier: &Tier) -> Option<usize> {
        let measured = self.tiers.get(&tier.name).or(self.tiers.values().next());
        measured.map(|measured| measured.conditions.total_workers())
    }

    /// Takes in a measurement, unless the tier has a newer one.
    pub fn keep_newer(&mut self, tier: TierName, measured: Measurement) {
        if self
            .tiers
            .get(&tier)
            .is_none_or(|known| known.date <= measured.date)
        {
            self.tiers.insert(tier, measured);
        }
    }

    /// Settles a merge conflict: of two figures for the same thing, the newer stays.
    pub fn merged(self, other: Self, ledger: &Ledger) -> Self {
        let (mut older, newer) = if self.newest() <= other.newest() {
            (self, other)
        } else {
            (other, self)
        };
        for (id, cost) in &newer.costs.tests {
            // The side with the latest run may not have had this test in that run.
            let stays = older.costs.tests.get(id).is_some_and(|known| {
                known != cost && older.last_timed(id, ledger) > newer.last_timed(id, ledger)
            });
            if !stays {
                older.costs.tests.insert(id.clone(), *cost);
            }
        }
        older.costs.cheap.extend(newer.costs.cheap);
        for (tier, measured) in newer.tiers {
            older.keep_newer(tier, measured);
        }
        older
    }

    /// The date of the latest measurement of a tier that selects `test`.
    fn last_timed(&self, test: &TestId, ledger: &Ledger) -> Option<DateTime<Utc>> {
        let markers = &ledger.tests[ledger.index_of(test)?].1.markers;
        let selects = |measured: &&Measurement| {
            Select::parse_recorded(&measured.definition.select)
                .is_ok_and(|select| select.matches(|marker| markers.contains(marker)))
        };
        self.tiers
            .values()
            .filter(selects)
            .map(|measured| measured.date)
            .max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_merge_keeps_the_newer_of_each() {
        let definitions = fixture::definitions(&[], &[("x", "all"), ("y", "all")]);
        let side = |ms, days: [i64; 2]| {
            let mut timings = Timings {
                costs: fixture::costs(&[("a t".to_owned(), ms), (format!("a only{ms}"), ms)]),
                ..Timings::default()
            };
            for (tier, days) in definitions.tiers.iter().zip(days) {
                timings.tiers.extend(fixture::timings(tier, ms, 1).tiers);
                timings.tiers.get_mut(&tier.name).unwrap().date += chrono::TimeDelta::days(days);
            }
            timings
        };
        let ledger = Ledger::default();
        for merged in [
            side(1, [2, 0]).merged(side(2, [1, 3]), &ledger),
            side(2, [1, 3]).merged(side(1, [2, 0]), &ledger),
        ] {
            assert_eq!(
                Vec::from_iter(
                    merged
                        .tiers
                        .values()
                        .map(|measured| measured.run.as_millis())
                ),
                [1, 2]
            );
            assert_eq!(
                merged.costs,
                fixture::costs(&[("a only1", 1), ("a only2", 2), ("a t", 2)])
            );
        }
    }

    #[test]
    fn an_unmeasured_tier_borrows_the_workers_of_another() {
        let tiers = fixture::definitions(&[], &[("x", "all"), ("y", "all")]).tiers;
        let mut timings = fixture::timings(&tiers[1], 1, 1);
        let conditions = &mut timings.tiers.get_mut("y").unwrap().conditions;
        (conditions.workers, conditions.shards) = (2, Some(3));
        assert_eq!(
            [&timings, &Timings::default()].map(|own| own.workers_of(&tiers[0])),
            [Some(6), None]
        );
    }

    #[test]
    fn a_merge_takes_each_cost_from_the_side_that_last_ran_the_test() {
        let definitions = fixture::definitions(
            &[("slow", "test(heavy)")],
            &[("fast", "not slow"), ("full", "all")],
        );
        let ledger =
            fixture::inventory(&definitions, &fixture::workspace(["a"]), &["a heavy"]).ledger;
        let side = |tier: &Tier, days, ms| {
            let mut timings = Timings {
                costs: fixture::costs(&[("a heavy", ms)]),
                ..fixture::timings(tier, ms, 1)
            };
            timings.tiers.get_mut(&tier.name).unwrap().date += chrono::TimeDelta::days(days);
            timings
        };
        let merged = side(&definitions.tiers[1], 0, 1_500)
            .merged(side(&definitions.tiers[0], 1, 300), &ledger);
        assert_eq!(merged.costs, fixture::costs(&[("a heavy", 1_500)]));
    }
}
