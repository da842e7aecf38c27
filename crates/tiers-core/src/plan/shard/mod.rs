//! Splits a tier into shards that take about the same time.
//!
//! A plan has two parts. The *boundaries* cut all possible test names into one range for each
//! shard. The *pins* move a few costly tests out of their range, to the shard that has time for
//! them.
//!
//! For example, take a plan for two shards with the boundary `m`, which pins `soak` to shard 0:
//!
//! | Test | Shard | Why |
//! |---|--:|---|
//! | `api::gets` | 0 | It sorts before `m` |
//! | `parses` | 1 | It sorts after `m` |
//! | `soak` | 0 | It sorts after `m`, but is pinned |
//!
//! Every name is in some range. So every test is in exactly one shard, even one that is added after
//! the plan was made. [`plan()`] makes a plan, and [`crate::render::shard_filter()`] writes each of
//! its shards as a filterset.

#[cfg(test)]
pub(crate) mod example_suite;
mod packing;
mod planner;
mod ranges;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use planner::plan;
use xxhash_rust::xxh64::xxh64;

use crate::{
    TestSet,
    config::{Sharding, Tier},
    cost::COSTLY,
    id::TestId,
    inventory::Inventory,
    ledger::RecordedTier,
    plan::schedule::ScheduleModel,
};

/// A new plan replaces a measured one only if it saves this share of the time, and [`COSTLY`] more.
const MIN_GAIN_PERCENT: u32 = 7;

/// Says which shard runs each test. Shards are numbered from 0 here, and from 1 wherever a person
/// sees them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShardPlan {
    pub sharding: Sharding,
    /// The tier as it was defined when the plan was made.
    pub definition: RecordedTier,
    /// True if any timing went into the plan. Otherwise it splits the tests by count.
    pub measured: bool,
    /// Where the ranges of shards 1, 2 and so on begin, in ascending order. A name that equals a
    /// boundary is in the range that begins there.
    pub boundaries: Vec<String>,
    /// The pins by name, each with its shard. They take the tests of that name in every binary.
    pub names: BTreeMap<Arc<str>, usize>,
    /// The pins of tests that share their name with another. None of these names is in `names`.
    pub ids: BTreeMap<TestId, usize>,
}

impl ShardPlan {
    /// True if the plan was made for `tier` as it is defined today, and is not damaged.
    pub fn fits(&self, tier: &Tier) -> bool {
        tier.shards == Some(self.sharding) && self.definition == tier.into() && self.is_consistent()
    }

    /// True if the plan puts every test in exactly one shard. A careless merge can break that.
    fn is_consistent(&self) -> bool {
        let shards = self.sharding.shards;
        let mut pinned_shards = self.names.values().chain(self.ids.values());
        let is_pinned_twice = self.ids.keys().any(|id| self.names.contains_key(&id.name));
        self.boundaries.len() + 1 == shards
            && self.boundaries.is_sorted()
            && pinned_shards.all(|&shard| shard < shards)
            && !is_pinned_twice
    }

    /// The shard whose range holds `name`, whatever the pins say.
    pub(crate) fn shard_by_range(&self, name: &str) -> usize {
        self.boundaries
            .partition_point(|boundary| boundary.as_str() <= name)
    }

    /// The shard that runs the test `id`.
    pub fn shard_of(&self, id: &TestId) -> usize {
        let pin = self.names.get(&id.name).or_else(|| self.ids.get(id));
        match pin {
            Some(&shard) => shard,
            None => self.shard_by_range(&id.name),
        }
    }

    /// The tests of each shard.
    pub fn split(&self, inventory: &Inventory<'_>, members: &TestSet) -> Vec<TestSet> {
        let mut shards = vec![inventory.empty_set(); self.sharding.shards];
        for test in members.ones() {
            shards[self.shard_of(inventory.id(test))].insert(test);
        }
        shards
    }

    /// The predicted wall time of each shard.
    pub fn wall_times(
        &self,
        inventory: &Inventory<'_>,
        members: &TestSet,
        model: &ScheduleModel<'_>,
    ) -> Vec<Duration> {
        self.split(inventory, members)
            .iter()
            .map(|tests| model.wall_time(tests.ones(), self.sharding.workers))
            .collect()
    }

