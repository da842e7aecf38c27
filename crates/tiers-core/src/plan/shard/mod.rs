//! Shard plans: costly tests are pinned, and the rest is split by ranges of names. Every test,
//! recorded or not, is therefore in exactly one shard.

mod planner;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub use planner::plan;

use crate::{
    TestSet,
    config::{Sharding, Tier},
    id::TestId,
    inventory::Inventory,
    ledger::RecordedTier,
    plan::schedule::ScheduleModel,
};

/// Shards are numbered from 0 here, and from 1 wherever a person sees them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShardPlan {
    pub sharding: Sharding,
    pub definition: RecordedTier,
    /// Whether any timing went into it.
    pub measured: bool,
    /// The first name of each shard's range but the first, in ascending order.
    pub boundaries: Vec<String>,
    /// Pins that take a name in every binary.
    pub names: BTreeMap<Arc<str>, usize>,
    /// Pins for tests whose name is shared. No name stands in both maps.
    pub ids: BTreeMap<TestId, usize>,
}

impl ShardPlan {
    /// Whether the plan was made for this tier, and is whole. A careless merge can break one.
    pub fn fits(&self, tier: &Tier) -> bool {
        tier.shards == Some(self.sharding)
            && self.definition == tier.into()
            && self.boundaries.len() + 1 == self.sharding.shards
            && self.boundaries.is_sorted()
            && self
                .names
                .values()
                .chain(self.ids.values())
                .all(|&shard| shard < self.sharding.shards)
            && self.ids.keys().all(|id| !self.names.contains_key(&id.name))
    }

    pub(crate) fn range_of(&self, name: &str) -> usize {
        self.boundaries
            .partition_point(|boundary| boundary.as_str() <= name)
    }

    pub fn shard_of(&self, id: &TestId) -> usize {
        self.names
            .get(&id.name)
            .or_else(|| self.ids.get(id))
            .copied()
            .unwrap_or_else(|| self.range_of(&id.name))
    }

    /// The tests of each shard.
    pub fn split(&self, inventory: &Inventory<'_>, members: &TestSet) -> Vec<TestSet> {
        let mut shards = vec![inventory.empty_set(); self.sharding.shards];
        members
            .ones()
            .for_each(|test| shards[self.shard_of(inventory.id(test))].insert(test));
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

    /// Planning afresh moves most tests, so only a clear gain is worth it.
    pub fn is_clearly_better_than(
        &self,
        old: &Self,
        inventory: &Inventory<'_>,
        members: &TestSet,
        model: &ScheduleModel<'_>,
    ) -> bool {
        let slowest = |plan: &Self| {
            plan.wall_times(inventory, members, model)
                .into_iter()
                .max()
                .unwrap_or_default()
        };
        !old.measured || slowest(self) + crate::cost::COSTLY < slowest(old) * 93 / 100
    }
}

/// nextest's own ways to split a run, for comparison.
#[derive(Clone, Copy, Debug)]
pub enum Partition {
    Slice,
    Hash,
}

impl Partition {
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
                Self::Hash => xxhash_rust::xxh64::xxh64(inventory.id(test).name.as_bytes(), 0),
            };
            shards[(key % sharding.shards as u64) as usize].push(test);
        }
        shards
            .into_iter()
            .map(|tests| model.wall_time(tests, sharding.workers))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        filterset, fixture,
        plan::{priority::Priorities, schedule::SchedulingRules},
        render::FiltersetWriter,
    };

    const TWO: Sharding = Sharding {
        shards: 2,
        workers: 1,
    };

    fn cut_at(boundary: &str, tier: &Tier) -> ShardPlan {
        ShardPlan {
            sharding: TWO,
            definition: tier.into(),
            measured: true,
            boundaries: vec![boundary.into()],
            names: BTreeMap::new(),
            ids: BTreeMap::new(),
        }
    }

    #[test]
    fn a_plan_that_could_lose_or_repeat_a_test_does_not_fit() {
        let mut tier = fixture::definitions(&[], &[("full", "all")])
            .tiers
            .remove(0);
        tier.shards = Some(TWO);
        let damages: [fn(&mut ShardPlan); 6] = [
            |_| {},
            |plan| plan.sharding.workers = 2,
            |plan| plan.definition.select = "other".into(),
            |plan| plan.boundaries.clear(),
            |plan| _ = plan.names.insert("x".into(), 2),
            |plan| _ = plan.names.insert("t".into(), 0),
        ];
        let fits = damages.map(|damage| {
            let mut plan = ShardPlan {
                ids: [("a t".parse().unwrap(), 1)].into(),
                ..cut_at("m", &tier)
            };
            damage(&mut plan);
            plan.fits(&tier)
        });
        assert_eq!(fits, [true, false, false, false, false, false]);
    }

    #[test]
    fn a_plan_gives_way_only_to_a_clearly_better_one() {
        let tests = [
            ("a a", 10_000),
            ("a b", 500),
            ("a c", 2_000),
            ("a d", 9_000),
        ];
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("full", "all")]),
            fixture::workspace(["a"]),
        );
        let inventory = fixture::inventory(&definitions, &workspace, &tests.map(|(id, _)| id));
        let (costs, all) = (
            fixture::costs(&tests).per_test(&inventory),
            inventory.built_tests(),
        );
        let model = ScheduleModel::new(
            &inventory,
            &costs,
            SchedulingRules {
                tests: vec![Default::default(); 4],
                ..SchedulingRules::default()
            },
            &Priorities::default(),
        );
        let [close, best, poor] =
            ["b", "c", "d"].map(|boundary| cut_at(boundary, &definitions.tiers[0]));
        let unmeasured = ShardPlan {
            measured: false,
            ..best.clone()
        };
        assert_eq!(
            [&close, &poor, &unmeasured]
                .map(|old| best.is_clearly_better_than(old, &inventory, &all, &model)),
            [false, true, true]
        );
        assert_eq!(
            Partition::Slice.wall_times(&inventory, &all, &model, TWO),
            [12_000, 9_500].map(Duration::from_millis)
        );
    }

    #[test]
    fn a_gain_must_pass_a_quarter_second_and_a_pin_is_written_only_where_it_matters() {
        let tests = [("a a", 1_000), ("a b", 200), ("a c", 1_200)];
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("full", "all")]),
            fixture::workspace(["a"]),
        );
        let inventory = fixture::inventory(&definitions, &workspace, &tests.map(|(id, _)| id));
        let costs = fixture::costs(&tests).per_test(&inventory);
        let demands = SchedulingRules {
            tests: vec![Default::default(); 3],
            ..SchedulingRules::default()
        };
        let model = ScheduleModel::new(&inventory, &costs, demands, &Priorities::default());
        let [old, new] = ["b", "c"].map(|boundary| cut_at(boundary, &definitions.tiers[0]));
        assert!(!new.is_clearly_better_than(&old, &inventory, &inventory.built_tests(), &model));

        let pinned = ShardPlan {
            names: [("c".into(), 0)].into(),
            ..old
        };
        let text = filterset::to_text(&crate::render::shard_filter(
            &pinned,
            0,
            &FiltersetWriter::new(&inventory),
        ));
        assert_eq!(text.matches("test(=c)").count(), 1);
        let three = ShardPlan {
            boundaries: vec!["a".into(), "b".into()],
            names: [("c".into(), 0)].into(),
            ..new
        };
        assert!(
            !filterset::to_text(&crate::render::shard_filter(
                &three,
                1,
                &FiltersetWriter::new(&inventory)
            ))
            .contains("test(=c)")
        );
    }
}
