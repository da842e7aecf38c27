//! The cost half of the ledger: what tiers and tests took when they were measured.

mod measurement;
mod per_test;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use measurement::{Cache, Conditions, Measurement, median};
pub use per_test::{COSTLY, Cheap, Costs, Times};

use crate::{definitions::Tier, id::TierName};

/// The label of the measurements that budgets judge.
pub const DEFAULT_LABEL: &str = "default";
/// Where a cold measurement goes when a warm one takes its place.
pub const COLD_LABEL: &str = "cold";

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
        self.tiers.get(&tier.name).filter(|measured| measured.describes(tier))
    }

    /// The workers that `tier` is likely to have. Costs may come from another tier's run, and then
    /// so does this.
    pub fn workers_of(&self, tier: &Tier) -> Option<usize> {
        let measured = self.tiers.get(&tier.name).or(self.tiers.values().next());
        measured.map(|measured| measured.conditions.lanes())
    }

    /// Settles a merge conflict: of two figures for the same thing, the newer stays.
    pub fn merged(self, other: Self) -> Self {
        let (mut older, newer) =
            if self.newest() <= other.newest() { (self, other) } else { (other, self) };
        for (name, measured) in newer.tiers {
            if older.tiers.get(&name).is_none_or(|known| known.date <= measured.date) {
                older.tiers.insert(name, measured);
            }
        }
        older.costs.tests.extend(newer.costs.tests);
        older.costs.cheap.extend(newer.costs.cheap);
        older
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
        for merged in
            [side(1, [2, 0]).merged(side(2, [1, 3])), side(2, [1, 3]).merged(side(1, [2, 0]))]
        {
            assert_eq!(
                Vec::from_iter(merged.tiers.values().map(|measured| measured.run.as_millis())),
                [1, 2]
            );
            assert_eq!(merged.costs, fixture::costs(&[("a only1", 1), ("a only2", 2), ("a t", 2)]));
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
}