    /// True if this plan should replace `old`. A new plan moves most tests, so unless `old` was
    /// made without timings, only a clear gain is worth it. For example, a slowest shard of 10 s
    /// must come down to less than 9.05 s.
    pub fn is_clearly_better_than(
        &self,
        old: &Self,
        inventory: &Inventory<'_>,
        members: &TestSet,
        model: &ScheduleModel<'_>,
    ) -> bool {
        if !old.measured {
            return true;
        }
        let new_time = self.time_of_slowest_shard(inventory, members, model);
        let old_time = old.time_of_slowest_shard(inventory, members, model);
        new_time + COSTLY < old_time * (100 - MIN_GAIN_PERCENT) / 100
    }

    fn time_of_slowest_shard(
        &self,
        inventory: &Inventory<'_>,
        members: &TestSet,
        model: &ScheduleModel<'_>,
    ) -> Duration {
        let wall_times = self.wall_times(inventory, members, model);
        wall_times.into_iter().max().unwrap_or_default()
    }
}

/// nextest's own ways to split a run, to compare our plans with.
#[derive(Clone, Copy, Debug)]
pub enum Partition {
    /// `--partition slice:`, which deals the tests out in turn.
    Slice,
    /// `--partition hash:`, which goes by a hash of each test's name.
    Hash,
}

impl Partition {
    /// The predicted wall time of each shard.
    pub fn wall_times(
        self,
        inventory: &Inventory<'_>,
        members: &TestSet,
        model: &ScheduleModel<'_>,
        sharding: Sharding,
    ) -> Vec<Duration> {
        let mut shards = vec![Vec::new(); sharding.shards];
        for (position, test) in members.ones().enumerate() {
            let key = match self {
                Self::Slice => position as u64,
                Self::Hash => xxh64(inventory.id(test).name.as_bytes(), 0),
            };
            let shard = (key % sharding.shards as u64) as usize;
            shards[shard].push(test);
        }
        shards
            .into_iter()
            .map(|tests| model.wall_time(tests, sharding.workers))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{
        example_suite::{ExampleSuite, plan_with_boundaries, sharding},
        *,
    };
    use crate::fixture;

    #[test]
    fn a_plan_that_could_lose_or_repeat_a_test_does_not_fit() {
        let mut tier = fixture::definitions(&[], &[("full", "all")])
            .tiers
            .remove(0);
        tier.shards = Some(sharding(2, 1));
        let mut intact = plan_with_boundaries(&["m"]);
        intact.ids.insert("a t".parse().unwrap(), 1);
        assert!(intact.fits(&tier));

        type Damage = fn(&mut ShardPlan);
        let cases: [(&str, Damage); 5] = [
            ("other workers", |plan| plan.sharding.workers = 2),
            ("another select", |plan| {
                plan.definition.select = "other".into()
            }),
            ("too few boundaries", |plan| plan.boundaries.clear()),
            ("a pin to no shard", |plan| {
                plan.names = [("x".into(), 2)].into()
            }),
            ("a test pinned twice", |plan| {
                plan.names = [("t".into(), 0)].into()
            }),
        ];
        for (case, damage) in cases {
            let mut plan = intact.clone();
            damage(&mut plan);
            assert!(!plan.fits(&tier), "{case}");
        }
    }

    #[test]
    fn a_plan_gives_way_only_to_a_clearly_better_one() {
        let suite = ExampleSuite::new(&[
            ("a a", 10_000),
            ("a b", 500),
            ("a c", 2_000),
            ("a d", 9_000),
        ]);
        let best = plan_with_boundaries(&["c"]);
        let unmeasured = ShardPlan {
            measured: false,
            ..best.clone()
        };
        let cases = [
            ("11 s against 11.5 s", plan_with_boundaries(&["b"]), false),
            ("11 s against 12.5 s", plan_with_boundaries(&["d"]), true),
            ("the same, but unmeasured", unmeasured, true),
        ];
        suite.with_model(|inventory, model| {
            let all = inventory.built_tests();
            for (case, old, expected) in cases {
                let is_better = best.is_clearly_better_than(&old, inventory, &all, model);
                assert_eq!(is_better, expected, "{case}");
            }
            assert_eq!(
                Partition::Slice.wall_times(inventory, &all, model, sharding(2, 1)),
                [12_000, 9_500].map(Duration::from_millis)
            );
        });
    }

    #[test]
    fn a_gain_must_pass_a_quarter_second() {
        // The slowest shard goes from 1.4 s to 1.2 s.
        let suite = ExampleSuite::new(&[("a a", 1_000), ("a b", 200), ("a c", 1_200)]);
        let old = plan_with_boundaries(&["b"]);
        let new = plan_with_boundaries(&["c"]);
        suite.with_model(|inventory, model| {
            let all = inventory.built_tests();
            assert!(!new.is_clearly_better_than(&old, inventory, &all, model));
        });
    }
}
